//! Statements, other than definitions.

use super::ast::{Change, Expression, InsertedRows, Statement, StatementKind};
use super::cursor::{Cursor, is_listed};
use crate::{Error, Result};

/// Options that change nothing here, whichever way they are set.
const WITHOUT_EFFECT: &str = "NOCOUNT XACT_ABORT ARITHABORT ANSI_PADDING";
const ALWAYS_ON: &str = "ANSI_NULLS QUOTED_IDENTIFIER ANSI_WARNINGS CONCAT_NULL_YIELDS_NULL ANSI_NULL_DFLT_ON";

impl Cursor<'_> {
    /// Up to the end of the batch or block.
    pub fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            while self.eat(";") {}
            if self.kind().is_none() || self.is_at("END") {
                return Ok(statements);
            }
            statements.push(self.statement()?);
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        let line = self.line();
        let kind = self.nested(Self::statement_kind)?;
        self.eat(";");
        Ok(Statement { line, kind })
    }

    fn statement_kind(&mut self) -> Result<StatementKind> {
        let keyword = self.advance().to_ascii_uppercase();
        Ok(match keyword.as_str() {
            "SELECT" => {
                self.position -= 1;
                StatementKind::Query(self.query()?)
            }
            "INSERT" => StatementKind::Change(self.insert()?),
            "UPDATE" | "DELETE" => StatementKind::Change(self.update_or_delete(&keyword)?),
            "TRUNCATE" => {
                StatementKind::Change(Change::Truncate(self.expect("TABLE").and_then(|()| self.object_name())?))
            }
            "EXEC" | "EXECUTE" => self.execute()?,
            // The stand-in has no users, and is one database that exists already.
            "GRANT" => self.grant()?,
            "CREATE" if self.eat("DATABASE") => self.name().map(|_| StatementKind::Nothing)?,
            "USE" if self.eat("master") || self.eat("[master]") => StatementKind::Nothing,
            "CREATE" | "ALTER" | "DROP" => StatementKind::Change(self.definition(&keyword)?),
            "BEGIN" if is_listed("TRAN TRANSACTION TRY DISTRIBUTED", self.peek(0)) => {
                return Err(Error::unsupported(format!("BEGIN {}", self.peek(0).to_uppercase())));
            }
            "BEGIN" => StatementKind::Block(self.statements().and_then(|block| self.expect("END").map(|()| block))?),
            "IF" => StatementKind::If {
                condition: self.expression()?,
                then: Box::new(self.statement()?),
                otherwise: self.after("ELSE", Self::statement)?.map(Box::new),
            },
            "SET" => self.set()?,
            "USE" => StatementKind::Use(self.name()?),
            "PRINT" => self.sum().map(|_| StatementKind::Nothing)?,
            _ => {
                self.position -= 1;
                return Err(self.unexpected());
            }
        })
    }

    /// Management Studio scripts a column's description as a call.
    fn execute(&mut self) -> Result<StatementKind> {
        let procedure = if self.is_at_name() { self.object_name()?.name } else { "of dynamic SQL".to_owned() };
        if !is_listed("sp_addextendedproperty sp_updateextendedproperty", &procedure) {
            return Err(Error::unsupported(format!("EXEC {procedure}")));
        }
        let argument = |this: &mut Self| {
            this.position += if this.peek(1) == "=" { 2 } else { 0 };
            this.sum()
        };
        self.list(argument).map(|_| StatementKind::Nothing)
    }

    fn grant(&mut self) -> Result<StatementKind> {
        while self.kind().is_some() && !self.is_at("TO") {
            self.position += 1;
        }
        self.expect("TO")?;
        self.list(|this| Ok(this.advance()))?;
        self.eat("WITH GRANT OPTION");
        self.after("AS", Self::name).map(|_| StatementKind::Nothing)
    }

    fn value_or_default(&mut self) -> Result<Option<Expression>> {
        if self.eat("DEFAULT") { Ok(None) } else { self.sum().map(Some) }
    }

    fn insert(&mut self) -> Result<Change> {
        self.eat("INTO");
        let table = self.object_name()?;
        self.table_hints()?;
        let has_columns = self.is_at("(") && !self.is_at("( SELECT");
        let columns = if has_columns { self.in_parentheses(|this| this.list(Self::name))? } else { Vec::new() };
        let rows = if self.eat("DEFAULT VALUES") {
            InsertedRows::Defaults
        } else if self.eat("VALUES") {
            InsertedRows::Values(self.list(|this| this.in_parentheses(|this| this.list(Self::value_or_default)))?)
        } else {
            InsertedRows::Query(Box::new(if self.is_at("(") {
                self.in_parentheses(Self::query)?
            } else {
                self.query()?
            }))
        };
        Ok(Change::Insert { table, columns, rows })
    }

    fn update_or_delete(&mut self, keyword: &str) -> Result<Change> {
        if self.is_at("TOP") {
            return Err(Error::unsupported(format!("{keyword} TOP")));
        }
        let is_delete = keyword == "DELETE";
        let _ = is_delete && self.eat("FROM");
        let table = self.object_name()?;
        self.table_hints()?;
        let assignment = |this: &mut Self| {
            let column = this.object_name()?.name;
            if this.peek(1) == "=" && !this.is_at("=") {
                return Err(Error::unsupported(format!("the assignment {}=", this.peek(0))));
            }
            this.expect("=")?;
            Ok((column, this.value_or_default()?))
        };
        let assignments =
            if is_delete { Vec::new() } else { self.expect("SET").and_then(|()| self.list(assignment))? };
        if self.is_at("FROM") {
            return Err(Error::unsupported(format!("{keyword} with a FROM clause")));
        }
        let filter = self.after("WHERE", Self::expression)?;
        Ok(if is_delete { Change::Delete { table, filter } } else { Change::Update { table, assignments, filter } })
    }

    fn set(&mut self) -> Result<StatementKind> {
        if self.eat("IDENTITY_INSERT") {
            return Ok(StatementKind::IdentityInsert { table: self.object_name()?, is_on: self.on_or_off()? });
        }
        if self.eat("TRANSACTION ISOLATION LEVEL") {
            let levels = ["READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SNAPSHOT"];
            return if levels.iter().any(|level| self.eat(level)) {
                Ok(StatementKind::Nothing)
            } else {
                Err(self.unexpected())
            };
        }
        if self.peek(0).starts_with('@') {
            return Err(self.unexpected());
        }
        let options = self.list(|this| Ok(this.advance()))?;
        let is_on = self.on_or_off().ok();
        let is_harmless = |option: &str| match is_on {
            Some(true) => is_listed(WITHOUT_EFFECT, option) || is_listed(ALWAYS_ON, option),
            Some(false) => is_listed(WITHOUT_EFFECT, option) || is_listed("NUMERIC_ROUNDABORT", option),
            None => false,
        };
        match options.into_iter().find(|option| !is_harmless(option)) {
            Some(option) => {
                Err(Error::unsupported(format!("SET {option}{}", if is_on == Some(false) { " OFF" } else { "" })))
            }
            None => Ok(StatementKind::Nothing),
        }
    }

    fn on_or_off(&mut self) -> Result<bool> {
        if self.eat("ON") { Ok(true) } else { self.expect("OFF").map(|()| false) }
    }
}

//! `CREATE`, `ALTER` and `DROP`, as SQL Server Management Studio scripts them.

use super::ast::{Change, ColumnDefinition, Constraint, IndexKind};
use super::cursor::{Cursor, is_listed};
use crate::{Error, Result};

impl Cursor<'_> {
    pub fn definition(&mut self, verb: &str) -> Result<Change> {
        match verb {
            "CREATE" if self.eat("TABLE") => self.create_table(),
            "CREATE" if self.eat("SCHEMA") => {
                let name = self.name()?;
                self.after("AUTHORIZATION", Self::name).map(|_| Change::CreateSchema(name))
            }
            "CREATE" if is_listed("UNIQUE CLUSTERED NONCLUSTERED INDEX", self.peek(0)) => self.create_index(),
            "ALTER" if self.eat("TABLE") => {
                let table = self.object_name()?;
                let _ = self.eat("WITH CHECK") || self.eat("WITH NOCHECK");
                if !self.eat("ADD") || !self.is_at_constraint() {
                    return Err(Error::unsupported("ALTER TABLE, other than to add a key or a default"));
                }
                Ok(Change::AddConstraints { table, constraints: self.list(|this| this.constraint(None))? })
            }
            "DROP" if self.eat("TABLE") => {
                Ok(Change::DropTables { if_exists: self.eat("IF EXISTS"), tables: self.list(Self::object_name)? })
            }
            _ => {
                self.eat("OR ALTER");
                Err(Error::unsupported(format!("{verb} {}", self.peek(0).to_uppercase())))
            }
        }
    }

    fn create_table(&mut self) -> Result<Change> {
        let table = self.object_name()?;
        let (mut columns, mut constraints) = (Vec::new(), Vec::new());
        self.expect("(")?;
        loop {
            if self.is_at_constraint() {
                constraints.push(self.constraint(None)?);
            } else {
                columns.push(self.column(&mut constraints)?);
            }
            // The comma before a constraint may be left out, and one after the last item is allowed.
            let has_comma = self.eat(",");
            if self.eat(")") {
                return self.storage_options().map(|()| Change::CreateTable { table, columns, constraints });
            }
            if !has_comma && !self.is_at_constraint() {
                return Err(self.unexpected());
            }
        }
    }

    fn column(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDefinition> {
        let name = self.name()?;
        if self.is_at("AS") {
            return Err(Error::unsupported("computed columns"));
        }
        let mut column = ColumnDefinition { name, sql_type: self.sql_type(1)?, nullable: None, identity: None };
        loop {
            if self.is_at("NULL") || self.is_at("NOT NULL") {
                column.nullable = Some(!self.eat("NOT"));
                self.position += 1;
            } else if self.eat("IDENTITY") {
                let pair = |this: &mut Self| Ok((this.integer()?, this.expect(",").and_then(|()| this.integer())?));
                column.identity = Some(if self.is_at("(") { self.in_parentheses(pair)? } else { (1, 1) });
            } else if self.eat("COLLATE") {
                let collation = self.name()?;
                if !is_listed("SQL_Latin1_General_CP1_CI_AS Latin1_General_CI_AS DATABASE_DEFAULT", &collation) {
                    return Err(Error::unsupported(format!("the collation {collation}")));
                }
            } else if self.is_at_constraint() {
                constraints.push(self.constraint(Some(&column.name))?);
            } else if !["NOT FOR REPLICATION", "ROWGUIDCOL", "SPARSE"].iter().any(|words| self.eat(words)) {
                return Ok(column);
            }
        }
    }

    fn is_at_constraint(&self) -> bool {
        is_listed("CONSTRAINT PRIMARY UNIQUE DEFAULT FOREIGN REFERENCES CHECK", self.peek(0))
    }

    /// `column` is the one whose definition it stands in.
    fn constraint(&mut self, column: Option<&str>) -> Result<Constraint> {
        let name = self.after("CONSTRAINT", Self::name)?;
        if self.eat("DEFAULT") {
            let start = self.position;
            self.sum()?;
            let expression = self.text_since(start).to_owned();
            let column =
                column.map_or_else(|| self.expect("FOR").and_then(|()| self.name()), |column| Ok(column.to_owned()))?;
            return Ok(Constraint::Default { column, expression });
        }
        let kind = match self.advance().to_ascii_uppercase().as_str() {
            "PRIMARY" => self.expect("KEY").map(|()| IndexKind::PrimaryKey)?,
            "UNIQUE" => IndexKind::Unique,
            "CHECK" => return Err(Error::unsupported("CHECK constraints")),
            _ => return Err(Error::unsupported("FOREIGN KEY constraints")),
        };
        let _ = self.eat("CLUSTERED") || self.eat("NONCLUSTERED");
        let columns = match column {
            Some(column) if !self.is_at("(") => vec![column.to_owned()],
            _ => self.key_columns()?,
        };
        self.storage_options().map(|()| Constraint::Index { name, kind, columns })
    }

    fn create_index(&mut self) -> Result<Change> {
        let kind = if self.eat("UNIQUE") { IndexKind::Unique } else { IndexKind::Plain };
        let _ = self.eat("CLUSTERED") || self.eat("NONCLUSTERED");
        if self.is_at("COLUMNSTORE") {
            return Err(Error::unsupported("CREATE COLUMNSTORE INDEX"));
        }
        self.expect("INDEX")?;
        let name = Some(self.name()?);
        self.expect("ON")?;
        let (table, columns) = (self.object_name()?, self.key_columns()?);
        self.after("INCLUDE", Self::key_columns)?;
        if self.is_at("WHERE") {
            return Err(Error::unsupported("filtered indexes"));
        }
        self.storage_options()
            .map(|()| Change::AddConstraints { table, constraints: vec![Constraint::Index { name, kind, columns }] })
    }

    fn key_columns(&mut self) -> Result<Vec<String>> {
        self.in_parentheses(|this| this.list(|this| this.name().inspect(|_| _ = this.eat("ASC") || this.eat("DESC"))))
    }

    /// Where and how SQL Server stores a table or index. Only the options that change results are refused.
    fn storage_options(&mut self) -> Result<()> {
        loop {
            if self.is_at("WITH (") {
                self.position += 1;
                let options: String = self.skip_parentheses()?.to_ascii_uppercase().split_whitespace().collect();
                if let Some(option) =
                    ["IGNORE_DUP_KEY=ON", "SYSTEM_VERSIONING=ON"].iter().find(|each| options.contains(*each))
                {
                    return Err(Error::unsupported(option));
                }
            } else if self.eat("ON") || self.eat("TEXTIMAGE_ON") {
                self.name()?;
            } else {
                return Ok(());
            }
        }
    }
}

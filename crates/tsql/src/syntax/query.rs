//! `SELECT`.

use pipeshed_scalar::Scalar;

use super::ast::{Expression, Join, Query, RowSource, Select, SelectItem};
use super::cursor::{Cursor, is_listed};
use super::lexer::Kind;
use crate::{Error, Result, SqlType};

const JOINS: [(&str, &str); 10] = [
    (",", ","),
    ("CROSS JOIN", ","),
    ("JOIN", "JOIN"),
    ("INNER JOIN", "JOIN"),
    ("LEFT JOIN", "LEFT JOIN"),
    ("LEFT OUTER JOIN", "LEFT JOIN"),
    ("RIGHT JOIN", "RIGHT JOIN"),
    ("RIGHT OUTER JOIN", "RIGHT JOIN"),
    ("FULL JOIN", "FULL JOIN"),
    ("FULL OUTER JOIN", "FULL JOIN"),
];

impl Cursor<'_> {
    pub fn query(&mut self) -> Result<Query> {
        self.nested(|this| {
            let (first, mut unions) = (this.select()?, Vec::new());
            while this.eat("UNION") {
                unions.push((this.eat("ALL"), this.select()?));
            }
            let key = |this: &mut Self| Ok((this.sum()?, !this.eat("ASC") && this.eat("DESC")));
            let order = this.after("ORDER BY", |this| this.list(key))?.unwrap_or_default();
            Ok(Query { first, unions, order })
        })
    }

    fn select(&mut self) -> Result<Select> {
        self.expect("SELECT")?;
        Ok(Select {
            is_distinct: !self.eat("ALL") && self.eat("DISTINCT"),
            top: self.after("TOP", |this| match this.is_at("(") {
                true => this.in_parentheses(Self::sum),
                false => Ok(Expression::Literal(Scalar::Int(this.integer()?), SqlType::BigInt)),
            })?,
            items: self.list(Self::select_item)?,
            from: self.after("FROM", Self::joins)?.unwrap_or_default(),
            filter: self.after("WHERE", Self::expression)?,
            groups: self.after("GROUP BY", |this| this.list(Self::sum))?.unwrap_or_default(),
            having: self.after("HAVING", Self::expression)?,
        })
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        if let Some(qualifiers) =
            (0..3).find(|count| self.peek(2 * count) == "*" && (0..*count).all(|part| self.peek(2 * part + 1) == "."))
        {
            let qualifier = (0..qualifiers)
                .map(|_| self.name().and_then(|name| self.expect(".").map(|()| name)))
                .collect::<Result<_>>()?;
            return self.expect("*").map(|()| SelectItem::All(qualifier));
        }
        if self.peek(1) == "=" {
            let alias = self.column_alias()?;
            self.expect("=")?;
            return Ok(SelectItem::One(self.sum()?, Some(alias)));
        }
        let value = self.sum()?;
        if self.is_at("AT TIME ZONE") || self.is_at("WITHIN GROUP") {
            return Err(Error::unsupported(if self.is_at("AT") { "AT TIME ZONE" } else { "WITHIN GROUP" }));
        }
        let has_alias = self.eat("AS") || self.is_at_name() || matches!(self.kind(), Some(Kind::Text { .. }));
        Ok(SelectItem::One(value, has_alias.then(|| self.column_alias()).transpose()?))
    }

    fn column_alias(&mut self) -> Result<String> {
        let Some(Kind::Text { value, .. }) = self.kind().cloned() else { return self.name() };
        self.position += 1;
        Ok(value)
    }

    fn joins(&mut self) -> Result<Vec<Join>> {
        let mut joins = vec![self.join("")?];
        while let Some((_, keyword)) = JOINS.iter().find(|(written, _)| self.eat(written)) {
            joins.push(self.join(keyword)?);
        }
        if self.peek(1).eq_ignore_ascii_case("APPLY") {
            return Err(Error::unsupported("APPLY"));
        }
        // SQLite would attach such a join to everything before the comma.
        let after_comma = joins.iter().skip_while(|join| join.keyword != ",");
        if after_comma
            .into_iter()
            .any(|join| is_listed("RIGHT FULL", join.keyword.split(' ').next().unwrap_or_default()))
        {
            return Err(Error::unsupported("a RIGHT or FULL JOIN after a comma or CROSS JOIN"));
        }
        Ok(joins)
    }

    fn join(&mut self, keyword: &'static str) -> Result<Join> {
        let source = match self.is_at("(") {
            true => RowSource::Query(Box::new(self.in_parentheses(Self::query)?)),
            false => RowSource::Table(self.object_name()?),
        };
        if let (RowSource::Table(name), true) = (&source, self.is_at("(") && !self.is_at("( NOLOCK )")) {
            return Err(Error::unsupported(format!("the table function {}", name.name)));
        }
        self.eat("( NOLOCK )");
        let alias = (self.eat("AS") || self.is_at_name()).then(|| self.name()).transpose()?;
        self.table_hints()?;
        let on =
            if keyword.contains("JOIN") { self.expect("ON").and_then(|()| self.expression()).map(Some)? } else { None };
        Ok(Join { keyword, source, alias, on })
    }

    /// Locking hints change nothing where there is one writer and readers see a snapshot.
    pub fn table_hints(&mut self) -> Result<()> {
        if !self.eat("( NOLOCK )") && self.is_at("WITH (") {
            self.position += 1;
            self.skip_parentheses()?;
        }
        Ok(())
    }
}

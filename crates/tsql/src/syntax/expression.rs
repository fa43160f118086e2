//! Expressions and conditions, from the loosest operator to the tightest.

use pipeshed_scalar::{Decimal, Rounding, Scalar};

use super::ast::{Condition, Expression, Operator};
use super::cursor::{Cursor, is_listed};
use super::lexer::Kind;
use crate::{Error, Result, SqlType};

const COMPARISONS: [(&str, &str); 9] = [
    ("=", "="),
    ("<>", "<>"),
    ("!=", "<>"),
    ("<", "<"),
    (">", ">"),
    ("<=", "<="),
    (">=", ">="),
    ("!<", ">="),
    ("!>", "<="),
];

impl Cursor<'_> {
    pub fn expression(&mut self) -> Result<Expression> {
        self.nested(|this| this.logical("OR", |this| this.logical("AND", Self::negation)))
    }

    fn logical(&mut self, keyword: &'static str, operand: fn(&mut Self) -> Result<Expression>) -> Result<Expression> {
        let mut operands = vec![operand(self)?];
        while self.eat(keyword) {
            operands.push(operand(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { Condition::Logical(keyword, operands).into() })
    }

    fn negation(&mut self) -> Result<Expression> {
        if self.eat("NOT") {
            return Ok(Condition::Not(self.nested(Self::negation)?).into());
        }
        if self.eat("EXISTS") {
            return Ok(Condition::Exists(self.in_parentheses(Self::query)?).into());
        }
        let value = self.sum()?;
        if let Some((_, operator)) = COMPARISONS.iter().find(|(written, _)| self.eat(written)) {
            return Ok(Condition::Compare(value, operator, self.sum()?).into());
        }
        self.predicate(value)
    }

    fn predicate(&mut self, value: Expression) -> Result<Expression> {
        let mut is_negated = self.is_at("NOT") && is_listed("BETWEEN IN LIKE", self.peek(1)) && self.eat("NOT");
        let condition = if self.eat("IS") {
            is_negated = self.eat("NOT");
            self.expect("NULL")?;
            Condition::IsNull(value)
        } else if self.eat("BETWEEN") {
            let low = self.sum()?;
            self.expect("AND")?;
            Condition::Between(value, low, self.sum()?)
        } else if self.eat("LIKE") {
            Condition::Like { value, pattern: self.sum()?, escape: self.after("ESCAPE", Self::sum)? }
        } else if !self.eat("IN") {
            return Ok(value);
        } else if self.is_at("( SELECT") {
            Condition::InQuery(value, self.in_parentheses(Self::query)?)
        } else {
            Condition::InList(value, self.in_parentheses(|this| this.list(Self::sum))?)
        };
        Ok(if is_negated { Condition::Not(condition.into()).into() } else { condition.into() })
    }

    /// An expression that cannot be a condition, unless it is in parentheses.
    pub fn sum(&mut self) -> Result<Expression> {
        self.chain(&[("+", Operator::Add), ("-", Operator::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<Expression> {
        self.chain(&[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Modulo)], Self::signed)
    }

    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            rest.push((*operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Arithmetic(Box::new(first), rest) })
    }

    /// A sign binds as loosely as `+` and `-` do, so `-a * b` is `-(a * b)`.
    fn signed(&mut self) -> Result<Expression> {
        if self.eat("-") {
            return Ok(Expression::Negate(Box::new(self.nested(Self::product)?)));
        }
        if self.eat("+") { self.nested(Self::product) } else { self.primary() }
    }

    fn primary(&mut self) -> Result<Expression> {
        if let Some(literal) = self.literal()? {
            self.position += 1;
            return Ok(literal);
        }
        if self.is_at("( SELECT") {
            return Ok(Expression::Subquery(Box::new(self.in_parentheses(Self::query)?)));
        }
        if self.is_at("(") {
            return self.in_parentheses(Self::expression);
        }
        if self.eat("CASE") {
            return self.nested(Self::case);
        }
        if self.eat("CURRENT_TIMESTAMP") {
            return Ok(Expression::Call { name: "GETDATE".into(), is_distinct: false, arguments: Vec::new() });
        }
        let is_callable = self.is_at_name() || is_listed("COALESCE CONVERT LEFT NULLIF RIGHT", self.peek(0));
        if self.peek(1) == "(" && self.kind() == Some(&Kind::Word) && is_callable {
            let name = self.advance().to_uppercase();
            return self.in_parentheses(|this| this.call(name));
        }
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        if self.is_at("(") && !self.is_at("( SELECT") {
            return Err(Error::unsupported(format!("the function {}", parts.join("."))));
        }
        Ok(Expression::Column(parts))
    }

    fn literal(&self) -> Result<Option<Expression>> {
        let written = self.peek(0);
        let (value, sql_type) = match self.kind() {
            Some(Kind::Text { value, national }) => {
                let sql_type = SqlType::varying(*national, Some(value.encode_utf16().count()));
                (Scalar::String(value.clone().into()), sql_type)
            }
            Some(Kind::Number) => {
                number(written).ok_or_else(|| Error::sql(1007, format!("The number {written} is out of range.")))?
            }
            Some(Kind::Hex) => {
                let digits = format!("{}{}", "0".repeat(written.len() % 2), &written[2..]);
                let bytes = Vec::from_iter(
                    (0..digits.len()).step_by(2).filter_map(|at| u8::from_str_radix(&digits[at..at + 2], 16).ok()),
                );
                let length = u16::try_from(bytes.len().max(1)).ok().filter(|length| *length <= 8000);
                (Scalar::Binary(bytes.into()), SqlType::Binary { fixed: false, length })
            }
            _ if self.is_at("NULL") => (Scalar::Null, SqlType::Int),
            _ => return Ok(None),
        };
        Ok(Some(Expression::Literal(value, sql_type)))
    }

    fn case(&mut self) -> Result<Expression> {
        let operand = if self.is_at("WHEN") { None } else { Some(Box::new(self.sum()?)) };
        let mut branches = Vec::new();
        while branches.is_empty() || self.is_at("WHEN") {
            self.expect("WHEN")?;
            let when = self.expression()?;
            self.expect("THEN")?;
            branches.push((when, self.sum()?));
        }
        let otherwise = self.after("ELSE", Self::sum)?.map(Box::new);
        self.expect("END").map(|()| Expression::Case { operand, branches, otherwise })
    }

    fn call(&mut self, name: String) -> Result<Expression> {
        let is_try = name.starts_with("TRY_");
        match name.trim_start_matches("TRY_") {
            "CAST" => {
                let value = Box::new(self.expression()?);
                self.expect("AS")?;
                Ok(Expression::Cast { value, to: self.sql_type(30)?, style: None, is_try })
            }
            "CONVERT" => {
                let to = self.sql_type(30)?;
                self.expect(",")?;
                Ok(Expression::Cast {
                    value: Box::new(self.expression()?),
                    to,
                    style: self.after(",", Self::integer)?,
                    is_try,
                })
            }
            _ => {
                let is_distinct = !self.eat("ALL") && self.eat("DISTINCT");
                let is_count = name.starts_with("COUNT");
                let has_none = if is_count { !is_distinct && self.eat("*") } else { self.is_at(")") };
                Ok(Expression::Call {
                    name,
                    is_distinct,
                    arguments: if has_none { Vec::new() } else { self.list(Self::expression)? },
                })
            }
        }
    }
}

fn number(written: &str) -> Option<(Scalar<'static>, SqlType)> {
    if written.contains(['e', 'E']) {
        return Some((Scalar::Double(written.parse().ok().filter(|float: &f64| float.is_finite())?), SqlType::Float));
    }
    if let Ok(int) = written.parse::<i32>() {
        return Some((Scalar::Int(int.into()), SqlType::Int));
    }
    let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
    let precision = u8::try_from((whole.trim_start_matches('0').len() + fraction.len()).max(1))
        .ok()
        .filter(|digits| *digits <= 38)?;
    let scale = fraction.len() as u8;
    Some((
        Scalar::Decimal(Decimal::parse(written, precision, scale, Rounding::TowardZero)??.value),
        SqlType::decimal(precision, scale),
    ))
}

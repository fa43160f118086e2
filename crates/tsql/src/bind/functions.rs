//! Built-in scalar functions.

use pipeshed_scalar::{Scalar, Uuid, time};

use super::{Binder, Bound, Scope};
use crate::syntax::ast::Expression;
use crate::value::{arithmetic, cast, dates};
use crate::{Error, ObjectName, Result, SqlType};

pub(super) fn text<'a>(value: &'a Scalar<'_>) -> &'a str {
    if let Scalar::String(text) = value { text } else { "" }
}

fn int(value: &Scalar<'_>) -> i64 {
    if let Scalar::Int(int) = value { *int } else { 0 }
}

impl Binder<'_> {
    pub(super) fn function(&self, name: &str, arguments: &[Expression], scope: &Scope<'_>) -> Result<Bound> {
        if let ("IIF", [condition, then, otherwise]) = (name, arguments) {
            let branch = (self.condition(condition, scope)?, self.value(then, scope)?);
            return self.case(vec![branch], Some(self.value(otherwise, scope)?));
        }
        let Some(arity) = arity(name) else { return Err(Error::unsupported(format!("the function {name}"))) };
        if !arity.contains(&arguments.len()) {
            return Err(Error::sql(174, format!("The {name} function does not take {} argument(s).", arguments.len())));
        }
        let mut values = arguments.iter().map(|argument| self.value(argument, scope)).collect::<Result<Vec<_>>>()?;
        // The stand-in's clock is in UTC, as Azure SQL's is.
        let now =
            |sql_type| Ok(self.constant(cast::fit(dates::from_clock(self.now, 0, sql_type), sql_type)?, sql_type));
        match name {
            "GETDATE" | "GETUTCDATE" => now(SqlType::DateTime),
            "SYSDATETIME" | "SYSUTCDATETIME" => now(SqlType::DateTime2(7)),
            "SYSDATETIMEOFFSET" => now(SqlType::DateTimeOffset(7)),
            "NEWID" => Ok(self.effect(name, &[], SqlType::Guid, |_| Ok(Scalar::Guid(Uuid::new_v4())))),
            "OBJECT_ID" => self.object_id(&values),
            "CONCAT" => self.concatenate(values, true),
            "COALESCE" | "ISNULL" => {
                if name == "ISNULL" && !values[0].is_untyped() {
                    values[1] = self.coerce(values[1].clone(), values[0].sql_type)?;
                }
                let (values, sql_type) = self.unify(values)?;
                Ok(Bound::new(
                    format!("coalesce({})", Vec::from_iter(values.into_iter().map(|value| value.sql)).join(", ")),
                    sql_type,
                ))
            }
            "NULLIF" => {
                let null = self.constant(Scalar::Null, values[0].sql_type);
                self.case(
                    vec![(self.compare(values[0].clone(), "=", values[1].clone())?, null)],
                    Some(values[0].clone()),
                )
            }
            "ABS" => self.absolute(values.remove(0)),
            "YEAR" | "MONTH" | "DAY" => self.date_part(name, values.remove(0)),
            _ => self.text_function(name, values),
        }
    }

    fn object_id(&self, values: &[Bound]) -> Result<Bound> {
        let constants = values.iter().map(|value| value.constant.as_ref().map(text)).collect::<Option<Vec<_>>>();
        let constants = constants.ok_or_else(|| Error::unsupported("OBJECT_ID of a name that is not written out"))?;
        let wants_table = constants.get(1).is_none_or(|kind| kind.trim().eq_ignore_ascii_case("U"));
        // Its argument is not SQL: reserved words and spaces need no brackets there.
        let bracketed = || Vec::from_iter(constants[0].split('.').map(crate::quote_name)).join(".");
        let name =
            ObjectName::parse(constants[0]).or_else(|_| ObjectName::parse(&bracketed())).ok().filter(|_| wants_table);
        let found = name.map(|name| self.catalog.find(&name)).transpose()?.flatten();
        Ok(self.constant(found.map_or(Scalar::Null, |(id, _)| Scalar::Int(id)), SqlType::Int))
    }

    fn absolute(&self, value: Bound) -> Result<Bound> {
        let result = match value.sql_type {
            SqlType::Decimal { scale, .. } => SqlType::decimal(38, scale),
            money if money.is_money() => SqlType::Money,
            integer if integer.is_integer() => integer.common(SqlType::Int),
            _ => SqlType::Float,
        };
        Ok(self.strict("abs", &[self.coerce(value, result)?], result, move |values| {
            let sign = Scalar::Int(if arithmetic::approximate(&values[0]) < Some(0.0) { -1 } else { 1 });
            arithmetic::apply(crate::syntax::ast::Operator::Multiply, &values[0], &sign, result)
        }))
    }

    fn date_part(&self, name: &str, value: Bound) -> Result<Bound> {
        let part: fn(jiff::civil::Date) -> i64 = match name {
            "YEAR" => |date| date.year().into(),
            "MONTH" => |date| date.month().into(),
            _ => |date| date.day().into(),
        };
        let value = if value.sql_type.is_number() { self.coerce(value, SqlType::DateTime)? } else { value };
        Ok(self.strict(name, &[self.coerce(value, SqlType::Date)?], SqlType::Int, move |values| {
            Ok(Scalar::Int(part(time::civil_date((dates::clock(&values[0]).0 / time::DAY) as i32))))
        }))
    }

    /// The first argument is text, and any others are numbers.
    fn text_function(&self, name: &str, values: Vec<Bound>) -> Result<Bound> {
        let coerced =
            |(index, value)| if index == 0 { self.as_text(value) } else { self.coerce(value, SqlType::BigInt) };
        let values = values.into_iter().enumerate().map(coerced).collect::<Result<Vec<_>>>()?;
        let SqlType::Text { national, length, .. } = values[0].sql_type else { unreachable!("it was made text above") };
        if name == "LEN" {
            let result = if length.is_some() { SqlType::Int } else { SqlType::BigInt };
            return Ok(self.strict(name, &values, result, |values| {
                Ok(Scalar::Int(cast::width(text(&values[0]).trim_end_matches(' ')) as i64))
            }));
        }
        let change: fn(&str, &[i64]) -> Option<String> = match name {
            "UPPER" => |text, _| Some(text.chars().map(|each| only(each.to_uppercase()).unwrap_or(each)).collect()),
            "LOWER" => |text, _| Some(text.chars().map(|each| only(each.to_lowercase()).unwrap_or(each)).collect()),
            "LTRIM" => |text, _| Some(text.trim_start_matches(' ').to_owned()),
            "RTRIM" => |text, _| Some(text.trim_end_matches(' ').to_owned()),
            "TRIM" => |text, _| Some(text.trim_matches(' ').to_owned()),
            "LEFT" => |text, numbers| Some(cast::slice(text, 0, numbers[0].try_into().ok()?)),
            "RIGHT" => |text, numbers| {
                Some(cast::slice(text, cast::width(text).saturating_sub(numbers[0].try_into().ok()?), usize::MAX))
            },
            _ => |text, numbers| {
                let (start, length) = (numbers[0].saturating_sub(1), Some(numbers[1]).filter(|length| *length >= 0)?);
                Some(cast::slice(text, start.max(0) as usize, length.saturating_add(start.min(0)).max(0) as usize))
            },
        };
        // The length of the result's type shows in what ISNULL cuts and in a table that is made from it.
        let wanted = values
            .last()
            .filter(|_| values.len() > 1)
            .and_then(|count| usize::try_from(int(count.constant.as_ref()?)).ok());
        let length = length.map(usize::from).map(|length| length.min(wanted.unwrap_or(length)));
        Ok(self.strict(name, &values, SqlType::varying(national, length), move |values| {
            let changed = change(text(&values[0]), &Vec::from_iter(values[1..].iter().map(int)));
            changed
                .map(|text| Scalar::String(text.into()))
                .ok_or_else(|| Error::sql(537, "Invalid length parameter: it is negative."))
        }))
    }
}

fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if characters.len() == 1 { characters.next() } else { None }
}

fn arity(name: &str) -> Option<std::ops::RangeInclusive<usize>> {
    Some(match name {
        "GETDATE" | "GETUTCDATE" | "SYSDATETIME" | "SYSUTCDATETIME" | "SYSDATETIMEOFFSET" | "NEWID" => 0..=0,
        "ABS" | "YEAR" | "MONTH" | "DAY" | "LEN" | "UPPER" | "LOWER" | "LTRIM" | "RTRIM" | "TRIM" => 1..=1,
        "OBJECT_ID" => 1..=2,
        "ISNULL" | "NULLIF" | "LEFT" | "RIGHT" => 2..=2,
        "SUBSTRING" | "IIF" => 3..=3,
        "CONCAT" | "COALESCE" => 2..=254,
        _ => return None,
    })
}

//! `COUNT`, `SUM`, `AVG`, `MIN` and `MAX`.

use pipeshed_scalar::Scalar;

use super::{Binder, Bound, Scope};
use crate::syntax::ast::{Expression, Operator};
use crate::value::{arithmetic, cast};
use crate::{Error, Result, SqlType};

impl Binder<'_> {
    /// None if `name` is no aggregate.
    pub(super) fn aggregate(
        &self,
        name: &str,
        is_distinct: bool,
        arguments: &[Expression],
        scope: &Scope<'_>,
    ) -> Result<Option<Bound>> {
        if !matches!(name, "COUNT" | "COUNT_BIG" | "SUM" | "AVG" | "MIN" | "MAX") {
            return if is_distinct {
                Err(Error::sql(195, format!("'{name}' is not an aggregate function.")))
            } else {
                Ok(None)
            };
        }
        if !scope.allows_aggregates.replace(false) {
            return Err(Error::sql(147, format!("An aggregate such as {name} may not appear here.")));
        }
        let outer_reads =
            || std::iter::successors(scope.outer, |each| each.outer).map(|each| each.reads.get()).sum::<usize>();
        let (mark, reads_before) = (scope.ungrouped.borrow().len(), outer_reads());
        let argument = match arguments {
            [] if name.starts_with("COUNT") => Bound::new("*".into(), SqlType::Int),
            [argument] => self.value(argument, scope)?,
            _ => return Err(Error::sql(174, format!("The {name} function requires 1 argument."))),
        };
        if outer_reads() > reads_before {
            return Err(Error::unsupported("an aggregate of an outer query's column"));
        }
        scope.ungrouped.borrow_mut().truncate(mark);
        scope.allows_aggregates.set(true);
        scope.has_aggregates.set(true);

        let over = |function: &str, value: &Bound, result| {
            Bound::new(
                format!("{function}({}{})", if is_distinct { "DISTINCT " } else { "" }, value.collated()),
                result,
            )
        };
        let (from, count) = (argument.sql_type, over("count", &argument, SqlType::BigInt));
        let invalid = || Error::sql(8117, format!("Operand data type {from} is invalid for the {name} operator."));
        let (total, result) = match (name, from) {
            ("COUNT", _) => return self.coerce(count, SqlType::Int).map(Some),
            ("COUNT_BIG", _) => return Ok(Some(count)),
            (_, SqlType::Bit) => return Err(invalid()),
            ("MIN" | "MAX", _) => return Ok(Some(over(name, &argument, from))),
            (_, SqlType::Decimal { scale, .. }) => {
                let total = over("tsql_sum", &argument, SqlType::decimal(38, scale));
                (total, SqlType::decimal(38, if name == "AVG" { scale.max(6) } else { scale }))
            }
            _ if from.is_money() => (over("sum", &argument, SqlType::Money), SqlType::Money),
            _ if from.is_float() => (over("sum", &argument, SqlType::Float), SqlType::Float),
            _ if from.is_integer() => {
                let result = from.common(SqlType::Int);
                (self.coerce(over("sum", &argument, SqlType::BigInt), result)?, result)
            }
            _ => return Err(invalid()),
        };
        Ok(Some(match name {
            "AVG" => self.strict("average", &[total, count], result, move |values| {
                arithmetic::apply(Operator::Divide, &values[0], &values[1], result)
            }),
            _ => self.strict("sum", &[total], result, move |values| {
                cast::fit(values[0].clone(), result).map(Scalar::into_owned)
            }),
        }))
    }
}

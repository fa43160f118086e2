//! Between numbers, and between dates.

use pipeshed_scalar::{Decimal, Fitted, Rounding, Scalar, Type, time};

use super::{Converter, Problem};

impl Converter<'_> {
    pub(super) fn convert_typed<'v>(&mut self, value: Scalar<'v>) -> Result<Scalar<'v>, Problem> {
        match value {
            Scalar::Boolean(flag) => self.exact_number(Decimal::whole(flag.into())),
            Scalar::Int(int) => self.exact_number(Decimal::whole(int)),
            Scalar::Decimal(decimal) => self.exact_number(decimal),
            Scalar::Double(float) if matches!(self.to.kind, Type::Double | Type::Single) => self.float(float),
            // A float stands for its shortest text: 0.1, and not 0.1000000000000000055.
            Scalar::Double(float) => self.number(&format!("{float:e}")),
            Scalar::Single(float) if float.is_finite() => self.number(&format!("{float:e}")),
            Scalar::Single(float) => self.float(float.into()),
            Scalar::Date(day) => self.instant(i64::from(day) * time::DAY, 0),
            Scalar::DateTime(ticks) => self.instant(ticks, 0),
            Scalar::DateTimeOffset(ticks, minutes) => {
                self.cut_unless(minutes == 0 || self.to.kind == Type::DateTimeOffset)?;
                self.instant(ticks, minutes)
            }
            Scalar::Time(ticks) => self.instant(ticks, 0),
            other => Ok(other),
        }
    }

    fn precision_and_scale(&self) -> (u8, u8) {
        if let Type::Decimal { precision, scale } = self.to.kind { (precision, scale) } else { (19, 0) }
    }

    fn exact_number(&mut self, number: Decimal) -> Result<Scalar<'static>, Problem> {
        if matches!(self.to.kind, Type::Double | Type::Single) {
            return self.float(number.to_f64());
        }
        let (precision, scale) = self.precision_and_scale();
        self.fitted(number.fit(precision, scale, Rounding::TowardZero))
    }

    /// From text with a point and no grouping.
    pub(super) fn number(&mut self, text: &str) -> Result<Scalar<'static>, Problem> {
        let overflows = |is_infinite: bool| is_infinite && text.contains(|each: char| each.is_ascii_digit());
        match self.to.kind {
            Type::Double => match fast_float2::parse::<f64, _>(text).map_err(|_| Problem::Unreadable)? {
                float if overflows(float.is_infinite()) => Err(Problem::OutOfRange),
                float => Ok(Scalar::Double(float)),
            },
            Type::Single => match fast_float2::parse::<f32, _>(text).map_err(|_| Problem::Unreadable)? {
                float if overflows(float.is_infinite()) => Err(Problem::OutOfRange),
                float => Ok(Scalar::Single(float)),
            },
            _ => {
                let (precision, scale) = self.precision_and_scale();
                self.fitted(Decimal::parse(text, precision, scale, Rounding::TowardZero).ok_or(Problem::Unreadable)?)
            }
        }
    }

    fn float(&self, float: f64) -> Result<Scalar<'static>, Problem> {
        match self.to.kind {
            Type::Double => Ok(Scalar::Double(float)),
            Type::Single if (float as f32).is_finite() == float.is_finite() => Ok(Scalar::Single(float as f32)),
            _ => Err(Problem::OutOfRange),
        }
    }

    fn fitted(&mut self, fitted: Option<Fitted>) -> Result<Scalar<'static>, Problem> {
        let Fitted { value, is_exact } = fitted.ok_or(Problem::OutOfRange)?;
        let int = match self.to.kind {
            Type::Int16 => i16::try_from(value.units).map(i64::from),
            Type::Int32 => i32::try_from(value.units).map(i64::from),
            Type::Int64 => i64::try_from(value.units),
            Type::Boolean => {
                self.cut_unless(is_exact && matches!(value.units, 0 | 1))?;
                return Ok(Scalar::Boolean(value.units != 0 || !is_exact));
            }
            _ => return self.cut_unless(is_exact).map(|()| Scalar::Decimal(value)),
        };
        let int = int.map_err(|_| Problem::OutOfRange)?;
        self.cut_unless(is_exact).map(|()| Scalar::Int(int))
    }

    /// A time that is too fine for its column is counted here, and rounded by the database in its own way.
    pub(super) fn instant(&mut self, utc: i64, minutes: i16) -> Result<Scalar<'static>, Problem> {
        if !time::RANGE.contains(&utc) {
            return Err(Problem::OutOfRange);
        }
        let is_fine_enough = utc % self.to.resolution == 0;
        let local = time::local(utc, minutes);
        let (value, is_exact) = match self.to.kind {
            Type::Date => (Scalar::Date((local / time::DAY) as i32), local % time::DAY == 0),
            Type::DateTimeOffset => (Scalar::DateTimeOffset(utc, minutes), is_fine_enough),
            Type::Time => (Scalar::Time(utc % time::DAY), is_fine_enough && utc < time::DAY),
            _ => (Scalar::DateTime(utc), is_fine_enough),
        };
        self.cut_unless(is_exact).map(|()| value)
    }
}

//! .NET's standard and custom date formats, compiled to a list of fields.

use super::Culture;
use super::calendar::FRACTION_DIGITS;
use super::culture::Order;

/// No real format comes near this, and it bounds what one date can write.
const MAX_PATTERN_BYTES: usize = 8192;

/// A date format, compiled once to write or read many values.
#[derive(Clone, Debug)]
pub struct DatePattern {
    pub(super) fields: Vec<Field>,
    pub(super) culture: Culture,
    /// The standard formats `r`, `u` and `U` always show UTC.
    pub(super) in_utc: bool,
}

/// A number is the length of the run of letters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    Literal(char),
    /// An unquoted `Z`. It is written as it stands, and read as UTC.
    Zulu,
    Year(usize),
    Month(usize),
    MonthName {
        short: bool,
    },
    Day(usize),
    Weekday {
        short: bool,
    },
    Hour12(usize),
    Hour24(usize),
    Minute(usize),
    Second(usize),
    Fraction(usize),
    TrimmedFraction(usize),
    AmPm {
        short: bool,
    },
    Kind,
    Offset(usize),
    Era,
}

pub(super) const ERA: &str = "A.D.";

impl DatePattern {
    /// One character, or none, names a standard format. Anything longer is a custom one.
    pub fn new(pattern: &str, culture: &Culture) -> Result<DatePattern, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("a date format has at most {MAX_PATTERN_BYTES} bytes"));
        }
        let is_invariant = matches!(pattern, "o" | "O" | "r" | "R" | "s" | "u");
        let culture = if is_invariant { Culture::english() } else { culture };
        let fields = match pattern.chars().nth(1) {
            Some(_) => compile(pattern, culture)?,
            None => compile(&expand_standard(pattern, culture)?, culture)?,
        };
        Ok(DatePattern { fields, culture: culture.clone(), in_utc: matches!(pattern, "r" | "R" | "u" | "U") })
    }
}

fn expand_standard(letter: &str, culture: &Culture) -> Result<String, String> {
    let data = &*culture.0;
    let (short_date, long_date, long_time) = (&data.short_date, data.long_date, data.long_time);
    let short_time = || long_time.replace(":ss", "").replace(".ss", "");
    // The long date without its weekday, then without the year or the day.
    let dated = || long_date.replace("dddd", "").trim_matches([',', ' ']).to_owned();
    let from = |start: &str| dated().find(start).map_or_else(dated, |at| dated()[at..].to_owned());
    let up_to = |end: &str| dated().rfind(end).map_or_else(dated, |at| dated()[..at + end.len()].to_owned());
    Ok(match (letter, data.order) {
        ("o" | "O", _) => "yyyy-MM-ddTHH:mm:ss.fffffffK".to_owned(),
        ("s", _) => "yyyy-MM-ddTHH:mm:ss".to_owned(),
        ("u", _) => "yyyy-MM-dd HH:mm:ss'Z'".to_owned(),
        ("r" | "R", _) => "ddd, dd MMM yyyy HH:mm:ss 'GMT'".to_owned(),
        ("d", _) => short_date.clone(),
        ("D", _) => long_date.to_owned(),
        ("t", _) => short_time(),
        ("T", _) => long_time.to_owned(),
        ("f", _) => format!("{long_date} {}", short_time()),
        ("F" | "U", _) => format!("{long_date} {long_time}"),
        ("g", _) => format!("{short_date} {}", short_time()),
        ("G" | "", _) => format!("{short_date} {long_time}"),
        ("m" | "M", _) if culture.name().is_empty() => "MMMM dd".to_owned(),
        ("y" | "Y", _) if culture.name().is_empty() => "yyyy MMMM".to_owned(),
        ("m" | "M", _) if dated().starts_with('y') => from("M"),
        ("y" | "Y", _) if dated().starts_with('y') => {
            dated().split('d').next().unwrap_or_default().trim_end().to_owned()
        }
        ("m" | "M", Order::Month | Order::Year) if dated().starts_with('M') => "MMMM d".to_owned(),
        ("y" | "Y", Order::Month | Order::Year) => "MMMM yyyy".to_owned(),
        ("m" | "M", _) => up_to("M"),
        ("y" | "Y", _) => from("M"),
        _ => return Err(format!("'{letter}' is not a standard format. Write '%{letter}' for that field alone")),
    })
}

fn compile(pattern: &str, culture: &Culture) -> Result<Vec<Field>, String> {
    const DANGLING_BACKSLASH: &str = "the format ends with a backslash";
    let mut fields = Vec::with_capacity(pattern.len());
    let mut rest = pattern.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            '\\' => fields.push(Field::Literal(rest.next().ok_or(DANGLING_BACKSLASH)?)),
            '\'' | '"' => loop {
                match rest.next().ok_or("a quote in the format is not closed")? {
                    '\\' => fields.push(Field::Literal(rest.next().ok_or(DANGLING_BACKSLASH)?)),
                    quoted if quoted == character => break,
                    quoted => fields.push(Field::Literal(quoted)),
                }
            },
            '%' => {
                let alone = rest.next().filter(|next| !matches!(next, '%' | '\'' | '"' | '\\'));
                fields.push(field(alone.ok_or("'%' must be followed by a format letter")?, 1, culture)?);
            }
            _ => {
                let mut length = 1;
                while "yMdhHmsfFtzg".contains(character) && rest.next_if_eq(&character).is_some() {
                    length += 1;
                }
                fields.push(field(character, length, culture)?);
            }
        }
    }
    Ok(fields)
}

fn field(letter: char, length: usize, culture: &Culture) -> Result<Field, String> {
    let width = length.min(2);
    Ok(match letter {
        'y' => Field::Year(length),
        'M' if length > 2 => Field::MonthName { short: length == 3 },
        'M' => Field::Month(width),
        'd' if length > 2 => Field::Weekday { short: length == 3 },
        'd' => Field::Day(width),
        'h' => Field::Hour12(width),
        'H' => Field::Hour24(width),
        'm' => Field::Minute(width),
        's' => Field::Second(width),
        'f' | 'F' if length > FRACTION_DIGITS => return Err("a fraction of a second has at most 7 digits".to_owned()),
        'f' => Field::Fraction(length),
        'F' => Field::TrimmedFraction(length),
        't' => Field::AmPm { short: length == 1 },
        'K' => Field::Kind,
        'z' => Field::Offset(length),
        'g' => Field::Era,
        'Z' => Field::Zulu,
        '/' => Field::Literal(culture.0.date_separator),
        ':' => Field::Literal(culture.0.time_separator),
        _ => Field::Literal(letter),
    })
}

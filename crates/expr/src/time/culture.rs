//! How a language and region write dates and numbers.

use std::fmt;
use std::sync::{Arc, LazyLock};

use pure_rust_locales::{Locale, locale_match};

use super::culture_data;
use super::cursor::Cursor;

type Names = &'static [&'static str];

/// Cloning is constant time.
#[derive(Clone)]
pub struct Culture(pub(super) Arc<Data>);

pub(super) struct Data {
    name: String,
    decimal: char,
    groups: Vec<char>,
    pub months: Names,
    /// The form beside a day's number, which in Slavic languages is the genitive.
    pub months_with_day: Names,
    pub short_months: Names,
    pub weekdays: Names,
    pub short_weekdays: Names,
    pub am_pm: Names,
    pub short_date: String,
    pub long_date: &'static str,
    pub long_time: &'static str,
    pub order: Order,
    pub date_separator: char,
    pub time_separator: char,
}

/// The part that a short date starts with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Year,
    Month,
    Day,
}

impl Culture {
    /// The culture called `nl-NL`, `en-us` or `de`. The empty name is the invariant culture's.
    pub fn named(name: &str) -> Option<Culture> {
        if name.is_empty() {
            return Some(Culture::invariant());
        }
        let name = name.to_ascii_lowercase();
        let (language, region) = match Vec::from_iter(name.split(['-', '_']))[..] {
            ["no"] | ["no", "no"] => ("nb", "NO"),
            ["zh", "hant"] => ("zh", "TW"),
            [language] | [language, "hans"] => (language, culture_data::default_region(language).unwrap_or(language)),
            [language, region] | [language, "hans" | "hant", region] => (language, region),
            _ => return None,
        };
        let region = region.to_ascii_uppercase();
        let locale = Locale::try_from(format!("{language}_{region}").as_str()).ok()?;
        Some(Culture::new(format!("{language}-{region}"), locale))
    }

    pub fn invariant() -> Culture {
        static INVARIANT: LazyLock<Culture> = LazyLock::new(|| Culture::new(String::new(), Locale::en_US));
        INVARIANT.clone()
    }

    /// The culture of expressions.
    pub(crate) fn english() -> &'static Culture {
        static ENGLISH: LazyLock<Culture> = LazyLock::new(|| Culture::new("en-US".to_owned(), Locale::en_US));
        &ENGLISH
    }

    /// The name with its region, such as `de-DE`. The invariant culture's is empty.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn decimal_separator(&self) -> char {
        self.0.decimal
    }

    /// The marks between thousands, with those that look the same.
    pub fn group_separators(&self) -> &[char] {
        &self.0.groups
    }

    fn new(name: String, locale: Locale) -> Culture {
        let known = culture_data::conventions(&name);
        let known = known.as_ref();
        let first = |text: &str| text.chars().next();
        let decimal = known.map(|known| known.decimal).or(first(locale_match!(locale => LC_NUMERIC::DECIMAL_POINT)));
        let decimal = decimal.unwrap_or('.');
        let group = known.map(|known| known.group).or(first(locale_match!(locale => LC_NUMERIC::THOUSANDS_SEP)));
        let short_date = match known {
            Some(known) => known.short_date.to_owned(),
            None => short_date_from(locale_match!(locale => LC_TIME::D_FMT)),
        };
        let (order, long_date) = match short_date.chars().find(|letter| "yMd".contains(*letter)) {
            Some('y') => (Order::Year, "yyyy MMMM d, dddd"),
            Some('M') => (Order::Month, "dddd, MMMM d, yyyy"),
            _ => (Order::Day, "dddd, d MMMM yyyy"),
        };
        let long_time = known.map_or("HH:mm:ss", |known| known.long_time);
        let months_with_day = locale_match!(locale => LC_TIME::MON);
        let am_pm: Names = locale_match!(locale => LC_TIME::AM_PM);
        Culture(Arc::new(Data {
            decimal,
            groups: lookalikes(group.unwrap_or(if decimal == ',' { '.' } else { ',' })),
            months: locale_match!(locale => LC_TIME::ALT_MON).unwrap_or(months_with_day),
            months_with_day,
            short_months: culture_data::short_months(&name).unwrap_or(locale_match!(locale => LC_TIME::ABMON)),
            weekdays: culture_data::weekdays(&name).unwrap_or(locale_match!(locale => LC_TIME::DAY)),
            short_weekdays: culture_data::short_weekdays(&name).unwrap_or(locale_match!(locale => LC_TIME::ABDAY)),
            am_pm: if name.starts_with("en-") || am_pm.len() != 2 || am_pm[0].is_empty() {
                &["AM", "PM"]
            } else {
                am_pm
            },
            date_separator: short_date.chars().find(|character| "/-.".contains(*character)).unwrap_or('/'),
            time_separator: if long_time.contains('.') { '.' } else { ':' },
            long_date: known.map_or(long_date, |known| known.long_date),
            short_date,
            long_time,
            order,
            name,
        }))
    }

    /// Takes a month's name, long or short, and gives its number.
    pub(super) fn eat_month(&self, cursor: &mut Cursor) -> Option<u32> {
        let data = &*self.0;
        let index = cursor.eat_longest(indexed([data.months, data.months_with_day, data.short_months]));
        index.map(|index| index as u32 + 1)
    }

    /// Takes a word of three or more letters that starts just one month's name. Systems shorten them differently.
    pub(super) fn eat_shortened_month(&self, cursor: &mut Cursor) -> Option<u32> {
        let rest = cursor.rest.trim_start_matches(char::is_alphabetic);
        let word = &cursor.rest[..cursor.rest.len() - rest.len()];
        let mut matches = (1..).zip(self.0.months).filter(|(_, name)| Cursor { rest: name }.eat_word(word));
        let (month, _) = matches.next().filter(|_| word.chars().count() >= 3 && matches.next().is_none())?;
        cursor.rest = rest;
        Some(month)
    }

    /// Takes a weekday's name, long or short. Sunday is 0.
    pub(super) fn eat_weekday(&self, cursor: &mut Cursor) -> Option<usize> {
        cursor.eat_longest(indexed([self.0.weekdays, self.0.short_weekdays]))
    }

    /// Takes AM or PM, in this language or in English, and tells whether it was PM.
    pub(super) fn eat_am_pm(&self, cursor: &mut Cursor) -> Option<bool> {
        cursor.eat_longest(indexed([self.0.am_pm, &["AM", "PM"]])).map(|index| index == 1)
    }
}

impl fmt::Debug for Culture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Culture({:?})", self.name())
    }
}

/// glibc pads some names to line up in columns.
fn indexed<const N: usize>(lists: [Names; N]) -> impl Iterator<Item = (usize, &'static str)> {
    lists.into_iter().flat_map(|names| names.iter().map(|name| name.trim()).enumerate())
}

fn lookalikes(group: char) -> Vec<char> {
    match group {
        '’' | '\'' => vec!['’', '\''],
        _ if group.is_whitespace() => vec!['\u{a0}', '\u{202f}', ' '],
        _ => vec![group],
    }
}

/// A numeric .NET pattern with the order and separator of a `strftime` one.
fn short_date_from(strftime: &str) -> String {
    let directives =
        strftime.split('%').skip(1).filter_map(|rest| rest.trim_start_matches(['-', 'O', 'E']).chars().next());
    let parts = Vec::from_iter(directives.filter_map(|directive| match directive {
        'd' | 'e' => Some("dd"),
        'm' | 'b' | 'B' => Some("MM"),
        'y' | 'Y' => Some("yyyy"),
        _ => None,
    }));
    let separator = ["/", ".", "-"].into_iter().find(|separator| strftime.contains(separator)).unwrap_or("/");
    if parts.len() == 3 { parts.join(separator) } else { "yyyy-MM-dd".to_owned() }
}

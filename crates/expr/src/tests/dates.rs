use super::{check, check_rows, rows};
use crate::time::calendar::{DAY, Date, MAX_TICKS};
use crate::{ClockTime, Culture, DatePattern, DateReading, parse_timespan, read_date, timespan_text, timestamp_text};

fn written(pattern: &str, culture: &Culture, time: ClockTime) -> String {
    let mut out = Vec::new();
    DatePattern::new(pattern, culture).unwrap().write(time, &mut out);
    String::from_utf8(out).unwrap()
}

fn shown(time: ClockTime) -> String {
    written("yyyy-MM-dd HH:mm:ss.FFFFFFFK", &Culture::invariant(), time).replace(" 00:00:00", "")
}

fn sample() -> ClockTime {
    let DateReading::Plain(time) = read_date("2021-03-09 17:04:05", None) else { panic!("the sample is a date") };
    time
}

#[test]
fn the_calendar_agrees_with_jiff() {
    for ticks in (0..MAX_TICKS - 2 * DAY).step_by(97 * DAY as usize + 1_234_567) {
        let nanoseconds = i128::from(ticks - ClockTime::UNIX_EPOCH_TICKS) * 100;
        let at = jiff::Timestamp::from_nanosecond(nanoseconds).unwrap();
        assert_eq!(timestamp_text(at), format!("{at:.7}"));
        assert_eq!(Date::of(ticks).ticks(), Some(ticks - ticks % DAY));
    }
}

#[test]
fn timestamps_parse_month_first() {
    let table = r#"
        2021-6-7T08:09:10.12345675-0130 => "2021-06-07T09:39:10.1234568+00:00"
        6/7/49 1pm => "2049-06-07T13:00:00.0000000"
        monday, 07-JUN-21 12:05 am GMT => "2021-06-07T00:05:00.0000000Z"
        June 1950 => "1950-06-01T00:00:00.0000000"
        June 7 => "2021-06-07T00:00:00.0000000"
        7:30 => "2021-08-31T07:30:00.0000000"
        13/6/2021 => error: the month before the day
        Friday, June 7, 2021 => error: a timestamp
        2021-06-07T8:09 => error: a timestamp
        2021-06-07 08:09:60 => error: a timestamp
        2021-06-07 08:09 UTC => error: a timestamp
        20210607 => error: a timestamp
    "#;
    check_rows(rows(table).map(|(text, expected)| (format!("@formatDateTime('{text}')"), expected)));
}

#[test]
fn formats_are_read_as_runs_of_one_letter() {
    let table = r#"
        F => "Tuesday, August 31, 2021 9:05:03 AM"
        R => "Tue, 31 Aug 2021 09:05:03 GMT"
        y => "August 2021"
        M => "August 31"
        yyyyy y MMM ddd hhh t => "02021 21 Aug Tue 09 A"
        s.ffff s.FFFF K zzz => "3.2500 3.25 Z +00:00"
        "day "%d\d.csv => "day 31d.c3v"
        H => error: Write '%H'
        ffffffff => error: at most 7
    "#;
    check_rows(rows(table).map(|(format, expected)| (format!("@utcNow('{format}')"), expected)));
}

#[test]
fn arithmetic_keeps_the_kind_and_clamps_to_the_month() {
    check(
        r#"
        @getFutureTime(1, 'month') => "2021-09-30T09:05:03.2500000Z"
        @getPastTime(2, 'Week', 'd') => "8/17/2021"
        @subtractFromTime('2020-02-29', 1, 'Year', 's') => "2019-02-28T00:00:00"
        @addSeconds('1970-01-01', 4102444800, 'u') => "2100-01-01 00:00:00Z"
        @startOfMonth('2021-07-01T00:30+01:00') => "2021-06-01T00:00:00.0000000+00:00"
        @createArray(dayOfWeek(utcNow()), dayOfMonth(utcNow()), dayOfYear(utcNow()), ticks('0001-01-02')) => [2,31,243,864000000000]
        @addHours('0001-01-01', -1) => error: years 1 to 9999
        "#,
    );
}

#[test]
fn zones_have_windows_names_and_refuse_unclear_times() {
    check(
        r#"
        @convertFromUtc(utcNow(), 'central standard time', 'HH:mmK') => "04:05"
        @convertFromUtc(utcNow(), 'Kamchatka Standard Time', 't') => "9:05 PM"
        @convertToUtc('2021-01-10 12:00', 'Romance Standard Time', 'HH:mmK') => "11:00Z"
        @convertTimeZone('2021-01-10 12:00Z', 'Korea Standard Time', 'Nepal Standard Time', 't') => "5:45 PM"
        @convertToUtc('2021-03-28 02:15', 'Romance Standard Time') => error: skip or repeat
        @convertToUtc('2021-10-31 02:15', 'Romance Standard Time') => error: skip or repeat
        @convertFromUtc('2021-01-10', 'UTC') => error: ends with Z
        @convertFromUtc(utcNow(), 'Europe/Berlin') => error: did you mean 'W. Europe Standard Time'?
        "#,
    );
}

#[test]
fn data_follows_its_culture_and_never_the_clock() {
    let table = "
        |05/06/2021 => ambiguous
        |06/06/2021 => 2021-06-06
        |06/25/21 => 2021-06-25
        |25.06.2021 => day first 2021-06-25
        |2021-06-05T01:02:03.5+05:30 => 2021-06-05 01:02:03.5+05:30
        |5 Sept 2021 => 2021-09-05
        |June 5 => invalid
        |12:30 => invalid
        en-us|25/06/2021 => invalid
        nl-NL|05-06-2021 => 2021-06-05
        nl-NL|2021-06-05 => 2021-06-05
        nl-NL|5 mrt. 2021 => 2021-03-05
        de|5. Mär 2021 => 2021-03-05
        de|5 October 2021 => 2021-10-05
        es-ES|mar, 9 mar 2021 => 2021-03-09
        sv-SE|21-06-05 => 2021-06-05
    ";
    for (input, expected) in rows(table) {
        let (name, text) = input.split_once('|').unwrap();
        let culture = (!name.is_empty()).then(|| Culture::named(name).unwrap());
        let found = match read_date(text, culture.as_ref()) {
            DateReading::Plain(time) => shown(time),
            DateReading::DayFirst(time) => format!("day first {}", shown(time)),
            DateReading::Ambiguous => "ambiguous".to_owned(),
            DateReading::Invalid => "invalid".to_owned(),
        };
        assert_eq!(found, expected, "{input}");
    }
}

#[test]
fn a_pattern_reads_only_text_that_fits() {
    let table = "
        yyyyMMddHHmm|202106050102 => 2021-06-05 01:02:00
        d-MMM-yy h:mm tt|5-JUN-99 12:30 am => 1999-06-05 00:30:00
        HH:mm:ss.FFF|01:02:03 => 0001-01-01 01:02:03
        yyyy-MM-ddTHH:mmzzz|2021-06-05T01:02-08:00 => 2021-06-05 01:02:00-08:00
        yyyy-MM-ddTHH:mmZ|2021-06-05T01:02Z => 2021-06-05 01:02:00Z
        dd/MM/yyyy|5/06/2021 => none
        dd/MM/yyyy|31/06/2021 => none
        yyyy-MM-dd|2021-06-05 01:02 => none
        ddd yyyy-MM-dd|Mon 2021-06-05 => none
    ";
    for (input, expected) in rows(table) {
        let (pattern, text) = input.split_once('|').unwrap();
        let found = DatePattern::new(pattern, &Culture::invariant()).unwrap().parse(text);
        assert_eq!(found.map_or("none".to_owned(), shown), expected, "{input}");
    }
}

#[test]
fn cultures_write_their_own_way() {
    let table = "
        nl-NL => 1.000,5 9-3-2021 | dinsdag 9 maart 2021 | 9 maart | maart 2021
        DE => 1.000,5 09.03.2021 | Dienstag, 9. März 2021 | 9. März | März 2021
        de-CH => 1’000.5 09.03.2021 | Dienstag, 9. März 2021 | 9. März | März 2021
        fr-FR => 1\u{a0}000,5 09/03/2021 | mardi 9 mars 2021 | 9 mars | mars 2021
        pt-BR => 1.000,5 09/03/2021 | terça-feira, 9 de março de 2021 | 9 de março | março de 2021
        en-CA => 1,000.5 2021-03-09 | March 9, 2021 | March 9 | March 2021
        ja-JP => 1,000.5 2021/03/09 | 2021年3月9日 | 3月9日 | 2021年3月
        pl => 1\u{a0}000,5 09.03.2021 | wtorek, 9 marca 2021 | 9 marca | marzec 2021
    ";
    for (name, expected) in rows(table) {
        let culture = Culture::named(name).unwrap();
        let dates = ["d", "D", "M", "Y"].map(|pattern| written(pattern, &culture, sample())).join(" | ");
        assert_eq!(format!("1{}000{}5 {dates}", culture.group_separators()[0], culture.decimal_separator()), expected);
    }
    assert!(Culture::named("xx-YY").is_none());
}

#[test]
fn every_common_culture_reads_what_it_writes() {
    let names = "cs da de-AT de-CH de el en-AU en-CA en-GB en-IN en en-ZA es es-MX fi fr fr-CA hu it ja ko nb nl nl-BE \
        pl pt pt-PT ro ru sv tr uk zh zh-TW";
    for culture in names.split(' ').map(|name| Culture::named(name).unwrap()) {
        for (pattern, days) in
            ["G", "F"].into_iter().flat_map(|pattern| (0..12).map(move |month| (pattern, month * 31)))
        {
            let time = ClockTime { ticks: sample().ticks + days * DAY, ..sample() };
            let text = written(pattern, &culture, time);
            assert_eq!(DatePattern::new(pattern, &culture).unwrap().parse(&text), Some(time), "{culture:?} {text}");
            assert_eq!(read_date(&text, Some(&culture)), DateReading::Plain(time), "{culture:?} {text}");
        }
    }
}

#[test]
fn timespans_put_days_first() {
    let table = "
        1:00:00 => 01:00:00
        2.0:01:00 => 2.00:01:00
        7:03:00:00.5 => 7.03:00:00.5000000
        -00:00:20.5772072 => -00:00:20.5772072
        24:00:00 => none
        00:60:00 => none
        90 => none
        99999999.00:00:00 => none
    ";
    for (text, expected) in rows(table) {
        assert_eq!(parse_timespan(text).map_or("none".to_owned(), timespan_text), expected);
    }
}

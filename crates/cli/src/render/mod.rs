//! Output. Results go to standard output and all else to standard error; colour is dropped where there is no terminal.

pub mod diagnostics;
pub mod progress;
pub mod run;
pub mod style;
pub mod table;

use std::io::{self, BufWriter, Write};

use jiff::SignedDuration;

use crate::exit::Stop;

/// A reader that has seen enough, as `head` has, is no failure.
fn finish(written: io::Result<()>) -> Result<(), Stop> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Stop::Failed(format!("The output failed: {error}.")))
        }
        _ => Ok(()),
    }
}

pub fn print(text: &str) -> Result<(), Stop> {
    finish(anstream::stdout().write_all(text.as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Stop> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = match io::IsTerminal::is_terminal(out.get_ref()) {
        true => serde_json::to_writer_pretty(&mut out, value),
        false => serde_json::to_writer(&mut out, value),
    };
    finish(written.map_err(io::Error::from).and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()))
}

pub fn log(text: &str) {
    // There is nowhere left to report this failing.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn duration(span: SignedDuration) -> String {
    match (span.as_secs(), span.as_secs_f64() * 1000.0) {
        (0, milliseconds) if milliseconds < 10.0 => format!("{milliseconds:.1} ms"),
        (0, milliseconds) => format!("{milliseconds:.0} ms"),
        (1..60, _) => format!("{:.1} s", span.as_secs_f64()),
        (seconds, _) => format!("{:#}", SignedDuration::from_secs(seconds)),
    }
}

/// `1 row`, `1,234 rows`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// Text from data, on one line and with nothing in it that a terminal would act on.
pub fn one_line(text: &str, longest: usize) -> String {
    let mut line = String::from_iter(text.chars().take(longest).map(|each| if each.is_control() { ' ' } else { each }));
    line.extend(text.chars().nth(longest).map(|_| '…'));
    line
}

/// As [`one_line`], keeping the line breaks and indenting every line.
pub fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{}\n", one_line(line, usize::MAX))).collect()
}

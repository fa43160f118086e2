//! Columns that line up.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{BOLD, PLAIN};

#[derive(Default)]
pub struct Cell {
    text: String,
    style: Style,
    is_number: bool,
}

impl Cell {
    pub fn new(text: impl ToString, style: Style) -> Cell {
        Cell { text: text.to_string(), style, is_number: false }
    }

    pub fn plain(text: impl ToString) -> Cell {
        Cell::new(text, PLAIN)
    }

    pub fn number(text: impl ToString) -> Cell {
        Cell { is_number: true, ..Cell::plain(text) }
    }
}

/// With no `titles` there is no header.
pub fn render(indent: &str, titles: &[&str], mut rows: Vec<Vec<Cell>>) -> String {
    let has_numbers = |index: usize| rows.iter().any(|row| row.get(index).is_some_and(|cell| cell.is_number));
    let header = Vec::from_iter(
        titles
            .iter()
            .enumerate()
            .map(|(index, title)| Cell { is_number: has_numbers(index), ..Cell::new(title, BOLD) }),
    );
    if !header.is_empty() {
        rows.insert(0, header);
    }
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        row.iter().zip(&mut widths).for_each(|(cell, width)| *width = cell.text.width().max(*width));
    }
    let line = |row: &Vec<Cell>| {
        let cells =
            row.iter().zip(&widths).filter(|(_, width)| **width > 0).map(|(Cell { text, style, is_number }, width)| {
                let padding = " ".repeat(width - text.width());
                match (text.is_empty(), is_number) {
                    (true, _) => padding,
                    (false, true) => format!("{padding}{style}{text}{style:#}"),
                    (false, false) => format!("{style}{text}{style:#}{padding}"),
                }
            });
        format!("{indent}{}\n", Vec::from_iter(cells).join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

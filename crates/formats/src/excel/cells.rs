//! The cells of a sheet as text. They are set aside first, because a sheet's width is known only at its end.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use calamine::{Data, DataRef, ExcelDateTime, Reader, Xls, Xlsx};

use super::range::{MAX_COLUMNS, letters};
use super::{Options, Sheet};
use crate::table::CellKinds;
use crate::{Error, Result, Scratch, Source, SourceReader};

pub struct Cell<'a> {
    pub column: u32,
    pub text: &'a str,
}

pub struct Cells {
    pub sheet: String,
    /// The columns that have a value.
    pub used: BTreeMap<u32, CellKinds>,
    /// For each cell its row, column and length, and then its text.
    records: BufReader<Box<dyn Read + Send>>,
    next: Option<[u32; 3]>,
    text: Vec<u8>,
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::new("ExcelUnsupportedFormat", format!("The file cannot be read as an .xlsx or .xls workbook: {error}."))
}

impl Cells {
    pub fn read(source: Arc<dyn Source>, options: &Options, scratch_folder: &Path) -> Result<Cells> {
        let tally = crate::compression::Tally::of_size(source.size());
        let mut input = BufReader::with_capacity(64 << 10, SourceReader { source, offset: 0 });
        let (mut scratch, mut used, mut text, mut last) =
            (Scratch::new(scratch_folder), BTreeMap::new(), String::new(), None);
        let mut keep = |(row, column): (u32, u32), value: &DataRef<'_>| {
            text.clear();
            let is_typed = write_cell(value, &mut text);
            if text.is_empty() || !options.range.contains(row, column) {
                return Ok(());
            }
            if last.replace((row, column)) >= Some((row, column)) || column >= MAX_COLUMNS {
                return Err(unreadable("its cells are out of order"));
            }
            let kinds: &mut CellKinds = used.entry(column).or_default();
            kinds.has_typed |= is_typed;
            kinds.has_lookalikes |= !is_typed && text.contains('.') && text.trim().parse::<f64>().is_ok();
            scratch.write_all([row, column, text.len() as u32].map(u32::to_le_bytes).as_flattened())?;
            Ok(scratch.write_all(text.as_bytes())?)
        };
        let sheet;
        if input.fill_buf()?.starts_with(b"\xD0\xCF\x11\xE0") {
            let encrypted = |error| unreadable(format!("{error}. One with a password is not supported"));
            let mut workbook = Xls::new(input).map_err(encrypted)?;
            sheet = options.sheet.find(workbook.sheet_names())?;
            let range = workbook.worksheet_range(&sheet).map_err(unreadable)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                keep((top + row as u32, left + column as u32), &borrowed(value))?;
            }
        } else if !input.buffer().starts_with(b"PK") {
            return Err(unreadable("it is neither, and may be text, HTML or the ~$ file of an open workbook"));
        } else {
            let declared = zip::ZipArchive::new(&mut input).map_err(unreadable)?.decompressed_size().unwrap_or(0);
            tally.add_unpacked(declared.try_into().unwrap_or(u64::MAX))?;
            std::io::Seek::rewind(&mut input)?;
            let mut workbook = Xlsx::new(input).map_err(unreadable)?;
            sheet = options.sheet.find(workbook.sheet_names())?;
            let mut reader = workbook.worksheet_cells_reader(&sheet).map_err(unreadable)?;
            while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(unreadable)? {
                let (row, column) = cell.pos;
                if cell.formula.is_some() && cell.value == DataRef::Empty && options.range.contains(row, column) {
                    let advice =
                        "Open and save the workbook in a spreadsheet program, or leave the cell out of 'range'.";
                    let message =
                        format!("The formula in {}{} has no saved result. {advice}", letters(column), row + 1);
                    return Err(Error::new("ExcelUnsupportedFormat", message));
                }
                keep(cell.pos, &cell.value)?;
            }
        }
        let records = BufReader::with_capacity(128 << 10, scratch.finish("")?.reader());
        let mut cells = Cells { sheet, used, records, next: None, text: Vec::new() };
        cells.advance().map(|()| cells)
    }

    fn advance(&mut self) -> Result<()> {
        let mut head = [[0; 4]; 3];
        self.next = None;
        if !self.records.fill_buf()?.is_empty() {
            self.records.read_exact(head.as_flattened_mut())?;
            self.next = Some(head.map(u32::from_le_bytes));
        }
        Ok(())
    }

    /// Hands over the cells of the next row that has any, and gives its number.
    pub fn next_row(&mut self, mut take: impl FnMut(Cell<'_>)) -> Result<Option<u32>> {
        let wanted = self.next.map(|[row, ..]| row);
        while let Some([_, column, length]) = self.next.filter(|[row, ..]| Some(*row) == wanted) {
            self.text.resize(length as usize, 0);
            self.records.read_exact(&mut self.text)?;
            take(Cell { column, text: str::from_utf8(&self.text).map_err(unreadable)? });
            self.advance()?;
        }
        Ok(wanted)
    }
}

impl Sheet {
    fn find(&self, names: Vec<String>) -> Result<String> {
        let (found, wanted) = match self {
            Sheet::At(index) => (names.get(*index), format!("at the 'sheetIndex' {index}, counted from 0")),
            // Excel lets no two sheets differ only by case.
            Sheet::Named(name) => (names.iter().find(|each| pipeshed_expr::same_name(each, name)), format!("'{name}'")),
        };
        let message = || format!("There is no sheet {wanted}. Its sheets are '{}'.", names.join("', '"));
        found.cloned().ok_or_else(|| Error::new("ExcelInvalidSheet", message()))
    }
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Int(int) => DataRef::Int(*int),
        Data::Float(float) => DataRef::Float(*float),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
        Data::Bool(flag) => DataRef::Bool(*flag),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

/// Says whether it is a number or a date.
fn write_cell(value: &DataRef<'_>, out: &mut String) -> bool {
    _ = match value {
        DataRef::Empty => Ok(()),
        DataRef::SharedString(text) => out.write_str(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => out.write_str(text),
        DataRef::Bool(flag) => out.write_str(if *flag { "TRUE" } else { "FALSE" }),
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::Int(int) => write!(out, "{int}"),
        DataRef::Float(float) => write_number(*float, out),
        DataRef::DateTime(time) => write_time(time, out),
    };
    matches!(value, DataRef::Int(_) | DataRef::Float(_) | DataRef::DateTime(_) | DataRef::DateTimeIso(_))
}

/// Excel works to 15 digits. What lies beyond is noise, as in 0.30000000000000004.
fn write_number(number: f64, out: &mut String) -> std::fmt::Result {
    write!(out, "{number}")?;
    if out.len() > 16 && number.fract() != 0.0 {
        out.clear();
        write!(out, "{}", format!("{number:.14e}").parse().unwrap_or(number))?;
    }
    Ok(())
}

fn write_time(time: &ExcelDateTime, out: &mut String) -> std::fmt::Result {
    const DAY: f64 = 86_400_000.0;
    let days = time.as_f64();
    // Excel shows no date outside the years 1900 to 9999.
    if !(0.0..2_958_466.0).contains(&days) {
        return write_number(days, out);
    }
    let mut milliseconds = (days * DAY).round() as u64;
    if time.is_datetime() && days >= 1.0 {
        let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
        write!(out, "{year:04}-{month:02}-{day:02}")?;
        milliseconds =
            ((u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second)) * 1000 + u64::from(millisecond);
        if milliseconds == 0 {
            return Ok(());
        }
        out.push(' ');
    }
    let seconds = milliseconds / 1000;
    write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    if milliseconds.is_multiple_of(1000) { Ok(()) } else { write!(out, ".{:03}", milliseconds % 1000) }
}

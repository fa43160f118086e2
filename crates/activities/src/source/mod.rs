//! Where a Copy or a Lookup reads from.

mod selection;
mod wildcard;

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pipeshed_connect::database::{Database, quote_table};
use pipeshed_connect::store::Store;
use pipeshed_connect::{Control, Error, Result};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::json::Layout;
use pipeshed_formats::{self as formats, Compression, Extra, Notes, SourceReader, Table};

pub use selection::{SelectedFile, Selector};

use crate::dataset::{self, FileLocation, Format};
use crate::execute::Work;

pub enum Source {
    Files(Files),
    Query(Query),
}

pub struct Files {
    pub store: Arc<dyn Store>,
    pub format: Format,
    pub compression: Option<Compression>,
    pub selected: Vec<SelectedFile>,
    pub opened: AtomicU64,
    pub bytes_read: Arc<AtomicU64>,
    control: Control,
    notes: Notes,
}

pub struct Query {
    pub database: Arc<dyn Database>,
    pub text: String,
    /// If it reads a whole table.
    pub table: Option<String>,
}

impl Source {
    pub fn open(work: &Work<'_>, dataset: &Resolved) -> Result<Source> {
        let (settings, service) = (work.settings.section("source"), dataset::linked_service(dataset)?);
        let Some(format) = Format::of(dataset, &settings, false)? else {
            let (text, table) = match settings.text("sqlReaderQuery").filter(|query| !query.trim().is_empty()) {
                // Partitions only divide the work, and the stand-in reads in one piece.
                Some(query) => (query.replace("?AdfDynamicRangePartitionCondition", "1=1"), None),
                None => dataset::table_name(dataset)
                    .map(|name| (format!("SELECT * FROM {}", quote_table(&name)), Some(name.to_string())))?,
            };
            return Ok(Source::Query(Query {
                database: work.connections.database(&service, work.control)?,
                text,
                table,
            }));
        };
        let store = work.connections.store(&service)?;
        let selected =
            Selector::new(&*store, FileLocation::of(dataset)?, settings.section("storeSettings"))?.for_reading()?;
        let (opened, bytes_read, control, notes) =
            (AtomicU64::new(0), Arc::default(), work.control.clone(), work.notes.clone());
        Ok(Source::Files(Files {
            store,
            format,
            compression: dataset::compression(dataset)?,
            selected,
            opened,
            bytes_read,
            control,
            notes,
        }))
    }

    /// The columns that a part gets on top of its own: its partitions, then `additionalColumns`.
    pub fn extra_columns(&self, part: usize, settings: &Settings) -> Result<Vec<(String, Extra)>> {
        let file = if let Source::Files(files) = self { Some(&files.selected[part]) } else { None };
        let partitions = file
            .iter()
            .flat_map(|file| &file.partitions)
            .map(|(name, value)| Ok((name.clone(), Extra::Text(value.clone()))));
        let additional = |column: &Settings| {
            let name =
                column.text("name").ok_or_else(|| Error::setting("Each of 'additionalColumns' needs a 'name'."))?;
            let extra = match (column.raw_text("value"), file) {
                (Some(value), Some(file)) if value == "$$FILEPATH" => Extra::Text(Some(file.in_dataset.clone())),
                (Some(value), None) if value == "$$FILEPATH" => {
                    return Err(Error::setting("$$FILEPATH needs a source of files."));
                }
                (Some(ref value), _) if let Some(other) = value.strip_prefix("$$COLUMN:") => {
                    Extra::Copy(other.to_owned())
                }
                (value, _) => Extra::Text(value),
            };
            Ok((name, extra))
        };
        if settings.get("additionalColumns").is_some_and(|list| list.as_array().is_none()) {
            return Err(Error::setting("'additionalColumns' must be an array."));
        }
        partitions.chain(settings.sections("additionalColumns").iter().map(additional)).collect()
    }

    /// In a few words.
    pub fn summary(&self) -> String {
        match self {
            Source::Query(query) => query.name().to_owned(),
            Source::Files(files) => match &files.selected[..] {
                [only] => only.path.name().to_owned(),
                all => format!("{} files", all.len()),
            },
        }
    }
}

impl Query {
    pub fn name(&self) -> &str {
        self.table.as_deref().unwrap_or("a query")
    }
}

impl Files {
    pub fn open(&self, file: &SelectedFile) -> Result<File<'_>> {
        let inner = self.store.open(&file.path)?;
        self.opened.fetch_add(1, Ordering::Relaxed);
        let (uncounted, bytes_read, control) =
            (AtomicU64::new(inner.size()), self.bytes_read.clone(), self.control.clone());
        let source = Arc::new(Metered { inner, uncounted, bytes_read, control });
        Ok(File { source, format: &self.format, compression: self.compression })
    }

    pub fn table(&self, file: &SelectedFile, layout: &Layout) -> Result<Table<'static>> {
        self.open(file)?.table(layout, &self.notes)
    }
}

pub struct File<'a> {
    pub source: Arc<dyn formats::Source>,
    pub format: &'a Format,
    pub compression: Option<Compression>,
}

impl File<'_> {
    /// From the start, unpacked.
    pub fn content(&self) -> Box<dyn Read> {
        let packed = SourceReader { source: self.source.clone(), offset: 0 };
        match self.compression {
            Some(compression) => compression.unpack(packed),
            None => Box::new(packed),
        }
    }

    /// `layout` matters only to JSON.
    pub fn table(&self, layout: &Layout, notes: &Notes) -> Result<Table<'static>> {
        let name = self.source.name();
        match self.format {
            Format::Binary => {
                Err(Error::setting("A Binary dataset has no rows. It can only be copied to another Binary dataset."))
            }
            Format::Parquet(_) => formats::parquet::read(self.source.clone(), notes),
            Format::Delimited(dialect) => formats::delimited::read(name, self.content(), dialect, notes),
            Format::Json { encoding, .. } => formats::json::read(name, || self.content(), *encoding, layout, notes),
        }
    }
}

/// Counts what is read, and stops reading when the activity is told to stop.
struct Metered {
    inner: Arc<dyn formats::Source>,
    /// A file that is read twice counts once.
    uncounted: AtomicU64,
    bytes_read: Arc<AtomicU64>,
    control: Control,
}

impl formats::Source for Metered {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn size(&self) -> u64 {
        self.inner.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.control.check()?;
        let count = self.inner.read_at(offset, buffer)?;
        let left =
            self.uncounted.update(Ordering::Relaxed, Ordering::Relaxed, |left| left.saturating_sub(count as u64));
        self.bytes_read.fetch_add(left.min(count as u64), Ordering::Relaxed);
        Ok(count)
    }
}

//! Copy. Any source gives tables of Arrow batches, a projection maps and converts them, and any sink takes them.

mod guard;
mod naming;
mod receipt;
mod report;
mod to_files;
mod to_service;
mod to_table;
mod tolerance;
mod translator;
mod writer;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use pipeshed_connect::database::{CONNECTION_LOST, DEADLOCK, stream_query};
use pipeshed_connect::{Control, Error, Family, Result};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::json::Layout;
use pipeshed_formats::{Batch, Column, LOOSE_MATCH, Notes, Projection, Stream, Table, Target};
use pipeshed_scalar::Type;

use self::report::Written;
use self::tolerance::{INCONSISTENT, Tolerance};
use self::translator::Translator;
use crate::dataset::{self, FileDataset, Format};
use crate::execute::Work;
use crate::source::{File, Query, Source};
use crate::support::dataset_family;

const FILES_AT_ONCE: u64 = 16;
const MOST_FILES_AT_ONCE: u64 = 64;
const PARTITIONS: u64 = 4;
/// Of a copy that a deadlock or a lost connection has undone.
const RETRIES: u32 = 4;

/// A copy under way.
struct Transfer {
    source: Source,
    source_settings: Settings,
    translator: Translator,
    layout: Layout,
    tolerance: Arc<Tolerance>,
    activity_run_id: uuid::Uuid,
    parallel_copies: Option<u64>,
    control: Control,
    notes: Notes,
    /// Of a database source, whose bytes are those of its values.
    values_read: Arc<AtomicU64>,
    /// Of a database source: how many at once.
    parts_read: AtomicU64,
    /// Of a source whose objects are not a row each.
    documents_read: Mutex<Option<u64>>,
    written: Mutex<Written>,
}

pub fn run(work: &mut Work<'_>) -> Result<()> {
    let start = work.control.clock.now();
    let (from, to) = (work.dataset("inputs.0")?, work.dataset("outputs.0")?);
    if work.job.was_interrupted
        && let Some(counts) = receipt::recover(work, &to)?
    {
        report::report(work, None, [&from, &to], start, None);
        work.output.extend(counts.as_object().cloned().unwrap_or_default());
        work.summary = Some("it had landed before the interruption".into());
        return Ok(());
    }
    let (mut transfer, mut retries) = (None, 0);
    let result = loop {
        match attempt(work, &mut transfer, &from, &to) {
            Err(error)
                if matches!(error.code, DEADLOCK | CONNECTION_LOST)
                    && retries < RETRIES
                    && transfer.as_ref().is_some_and(Transfer::may_start_over) =>
            {
                (transfer, work.notes) = (None, Notes::default());
                work.control.start_over(retries)?;
                retries += 1;
            }
            result => break result,
        }
    };
    report::report(work, transfer.as_ref(), [&from, &to], start, result.as_ref().err());
    result
}

fn attempt(work: &mut Work<'_>, transfer: &mut Option<Transfer>, from: &Resolved, to: &Resolved) -> Result<()> {
    let (prepared, sink) = Transfer::prepare(work, from, to)?;
    let transfer = transfer.insert(prepared);
    let copied = match sink {
        Some(files) => to_files::copy(work, transfer, to, &files)
            .and_then(|()| transfer.written.lock().rows.map_or(Ok(()), |rows| transfer.verify_count(rows))),
        None => match dataset_family(to.type_name()) {
            Some(Family::Http) => to_service::post(work, transfer, to),
            Some(Family::Tables) => to_service::store_entities(work, transfer, to),
            _ => to_table::copy(work, transfer, to),
        },
    };
    // On Azure the columns would have SQL Server's spelling.
    if matches!(&transfer.source, Source::Query(query) if query.database.replaces_sql_server()) {
        work.notes.withdraw(LOOSE_MATCH);
    }
    copied.and(transfer.tolerance.publish())
}

impl Transfer {
    /// With the sink, unless that is a table.
    fn prepare(work: &Work<'_>, from: &Resolved, to: &Resolved) -> Result<(Transfer, Option<FileDataset>)> {
        let source_settings = work.settings.section("source");
        let mut read = FileDataset::of(from, &source_settings, false)?;
        let mut sink = FileDataset::of(to, &work.settings.section("sink"), true)?;
        if let (Some(read), Some(sink)) = (&mut read, &mut sink)
            && [&*read, &*sink].iter().all(|side| side.is_formatless || side.is_binary())
        {
            (read.format, sink.format) = (Format::Binary, Format::Binary);
        }
        let structures = [dataset::structure(from)?, dataset::structure(to)?];
        let culture = work.connections.environment.culture.clone();
        let mut translator = Translator::read(&work.settings.section("translator"), &structures, culture)?;
        let tolerance = Arc::new(Tolerance::read(work)?);
        let source = Source::open(work, from, read)?;
        let has_parts = !matches!(&source, Source::Files(files) if files.selected.is_empty());
        let added = if has_parts { source.extra_columns(0, None, &source_settings)? } else { Vec::new() };
        let added = Vec::from_iter(added.into_iter().map(|(name, _)| name));
        if !matches!(&source, Source::Query(query) if query.table.is_none()) {
            translator.select(&structures[0], &added)?;
        }
        let takes_json = matches!(&sink, Some(FileDataset { format: Format::Json(_), .. }))
            || dataset_family(to.type_name()) == Some(Family::Http);
        let layout = translator.layout(&added, takes_json)?;
        let transfer = Transfer {
            source,
            source_settings,
            translator,
            layout,
            notes: tolerance.notes(&work.notes),
            tolerance,
            parallel_copies: work.settings.count("parallelCopies").map_err(Error::setting)?,
            activity_run_id: work.job.activity_run_id,
            control: work.control.clone(),
            values_read: Arc::default(),
            parts_read: AtomicU64::default(),
            documents_read: Mutex::default(),
            written: Mutex::default(),
        };
        if transfer.moves_files()? && !sink.as_ref().is_some_and(FileDataset::is_binary) {
            let code = "DeleteFilesAfterCompletionNotSupportedForNonDirectBinaryCopy";
            return Err(Error::new(code, "'deleteFilesAfterCompletion' needs Binary datasets on both sides."));
        }
        Ok((transfer, sink))
    }

    fn may_start_over(&self) -> bool {
        self.written.lock().bytes == 0 && !matches!(&self.source, Source::Query(query) if !query.is_repeatable())
    }

    fn read(&self, query: &Query) -> Result<Table<'static>> {
        let most =
            self.source_settings.count("maxConcurrentConnections").map_err(Error::setting)?.filter(|most| *most > 0);
        let count = self
            .parallel_copies
            .filter(|count| *count > 0)
            .unwrap_or(PARTITIONS)
            .min(most.unwrap_or(MOST_FILES_AT_ONCE));
        if let Some(pages) = (count > 1).then(|| query.pages(&self.control)).flatten() {
            self.parts_read.store(count, Ordering::Relaxed);
            return pages.stream(count as usize, query.name().into(), &self.control);
        }
        let parts = query.parts(count as usize, &self.control)?;
        self.parts_read.store(parts.len().min(count as usize) as u64, Ordering::Relaxed);
        stream_query(query.database.clone(), parts, count as usize, query.name().into(), &self.control)
    }

    fn moves_files(&self) -> Result<bool> {
        let flag = self.source_settings.section("storeSettings").flag("deleteFilesAfterCompletion");
        Ok(flag.map_err(Error::setting)? == Some(true))
    }

    fn files_at_once(&self, sink: &FileDataset) -> Result<usize> {
        let mut most = self.parallel_copies.filter(|count| *count > 0).unwrap_or(FILES_AT_ONCE).min(MOST_FILES_AT_ONCE);
        for settings in [&self.source_settings.section("storeSettings"), &sink.store_settings] {
            let limit = settings.count("maxConcurrentConnections").map_err(Error::setting)?;
            most = limit.filter(|limit| *limit > 0).unwrap_or(most).min(most);
        }
        Ok(most as usize)
    }

    /// A file each, or one for a query.
    fn part_count(&self) -> usize {
        if let Source::Files(files) = &self.source { files.selected.len() } else { 1 }
    }

    /// The tables that have columns, each opened when it is reached.
    fn tables(&self, parts: Range<usize>) -> impl Iterator<Item = Result<Table<'static>>> {
        let tables: Box<dyn Iterator<Item = _>> = match &self.source {
            Source::Files(files) => {
                Box::new(files.contents(parts).map(|content| content.and_then(|(part, file)| self.table(part, &file))))
            }
            Source::Query(query) => Box::new(parts.map(|_| self.with_added(self.read(query)?))),
        };
        tables.filter(has_columns)
    }

    fn table(&self, part: usize, file: &File<'_>) -> Result<Table<'static>> {
        let table = file.table(&self.layout, &self.notes)?;
        if let Some(documents) = table.documents {
            *self.documents_read.lock().get_or_insert(0) += documents;
        }
        table.with_columns(self.source.extra_columns(part, file.member.as_deref(), &self.source_settings)?)
    }

    /// For a query's result.
    fn with_added(&self, table: Table<'static>) -> Result<Table<'static>> {
        table.with_columns(self.source.extra_columns(0, None, &self.source_settings)?)
    }

    fn plan(&self, table: &Table<'_>, target: Target<'_>) -> Result<Projection> {
        Projection::plan(table, &self.translator.mappings, target, &self.translator.conversion, &self.notes)
    }

    /// The table's rows as the target wants them, and their columns.
    fn project(&self, table: Table<'static>, target: Target<'_>) -> Result<(Vec<Column>, Stream<'static, Batch>)> {
        let projection = self.plan(&table, target)?;
        let control = self.control.clone();
        let values_read = matches!(self.source, Source::Query(_)).then(|| self.values_read.clone());
        let counted = table.batches.then(move |batch| {
            control.check()?;
            control.add_rows(batch.rows as u64);
            values_read.iter().for_each(|bytes| _ = bytes.fetch_add(batch.size() as u64, Ordering::Relaxed));
            Ok(batch)
        });
        Ok((projection.columns.clone(), projection.apply(counted)))
    }

    /// The rows of one new file. The first table fixes the columns, and each later one is matched to them by name.
    fn merge<'a>(
        &'a self,
        tables: impl Iterator<Item = Result<Table<'static>>> + 'a,
        is_text: bool,
    ) -> Result<(Vec<Column>, Stream<'a, Batch>)> {
        let mut tables = tables.filter(has_columns);
        let Some(first) = tables.next().transpose()? else {
            let sinks = self.translator.mappings.iter().map(|mapping| &mapping.sink);
            let columns =
                sinks.filter_map(|sink| Some(Column::new(sink.name.as_deref()?, sink.kind.unwrap_or(Type::String))));
            return Ok((columns.collect(), Stream::new(std::iter::empty())));
        };
        let name = first.name.clone();
        let (columns, first) = self.project(first, if is_text { Target::NewText } else { Target::New })?;
        let fixed = columns.clone();
        let later = tables.map(move |table| Ok(self.project(table?, Target::All { name: &name, columns: &fixed })?.1));
        Ok((columns, Stream::concat(std::iter::once(Ok(first)).chain(later))))
    }

    fn verify_count(&self, copied: u64) -> Result<()> {
        let (read, skipped) = (self.control.rows(), self.tolerance.rows_skipped.load(Ordering::Relaxed));
        match self.tolerance.verifies && read != copied + skipped {
            true => Err(Error::new(
                INCONSISTENT,
                format!("{read} rows were read, but {copied} copied and {skipped} skipped."),
            )),
            false => Ok(()),
        }
    }
}

fn has_columns(table: &Result<Table<'_>>) -> bool {
    !table.as_ref().is_ok_and(|table| table.columns.is_empty())
}

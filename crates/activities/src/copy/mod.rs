//! Copy. Any source gives tables of Arrow batches, a projection maps and converts them, and any sink takes them.

mod naming;
mod to_files;
mod to_table;
mod translator;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pipeshed_connect::database::stream_query;
use pipeshed_connect::{Control, Error, Result};
use pipeshed_expr::{Value, object};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::json::Layout;
use pipeshed_formats::{Batch, Column, Notes, Projection, Stream, Table, Target};

use self::translator::Translator;
use crate::dataset::Format;
use crate::execute::Work;
use crate::source::Source;

/// A copy under way.
struct Transfer {
    source: Source,
    source_settings: Settings,
    translator: Translator,
    layout: Layout,
    control: Control,
    notes: Notes,
    /// Of a database source, whose bytes are those of its values.
    values_read: Arc<AtomicU64>,
}

/// What has landed. After a failure it counts only what stayed.
#[derive(Default)]
struct Written {
    files: Option<u64>,
    /// None if the bytes were not parsed.
    rows: Option<u64>,
    bytes: u64,
}

pub fn run(work: &mut Work<'_>) -> Result<()> {
    let start = work.control.clock.now();
    let (from, to) = (work.dataset("inputs.0")?, work.dataset("outputs.0")?);
    let mut written = Written { rows: Some(0), ..Written::default() };
    let mut transfer = None;
    let result = (|| {
        let mut translator =
            Translator::read(&work.settings.section("translator"), work.connections.environment.culture.clone())?;
        let (source, control, notes) = (Source::open(work, &from)?, work.control.clone(), work.notes.clone());
        let (format, source_settings) =
            (Format::of(&to, &work.settings.section("sink"), true)?, work.settings.section("source"));
        let has_parts = !matches!(&source, Source::Files(files) if files.selected.is_empty());
        let added = if has_parts { source.extra_columns(0, &source_settings)? } else { Vec::new() };
        let layout = translator.layout(
            &Vec::from_iter(added.into_iter().map(|(name, _)| name)),
            matches!(format, Some(Format::Json { .. })),
        )?;
        let transfer = transfer.insert(Transfer {
            source,
            source_settings,
            translator,
            layout,
            control,
            notes,
            values_read: Arc::default(),
        });

        if transfer.moves_files()? && !matches!(format, Some(Format::Binary)) {
            let code = "DeleteFilesAfterCompletionNotSupportedForNonDirectBinaryCopy";
            return Err(Error::new(code, "'deleteFilesAfterCompletion' needs Binary datasets on both sides."));
        }
        match format {
            Some(format) => to_files::copy(work, transfer, &to, &format, &mut written),
            None => to_table::copy(work, transfer, &to, &mut written),
        }
    })();

    let (files_read, bytes_read) = match transfer.as_ref().map(|transfer| (&transfer.source, &transfer.values_read)) {
        Some((Source::Files(files), _)) => {
            (Some(files.opened.load(Ordering::Relaxed)), files.bytes_read.load(Ordering::Relaxed))
        }
        Some((Source::Query(_), bytes)) => (None, bytes.load(Ordering::Relaxed)),
        None => (None, 0),
    };
    let elapsed = work.started.elapsed();
    let counters = [
        ("dataRead", Some(bytes_read)),
        ("dataWritten", Some(written.bytes)),
        ("filesRead", files_read),
        ("filesWritten", written.files),
        ("rowsRead", written.rows.map(|_| work.control.rows())),
        ("rowsCopied", written.rows),
        ("sourcePeakConnections", Some(1)),
        ("sinkPeakConnections", Some(1)),
        ("usedParallelCopies", Some(1)),
        ("usedDataIntegrationUnits", Some(0)),
        ("copyDuration", Some(elapsed.as_secs())),
    ];
    counters
        .into_iter()
        .filter_map(|(key, count)| Some((key, count?)))
        .for_each(|(key, count)| work.report(key, count));
    work.report("throughput", (bytes_read as f64 / 1.024 / elapsed.as_secs_f64().max(1e-6)).round() / 1000.0);
    let errors =
        result.as_ref().err().map(|error| object! { "Code" => 2200, "Message" => crate::execute::describe(error) });
    work.report("errors", Value::array(errors));
    let side = |dataset: &Resolved| object! { "type" => dataset.linked_service().map(|service| service.type_name().to_owned()) };
    let details = object! {
        "source" => side(&from),
        "sink" => side(&to),
        "status" => if result.is_ok() { "Succeeded" } else { "Failed" },
        "start" => pipeshed_expr::timestamp_text(start),
        "duration" => elapsed.as_secs(),
        "detailedDurations" => object! { "queuingDuration" => 0, "transferDuration" => elapsed.as_secs() },
    };
    work.report("executionDetails", Value::array([details]));
    result
}

impl Transfer {
    fn moves_files(&self) -> Result<bool> {
        let flag = self.source_settings.section("storeSettings").flag("deleteFilesAfterCompletion");
        Ok(flag.map_err(Error::setting)? == Some(true))
    }

    /// A file each, or one for a query.
    fn part_count(&self) -> usize {
        if let Source::Files(files) = &self.source { files.selected.len() } else { 1 }
    }

    /// The parts that have columns, each opened when it is reached.
    fn tables(&self, parts: std::ops::Range<usize>) -> impl Iterator<Item = Result<Table<'static>>> {
        let open = move |part: usize| match &self.source {
            Source::Files(files) => files.table(&files.selected[part], &self.layout),
            Source::Query(query) => {
                stream_query(query.database.clone(), query.text.clone(), query.name().into(), &self.control)
            }
        };
        parts
            .map(move |part| self.complete(part, open(part)?))
            .filter(|table| !table.as_ref().is_ok_and(|table| table.columns.is_empty()))
    }

    fn complete(&self, part: usize, table: Table<'static>) -> Result<Table<'static>> {
        table.with_columns(self.source.extra_columns(part, &self.source_settings)?)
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
}

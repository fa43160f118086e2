//! A copy into files. Each appears whole or not at all.

use std::io::{self, BufReader, Write};
use std::ops::Range;

use pipeshed_connect::store::{Store, StorePath, Upload};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::Resolved;
use pipeshed_formats::{Batch, Column, Compression, Splitter, Stream, Target, delimited, json, parquet};
use pipeshed_scalar::Type;

use super::{Transfer, Written, naming};
use crate::dataset::{self, FileLocation, Format};
use crate::execute::Work;
use crate::source::{Files, Source};

type Out<'a> = dyn Write + Send + 'a;

struct FileSink<'a> {
    transfer: &'a Transfer,
    store: &'a dyn Store,
    format: &'a Format,
    compression: Option<Compression>,
    written: &'a mut Written,
}

pub(super) fn copy(
    work: &mut Work<'_>,
    transfer: &Transfer,
    sink: &Resolved,
    format: &Format,
    written: &mut Written,
) -> Result<()> {
    let (store, location) = (work.connections.store(&dataset::linked_service(sink)?)?, FileLocation::of(sink)?);
    let compression = dataset::compression(sink)?;
    let outputs = naming::name_outputs(work, transfer, &location, format, compression)?;
    naming::check_sources_survive(transfer, &*store, &outputs)?;
    let shown = if let [(only, _)] = &outputs[..] { only.to_string() } else { format!("{}/", location.folder) };
    work.summary = Some(format!("{} → {shown}", transfer.source.summary()));

    let settings = work.settings.section("sink").section("formatSettings");
    let most_rows = settings.count("maxRowsPerFile").map_err(Error::setting)?.filter(|rows| *rows > 0);
    let is_one_for_one = outputs.iter().all(|(_, parts)| parts.len() == 1) && most_rows.is_none();
    let unparsed = passed_through(transfer, format)?.filter(|_| is_one_for_one);
    if unparsed.is_none() && matches!(format, Format::Binary) {
        return Err(Error::setting(
            "A Binary sink takes only Binary files, one for one: they cannot be merged, split or given one name.",
        ));
    }
    if unparsed.is_none() && settings.flag("quoteAllText") == Ok(Some(false)) {
        let message =
            "'quoteAllText' cannot be false, on Azure either. For text without quotes, make 'quoteChar' empty.";
        return Err(Error::new("DelimitedTextInvalidSettings", message));
    }
    (written.files, written.rows) = (Some(0), unparsed.is_none().then_some(0));
    let mut sink = FileSink { transfer, store: &*store, format, compression, written };
    outputs.into_iter().try_for_each(|(path, parts)| match unparsed {
        Some(files) => sink.copy_bytes(files, parts.start, &path),
        None => sink.copy_rows(parts, &path, most_rows),
    })
}

/// The source, if its bytes are what the sink wants.
fn passed_through<'a>(transfer: &'a Transfer, sink: &Format) -> Result<Option<&'a Files>> {
    let Source::Files(files) = &transfer.source else { return Ok(None) };
    let mut is_same = match (&files.format, sink) {
        (Format::Binary, Format::Binary) => return Ok(Some(files)),
        (Format::Delimited(read), Format::Delimited(written)) => {
            read == written && transfer.translator.mappings.is_empty()
        }
        _ => false,
    };
    for part in 0..files.selected.len() {
        is_same &= transfer.source.extra_columns(part, &transfer.source_settings)?.is_empty();
    }
    Ok(is_same.then_some(files))
}

impl FileSink<'_> {
    /// `fill` gives the number of rows.
    fn write(&mut self, path: &StorePath, fill: impl FnOnce(&mut Out<'_>) -> Result<u64>) -> Result<()> {
        let mut upload = Counted { upload: self.store.create(path)?, bytes: 0 };
        let rows = match self.compression {
            Some(compression) => compression.pack(&mut upload, fill),
            None => fill(&mut upload),
        }?;
        self.transfer.control.check()?;
        upload.upload.commit()?;
        let written = &mut *self.written;
        (written.files, written.rows) =
            (written.files.map(|files| files + 1), written.rows.map(|earlier| earlier + rows));
        written.bytes += upload.bytes;
        Ok(())
    }

    fn copy_bytes(&mut self, files: &Files, part: usize, path: &StorePath) -> Result<()> {
        let file = &files.selected[part];
        let before = if self.transfer.moves_files()? { files.store.find(&file.path)? } else { None };
        let opened = files.open(file)?;
        let mut reader =
            BufReader::with_capacity(opened.source.size().clamp(8 << 10, 1 << 20) as usize, opened.content());
        self.write(path, |out| {
            io::copy(&mut reader, out).map(|_| 0).map_err(|error| Error::from(error).at(opened.source.name()))
        })?;
        // Only now is the copy durable. A file that is still being written has rows that the copy lacks.
        match (before, || files.store.find(&file.path)) {
            (Some(before), now) if now()?.is_none_or(|now| now == before) => files.store.delete(&before).map(drop),
            (Some(_), _) => {
                let message =
                    format!("{} changed while it was copied, so it was not deleted.", files.store.describe(&file.path));
                Err(Error::new("SourceFileChanged", message))
            }
            (None, _) => Ok(()),
        }
    }

    /// The first part fixes the columns, and each later one is matched to them by its own names.
    fn copy_rows(&mut self, parts: Range<usize>, path: &StorePath, most_rows: Option<u64>) -> Result<()> {
        let (transfer, format) = (self.transfer, self.format);
        let mut tables = transfer.tables(parts);
        let (first_name, columns, first) = match tables.next().transpose()? {
            Some(table) => {
                let (name, is_text) = (table.name.clone(), matches!(format, Format::Delimited(_)));
                let (columns, batches) =
                    transfer.project(table, if is_text { Target::NewText } else { Target::New })?;
                (name, columns, Some(Ok(batches)))
            }
            None => {
                let sinks = transfer.translator.mappings.iter().map(|mapping| &mapping.sink);
                let columns = sinks
                    .filter_map(|sink| Some(Column::new(sink.name.as_deref()?, sink.kind.unwrap_or(Type::String))));
                ("".into(), columns.collect(), None)
            }
        };
        let later =
            tables.map(|table| Ok(transfer.project(table?, Target::All { name: &first_name, columns: &columns })?.1));
        let batches = Stream::concat(first.into_iter().chain(later));
        let encode = |batches: Stream<'_, Batch>, out: &mut Out<'_>| match format {
            Format::Delimited(dialect) => delimited::write(&columns, batches, dialect, out),
            Format::Json { encoding, as_array } => json::write(&columns, batches, *as_array, *encoding, out),
            Format::Parquet(codec) => parquet::write(&columns, batches, *codec, &transfer.notes, out),
            Format::Binary => unreachable!("binary files are not parsed"),
        };
        let Some(most_rows) = most_rows else { return self.write(path, |out| encode(batches, out)) };
        let (mut splitter, mut number) = (Splitter::new(batches), 0);
        while splitter.has_rows()? || number == 0 {
            self.write(&naming::numbered(path, number, self.compression), |out| {
                encode(splitter.take(most_rows as usize), out)
            })?;
            number += 1;
        }
        Ok(())
    }
}

struct Counted {
    upload: Box<dyn Upload>,
    bytes: u64,
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.upload.write(bytes).inspect(|count| self.bytes += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.upload.flush()
    }
}

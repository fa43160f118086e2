//! A copy into files. Each appears whole or not at all.

use std::collections::HashSet;
use std::io::{self, BufReader, Write};
use std::ops::Range;

use pipeshed_connect::store::{StorePath, Upload};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::{Column, SourceReader, Stream, Target, delimited, parquet};
use pipeshed_scalar::Type;
use uuid::Uuid;

use super::{Transfer, Written};
use crate::dataset::{self, FileLocation, Format};
use crate::execute::Work;
use crate::source::{SelectedFile, Source};

pub(super) fn copy(
    work: &mut Work<'_>,
    transfer: &Transfer,
    sink: &Resolved,
    format: &Format,
    written: &mut Written,
) -> Result<()> {
    let (store, location) = (work.connections.store(&dataset::linked_service(sink)?)?, FileLocation::of(sink)?);
    let outputs = name_outputs(work, transfer, &location, format)?;
    let shown = if let [(only, _)] = &outputs[..] { only.name().to_owned() } else { format!("{}/", location.folder) };
    work.summary = Some(format!("{} → {shown}", transfer.source.summary()));
    let is_unparsed = outputs.iter().all(|(_, parts)| parts.len() == 1) && passes_through(transfer, format);
    if !is_unparsed && matches!(format, Format::Binary) {
        return Err(Error::setting(
            "A Binary sink takes only Binary files, one for one: they cannot be merged or given one name.",
        ));
    }
    if !is_unparsed && work.settings.section("sink").section("formatSettings").flag("quoteAllText") == Ok(Some(false)) {
        let message =
            "'quoteAllText' cannot be false, on Azure either. For text without quotes, make 'quoteChar' empty.";
        return Err(Error::new("DelimitedTextInvalidSettings", message));
    }
    (written.files, written.rows) = (Some(0), (!is_unparsed).then_some(0));
    for (path, parts) in outputs {
        let mut upload = Counted { upload: store.create(&path)?, bytes: 0 };
        let rows = match &transfer.source {
            Source::Files(files) if is_unparsed => {
                let reader = SourceReader { source: files.bytes(&files.selected[parts.start])?, offset: 0 };
                io::copy(&mut BufReader::with_capacity(1 << 20, reader), &mut upload).map(|_| 0)?
            }
            _ => write_rows(transfer, parts, format, &mut upload)?,
        };
        work.control.check()?;
        upload.upload.commit()?;
        written.bytes += upload.bytes;
        written.files = written.files.map(|files| files + 1);
        written.rows = written.rows.map(|earlier| earlier + rows);
    }
    Ok(())
}

fn passes_through(transfer: &Transfer, sink: &Format) -> bool {
    match (&transfer.source, sink) {
        (Source::Files(files), Format::Binary) => matches!(files.format, Format::Binary),
        (Source::Files(files), Format::Delimited(written)) => {
            matches!(&files.format, Format::Delimited(read) if read == written)
                && transfer.translator.mappings.is_empty()
        }
        _ => false,
    }
}

/// The first part fixes the columns, and each later one is matched to them by its own names.
fn write_rows(transfer: &Transfer, parts: Range<usize>, format: &Format, out: &mut Counted) -> Result<u64> {
    let mut tables = transfer.tables(parts);
    let (first_name, columns, first) = match tables.next().transpose()? {
        Some(table) => {
            let (name, is_text) = (table.name.clone(), matches!(format, Format::Delimited(_)));
            let (columns, batches) = transfer.project(table, if is_text { Target::NewText } else { Target::New })?;
            (name, columns, Some(Ok(batches)))
        }
        None => {
            let named = transfer
                .translator
                .mappings
                .iter()
                .filter_map(|mapping| Some((mapping.sink.name.as_deref()?, mapping.sink.kind)));
            ("".into(), named.map(|(name, kind)| Column::new(name, kind.unwrap_or(Type::String))).collect(), None)
        }
    };
    let later =
        tables.map(|table| Ok(transfer.project(table?, Target::All { name: &first_name, columns: &columns })?.1));
    let batches = Stream::concat(first.into_iter().chain(later));
    match format {
        Format::Delimited(dialect) => delimited::write(&columns, batches, dialect, out),
        Format::Parquet(codec) => parquet::write(&columns, batches, *codec, &transfer.notes, out),
        Format::Binary => unreachable!("binary files are not parsed"),
    }
}

/// Each file to write, with the source's parts that go into it.
fn name_outputs(
    work: &Work<'_>,
    transfer: &Transfer,
    location: &FileLocation,
    format: &Format,
) -> Result<Vec<(StorePath, Range<usize>)>> {
    let settings = work.settings.section("sink");
    let (store_settings, extension) = (settings.section("storeSettings"), extension(&settings, format));
    let behaviours = ["PreserveHierarchy", "FlattenHierarchy", "MergeFiles"];
    if store_settings.text("copyBehavior").is_some()
        && !behaviours.iter().any(|each| store_settings.is("copyBehavior", each))
    {
        return Err(Error::setting(format!("'copyBehavior' must be one of {}.", behaviours.join(", "))));
    }
    if location.folder.parts().iter().chain(&location.file_name).any(|part| part.contains('*')) {
        return Err(Error::new("WildcardPathSinkNotSupported", "A sink's path may not hold a wildcard."));
    }
    let generated = || format!("data_{}_{}{extension}", work.job.activity_run_id, Uuid::new_v4());
    let all_in = |name: &str| Ok(vec![(location.folder.join(name)?, 0..transfer.part_count())]);
    let files = match (&transfer.source, &location.file_name) {
        (Source::Files(files), _) if files.selected.is_empty() => return Ok(Vec::new()),
        (_, Some(name)) => return all_in(name),
        (Source::Query(query), None) => {
            return all_in(
                &query.table.as_ref().map_or_else(generated, |table| table.replace(['/', '\\'], "_") + &extension),
            );
        }
        _ if store_settings.is("copyBehavior", "MergeFiles") => return all_in(&generated()),
        (Source::Files(files), None) => files,
    };
    let keeps_name = std::mem::discriminant(&files.format) == std::mem::discriminant(format);
    let mut taken = HashSet::new();
    let output = |(index, file): (usize, &SelectedFile)| {
        let mut relative = if store_settings.is("copyBehavior", "FlattenHierarchy") {
            vec![generated()]
        } else {
            file.relative.clone()
        };
        if let Some(name) = relative.last_mut().filter(|name| !keeps_name && !name.ends_with(&extension)) {
            *name = format!("{}{extension}", name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem));
        }
        let path = location.folder.with(relative);
        match taken.insert(path.to_string()) {
            true => Ok((path, index..index + 1)),
            false => Err(Error::setting(format!("Two source files would both be written to {path}."))),
        }
    };
    files.selected.iter().enumerate().map(output).collect()
}

fn extension(sink: &Settings, format: &Format) -> String {
    match format {
        Format::Binary => String::new(),
        Format::Parquet(_) => ".parquet".into(),
        Format::Delimited(_) => {
            sink.section("formatSettings").text("fileExtension").unwrap_or(".txt".into()).replace(['/', '\\'], "_")
        }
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

//! Which files a copy writes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pipeshed_connect::store::{Store, StorePath};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::Settings;
use pipeshed_formats::Compression;
use uuid::Uuid;

use super::Transfer;
use crate::dataset::{FileLocation, Format};
use crate::execute::Work;
use crate::source::{SelectedFile, Source};

/// Each file to write, with the source's parts that go into it.
pub(super) fn name_outputs(
    work: &Work<'_>,
    transfer: &Transfer,
    location: &FileLocation,
    format: &Format,
    compression: Option<Compression>,
) -> Result<Vec<(StorePath, Range<usize>)>> {
    let settings = work.settings.section("sink");
    let suffix = compression.map_or("", Compression::suffix);
    let (store_settings, extension) =
        (settings.section("storeSettings"), extension(&settings, format).trim_end_matches(suffix).to_owned() + suffix);
    let format_settings = settings.section("formatSettings");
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
        (_, Some(_)) if format_settings.text("maxRowsPerFile").is_some() => {
            return Err(Error::setting("With 'maxRowsPerFile', the sink must be a folder and have no 'fileName'."));
        }
        (_, Some(name)) => return all_in(name),
        (Source::Query(_), None)
            if let (Some(prefix), Some(_)) =
                (format_settings.text("fileNamePrefix"), format_settings.text("maxRowsPerFile")) =>
        {
            return all_in(&(prefix + &extension));
        }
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
        if let Some(name) = relative.last_mut().filter(|_| !store_settings.is("copyBehavior", "FlattenHierarchy")) {
            let unpacked = files.compression.and_then(|packed| name.strip_suffix(packed.suffix())).unwrap_or(name);
            *name = match keeps_name {
                true => format!("{unpacked}{suffix}"),
                false => format!("{}{extension}", unpacked.rsplit_once('.').map_or(unpacked, |(stem, _)| stem)),
            };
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
        Format::Json { .. } => ".json".into(),
        Format::Parquet(_) => ".parquet".into(),
        Format::Delimited(_) => {
            sink.section("formatSettings").text("fileExtension").unwrap_or(".txt".into()).replace(['/', '\\'], "_")
        }
    }
}

/// The name of one of the files that `maxRowsPerFile` makes of `whole`.
pub(super) fn numbered(whole: &StorePath, number: usize, compression: Option<Compression>) -> StorePath {
    let unpacked = whole.name().trim_end_matches(compression.map_or("", Compression::suffix));
    let (stem, extension) = whole.name().split_at(unpacked.rfind('.').unwrap_or(unpacked.len()));
    whole.parent().with([format!("{stem}_{number:05}{extension}")])
}

/// Refuses a copy that would destroy one of its own sources: by writing over one that it has yet to read,
/// or by moving a file onto itself.
pub(super) fn check_sources_survive(
    transfer: &Transfer,
    sink: &dyn Store,
    outputs: &[(StorePath, Range<usize>)],
) -> Result<()> {
    let Source::Files(files) = &transfer.source else { return Ok(()) };
    let moves = transfer.moves_files()?;
    if outputs.len() < 2 && !moves {
        return Ok(());
    }
    let sources = files.selected.iter().enumerate().map(|(part, file)| Ok((files.store.identity(&file.path)?, part)));
    let sources = sources.collect::<Result<HashMap<_, _>>>()?;
    for (path, parts) in outputs {
        if sources.get(&sink.identity(path)?).is_some_and(|part| *part >= parts.end || (moves && parts.contains(part)))
        {
            return Err(Error::setting(format!(
                "The copy would destroy {}, which is one of its sources.",
                sink.describe(path)
            )));
        }
    }
    Ok(())
}

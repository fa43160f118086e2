//! Where a Copy or a Lookup reads from.

mod fetch;
mod files;
mod meter;
mod paging;
mod query;
mod selection;
mod wildcard;

use pipeshed_connect::{Error, Family, Result};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::Extra;

pub use files::{File, Files};
pub use query::{Query, only_reads};
pub use selection::{SelectedFile, Selector};

use crate::dataset::{self, FileDataset};
use crate::execute::Work;
use crate::support::dataset_family;

pub enum Source {
    Files(Box<Files>),
    Query(Box<Query>),
}

impl Source {
    /// `files` is None for a table.
    pub fn open(work: &Work<'_>, dataset: &Resolved, files: Option<FileDataset>) -> Result<Source> {
        let is_http = Family::of(dataset::linked_service(dataset)?.type_name()) == Some(Family::Http)
            || dataset.type_properties().section("location").is("type", "HttpServerLocation");
        let files = match (files, dataset_family(dataset.type_name())) {
            (None, Some(Family::Http)) => return Ok(Source::Files(fetch::pages(work, dataset)?.into())),
            (None, Some(Family::Tables)) => return Ok(Source::Files(fetch::entities(work, dataset)?.into())),
            (None, _) => return Ok(Source::Query(Query::open(work, dataset)?.into())),
            (Some(files), _) if is_http => return Ok(Source::Files(fetch::download(work, dataset, files)?.into())),
            (Some(files), _) => files,
        };
        let store = work.connections.store(&dataset::linked_service(dataset)?, work.control)?;
        let selected = Selector::new(&*store, &files)?.for_reading()?;
        Ok(Source::Files(Files::new(work, store, files, selected).into()))
    }

    /// The columns that a part gets on top of its own: its partitions, then `additionalColumns`.
    /// `member` is a path in the part, if that is an archive.
    pub fn extra_columns(
        &self,
        part: usize,
        member: Option<&[String]>,
        settings: &Settings,
    ) -> Result<Vec<(String, Extra)>> {
        let file = if let Source::Files(files) = self { Some(&files.selected[part]) } else { None };
        let partitions = file
            .iter()
            .flat_map(|file| &file.partitions)
            .map(|(name, value)| Ok((name.clone(), Extra::Text(value.clone()))));
        let additional = |column: &Settings| {
            let name =
                column.text("name").ok_or_else(|| Error::setting("Each of 'additionalColumns' needs a 'name'."))?;
            let extra = match (column.raw_text("value"), file) {
                (Some(value), Some(file)) if value == "$$FILEPATH" => Extra::Text(Some(
                    [std::slice::from_ref(&file.in_dataset), member.unwrap_or_default()].concat().join("/"),
                )),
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
            Source::Query(query) => query.name(),
            Source::Files(files) => match &files.selected[..] {
                [only] => only.path.name().to_owned(),
                [] => format!("0 files in {}", files.store.describe(&files.dataset.location.folder)),
                all => format!("{} files", all.len()),
            },
        }
    }
}

//! Delete.

use std::io::Write;
use std::sync::Arc;

use pipeshed_connect::store::{Entry, Scope, Store, StorePath, WriteOptions};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::Resolved;
use pipeshed_formats::delimited::quoted;

use crate::dataset::{self, FileDataset, FileLocation};
use crate::execute::Work;
use crate::parallel;
use crate::source::Selector;

const FILES_AT_ONCE: u64 = 16;

pub fn run(work: &mut Work<'_>) -> Result<()> {
    let dataset = work.dataset("typeProperties.dataset")?;
    let files = FileDataset::of(&dataset, &work.settings, false)?;
    let files = files.ok_or_else(|| Error::setting("Delete needs a dataset of files."))?;
    let (settings, FileLocation { folder, file_name, .. }) = (&files.store_settings, &files.location);
    let store = work.connections.store(&dataset::linked_service(&dataset)?, work.control)?;
    // Older pipelines have `recursive` beside the dataset.
    let flags = [settings.flag("recursive"), work.settings.flag("recursive"), work.settings.flag("enableLogging")];
    let [inner, outer, logs] = flags.map(|flag| flag.map_err(Error::setting));
    let is_recursive = inner?.or(outer?).unwrap_or(false);
    let log = if logs? == Some(true) { Some(log_location(work)?) } else { None };
    let asked = work.settings.count("maxConcurrentConnections").map_err(Error::setting)?;
    let width = if store.is_remote() { asked.unwrap_or(FILES_AT_ONCE).clamp(1, 4 * FILES_AT_ONCE) as usize } else { 1 };
    let selector = Selector::new(&*store, &files)?;
    work.summary =
        Some(format!("{folder}/{}", settings.text("wildcardFileName").or(file_name.clone()).unwrap_or_default()));

    let mut doomed = Vec::new();
    let scope = Scope { is_recursive, stops_at_links: true, ..Scope::default() };
    for (path, listed) in selector.select(scope)?.files {
        doomed.extend(if listed.is_some() { listed } else { store.find(&path)?.filter(|entry| !entry.is_folder) });
    }
    let delete = |entry: &Entry| work.control.check_before_commit().and_then(|()| store.delete(entry));
    let mut results = parallel::map(doomed.len(), width, |_| 0, |index| delete(&doomed[index]));
    if is_recursive && file_name.is_none() && !selector.has_filter() && results.iter().all(Result::is_ok) {
        let folders = store.find(folder)?.into_iter().chain(store.search(folder, scope)?.unwrap_or_default());
        let folders = Vec::from_iter(Vec::from_iter(folders.filter(|entry| entry.is_folder)).into_iter().rev());
        results.extend(parallel::map(folders.len(), 1, |_| 0, |index| delete(&folders[index])));
        doomed.extend(folders);
    }
    let done = Vec::from_iter(doomed.iter().zip(results).filter(|(_, result)| !matches!(result, Ok(false))));

    work.report("datasetName", dataset.name());
    work.report("type", dataset.linked_service().map(|service| service.type_name().to_owned()));
    work.report("recursive", is_recursive);
    work.report("isWildcardUsed", settings.text("wildcardFileName").is_some());
    work.report("maxConcurrentConnections", width);
    work.report("filesDeleted", done.iter().filter(|(entry, result)| !entry.is_folder && result.is_ok()).count());
    if let Some((store, path)) = log {
        write_log(&*store, &path, &done)?;
        work.report("logPath", path.to_string());
    }
    done.into_iter().try_for_each(|(_, result)| result.map(drop))
}

/// Found before anything is deleted, so that a wrong setting cannot leave deletions without their log.
fn log_location(work: &Work<'_>) -> Result<(Arc<dyn Store>, StorePath)> {
    let service = Resolved::in_slot(&work.job.references, "typeProperties.logStorageSettings.linkedServiceName");
    let service =
        service.ok_or_else(|| Error::setting("'enableLogging' needs 'logStorageSettings' with a linked service."))?;
    let folder =
        StorePath::default().join(&work.settings.section("logStorageSettings").text("path").unwrap_or_default())?;
    Ok((
        work.connections.store(&service, work.control)?,
        folder.with([work.job.activity_run_id.to_string(), "delete-log.csv".to_owned()]),
    ))
}

fn write_log(store: &dyn Store, path: &StorePath, done: &[(&Entry, Result<bool>)]) -> Result<()> {
    let mut upload = store.create(path, &WriteOptions::default())?;
    upload.write_all(b"Name,Category,Status,Error\r\n")?;
    for (entry, result) in done {
        let (status, error) = result.as_ref().map_or_else(|error| ("Failed", &*error.message), |_| ("Deleted", ""));
        let [name, error] = [&entry.path.to_string(), error].map(quoted);
        write!(upload, "{name},{},{status},{error}\r\n", if entry.is_folder { "Folder" } else { "File" })?;
    }
    upload.commit()
}

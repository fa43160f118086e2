//! Delete.

use std::io::Write;
use std::sync::Arc;

use pipeshed_connect::store::{Entry, Store, StorePath};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::Resolved;

use crate::dataset::{self, FileLocation};
use crate::execute::Work;
use crate::source::Selector;

pub fn run(work: &mut Work<'_>) -> Result<()> {
    let (dataset, settings) = (work.dataset("typeProperties.dataset")?, work.settings.section("storeSettings"));
    let store = work.connections.store(&dataset::linked_service(&dataset)?)?;
    // Older pipelines have `recursive` beside the dataset.
    let flags = [settings.flag("recursive"), work.settings.flag("recursive"), work.settings.flag("enableLogging")];
    let [inner, outer, logs] = flags.map(|flag| flag.map_err(Error::setting));
    let is_recursive = inner?.or(outer?).unwrap_or(false);
    let log = if logs? == Some(true) { Some(log_location(work)?) } else { None };
    let selector = Selector::new(&*store, FileLocation::of(&dataset)?, settings.clone())?;
    let FileLocation { folder, file_name, .. } = &selector.location;
    work.summary =
        Some(format!("{folder}/{}", settings.text("wildcardFileName").or(file_name.clone()).unwrap_or_default()));

    let mut doomed = Vec::new();
    for path in selector.select(is_recursive)?.files {
        doomed.extend(store.find(&path)?.filter(|entry| !entry.is_folder));
    }
    if is_recursive && file_name.is_none() && !selector.has_filter() {
        let folders = store.find(folder)?.into_iter().chain(store.list(folder, true)?.unwrap_or_default());
        doomed.extend(Vec::from_iter(folders.filter(|entry| entry.is_folder)).into_iter().rev());
    }
    let mut deleted = Vec::new();
    let result = doomed.iter().try_for_each(|entry| {
        let was_there = work.control.check().and_then(|()| store.delete(entry));
        was_there.map(|was_there| deleted.extend(was_there.then_some(entry))).map_err(|error| (entry, error))
    });

    work.report("datasetName", dataset.name());
    work.report("type", dataset.linked_service().map(|service| service.type_name().to_owned()));
    work.report("recursive", is_recursive);
    work.report("isWildcardUsed", settings.text("wildcardFileName").is_some());
    work.report("maxConcurrentConnections", 1);
    work.report("filesDeleted", deleted.iter().filter(|entry| !entry.is_folder).count());
    if let Some((store, path)) = log {
        write_log(&*store, &path, &deleted, result.as_ref().err())?;
        work.report("logPath", path.to_string());
    }
    result.map_err(|(_, error)| error)
}

/// Found before anything is deleted, so that a wrong setting cannot leave deletions without their log.
fn log_location(work: &Work<'_>) -> Result<(Arc<dyn Store>, StorePath)> {
    let service = Resolved::in_slot(&work.job.references, "typeProperties.logStorageSettings.linkedServiceName");
    let service =
        service.ok_or_else(|| Error::setting("'enableLogging' needs 'logStorageSettings' with a linked service."))?;
    let folder =
        StorePath::default().join(&work.settings.section("logStorageSettings").text("path").unwrap_or_default())?;
    Ok((
        work.connections.store(&service)?,
        folder.with([work.job.activity_run_id.to_string(), "delete-log.csv".to_owned()]),
    ))
}

fn write_log(store: &dyn Store, path: &StorePath, deleted: &[&Entry], failed: Option<&(&Entry, Error)>) -> Result<()> {
    let mut upload = store.create(path)?;
    upload.write_all(b"Name,Category,Status,Error\r\n")?;
    let rows = deleted
        .iter()
        .map(|entry| (*entry, "Deleted", ""))
        .chain(failed.map(|(entry, error)| (*entry, "Failed", &*error.message)));
    for (entry, status, error) in rows {
        let [name, error] = [&entry.path.to_string(), error].map(|text| text.replace('"', "\"\""));
        write!(upload, "\"{name}\",{},{status},\"{error}\"\r\n", if entry.is_folder { "Folder" } else { "File" })?;
    }
    upload.commit()
}

//! Which files a dataset and its store settings mean.

use pipeshed_connect::store::{Store, StorePath};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::Settings;

use super::wildcard::Wildcard;
use crate::FileLocation;

pub struct SelectedFile {
    pub path: StorePath,
    /// The part of the path that a copy keeps below its sink's folder.
    pub relative: Vec<String>,
}

pub fn select(store: &dyn Store, location: &FileLocation, settings: &Settings) -> Result<Vec<SelectedFile>> {
    let (folder_pattern, name_pattern) = (settings.text("wildcardFolderPath"), settings.text("wildcardFileName"));
    if let (None, None, Some(name)) = (&folder_pattern, &name_pattern, &location.file_name) {
        let path = location.folder.join(name)?;
        return Ok(vec![SelectedFile { relative: vec![path.name().to_owned()], path }]);
    }
    let is_recursive = settings.flag("recursive").map_err(Error::setting)?.unwrap_or(true);
    let (base, folders) = match &folder_pattern {
        None => (location.folder.clone(), Vec::new()),
        Some(pattern) => {
            let parts =
                Vec::from_iter(StorePath::default().join(pattern)?.parts().iter().map(|part| Wildcard::new(part)));
            let literal = Vec::from_iter(parts.iter().map_while(Wildcard::as_literal));
            (location.container.join(&literal.join("/"))?, parts.into_iter().skip(literal.len()).collect())
        }
    };
    let name = name_pattern.as_deref().map(Wildcard::new);
    let Some(files) = store.list(&base, is_recursive || !folders.is_empty())? else {
        return match folder_pattern.or(name_pattern) {
            Some(_) => Ok(Vec::new()),
            None => {
                Err(Error::new("UserErrorSourceBlobNotExist", format!("There is no folder {}.", store.describe(&base))))
            }
        };
    };
    let selected =
        files.into_iter().map(|path| SelectedFile { relative: path.parts()[base.parts().len()..].to_vec(), path });
    let is_wanted = |file: &SelectedFile| {
        let depth = file.relative.len() - 1;
        let name_matches = match (&name, &location.file_name) {
            (Some(pattern), _) => pattern.matches(file.path.name()),
            (None, literal) => literal.as_ref().is_none_or(|literal| literal == file.path.name()),
        };
        name_matches
            && (depth == folders.len() || (is_recursive && depth > folders.len()))
            && folders.iter().zip(&file.relative).all(|(pattern, folder)| pattern.matches(folder))
    };
    Ok(selected.filter(is_wanted).collect())
}

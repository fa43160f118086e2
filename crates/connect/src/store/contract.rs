//! What every store must do. A store's test calls [`check`] on an empty one.

use std::io::{Read, Write};

use pipeshed_formats::SourceReader;

use super::{FolderStore, Store, StorePath};

fn path(text: &str) -> StorePath {
    StorePath::default().join(text).unwrap()
}

fn put(store: &dyn Store, name: &str, content: &[u8]) {
    let mut upload = store.create(&path(name)).unwrap();
    upload.write_all(content).unwrap();
    upload.commit().unwrap();
}

fn get(store: &dyn Store, name: &str, offset: u64) -> Vec<u8> {
    let mut content = Vec::new();
    SourceReader { source: store.open(&path(name)).unwrap(), offset }.read_to_end(&mut content).unwrap();
    content
}

fn names(store: &dyn Store, folder: &str, recursive: bool) -> Option<Vec<String>> {
    store
        .list(&path(folder), recursive)
        .unwrap()
        .map(|entries| entries.iter().filter(|each| !each.is_folder).map(|file| file.path.to_string()).collect())
}

fn check(store: &dyn Store) {
    assert_eq!(names(store, "box", true), None);
    assert!(store.open(&path("box/nope.csv")).err().unwrap().message.contains("nope.csv"));

    let large = Vec::from_iter((0..20_000_000_u32).map(|number| number as u8));
    for (name, content) in [("box/b [1]#%é.csv", &b"old"[..]), ("box/a/deep/large", &large), ("box/empty", b"")] {
        put(store, name, content);
        assert!(get(store, name, 0) == content);
    }
    assert_eq!(get(store, "box/a/deep/large", 19_999_998), large[19_999_998..]);
    assert_eq!(names(store, "box", false).unwrap(), ["box/b [1]#%é.csv", "box/empty"]);
    let all = names(store, "box", true);
    assert_eq!(all.as_ref().unwrap(), &["box/a/deep/large", "box/b [1]#%é.csv", "box/empty"]);

    for name in ["box/b [1]#%é.csv", "box/new"] {
        let mut upload = store.create(&path(name)).unwrap();
        upload.write_all(&large).unwrap();
        assert_eq!(names(store, "box", true), all, "a file shows before its commit");
    }
    assert_eq!((get(store, "box/b [1]#%é.csv", 0), names(store, "box", true)), (b"old".to_vec(), all));
    put(store, "box/b [1]#%é.csv", b"new");
    assert_eq!(get(store, "box/b [1]#%é.csv", 0), b"new");

    let [file, folder] = ["box/a/deep/large", "box/a/deep"].map(|name| store.find(&path(name)).unwrap().unwrap());
    assert_eq!((file.is_folder, file.size, file.modified.is_some(), folder.is_folder), (false, 20_000_000, true, true));
    assert!(store.list(&path("box"), false).unwrap().unwrap()[0].is_folder);
    assert_ne!(store.identity(&file.path).unwrap(), store.identity(&path("box/a/deep/other")).unwrap());
    assert!(store.delete(&folder).is_err(), "a folder goes with files in it");
    assert_eq!([&file, &file, &folder].map(|entry| store.delete(entry).unwrap()), [true, false, true]);
    assert_eq!((store.find(&folder.path).unwrap(), store.find(&path("box/empty/below")).unwrap()), (None, None));
}

#[test]
fn a_folder_is_a_store_and_leaves_no_staging_files() {
    let root = tempfile::tempdir().unwrap();
    check(&FolderStore::new(root.path().join("new"), None));
    assert_eq!(std::fs::read_dir(root.path().join("new/box")).unwrap().count(), 3);
}

#[test]
fn no_path_leads_out_of_a_store() {
    assert_eq!(path("/a//.\\b/").to_string(), "a/b");
    ["..", "a/../../b", "a\\..\\b"].iter().for_each(|text| assert!(StorePath::default().join(text).is_err()));
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_a_folder() {
    let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(outside.path().join("private"), "x").unwrap();
    std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
    let store = FolderStore::new(root.path().to_owned(), None);
    assert!(store.open(&path("link/private")).is_err() && store.create(&path("link/new/file")).is_err());
    assert!(store.list(&path(""), true).is_err() && !outside.path().join("new").exists());
}

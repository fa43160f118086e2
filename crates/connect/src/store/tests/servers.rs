//! The contract on real servers. `.ci/services` starts them and runs these tests, which fail without them.

use std::io::Write;
use std::sync::atomic::Ordering;

use base64::Engine;
use pipeshed_expr::{Value, object};

use super::unsteady::{Mishap, Relay};
use super::{assert_fails, contract, get, large, path, put, remote};
use crate::store::{Store, StorePath, WriteOptions};

fn given(name: &str) -> String {
    std::env::var(format!("PIPESHED_TEST_{name}")).expect("this test runs under .ci/services")
}

fn unique() -> String {
    format!("t{:016x}", fastrand::u64(..))
}

fn with(base: Value, changes: Value) -> Value {
    Value::object([base, changes].iter().flat_map(|each| each.as_object().unwrap().clone()))
}

fn port_of(url: &str) -> u16 {
    url::Url::parse(url).unwrap().port().unwrap()
}

fn blobs(endpoint: &str) -> Value {
    let (account, key) = (given("BLOB_ACCOUNT"), given("BLOB_KEY"));
    object! {
        "type" => "AzureBlobStorage",
        "connectionString" => format!("AccountName={account};AccountKey={key};BlobEndpoint={endpoint};"),
    }
}

fn buckets(endpoint: &str) -> Value {
    object! {
        "type" => "AmazonS3Compatible",
        "serviceUrl" => endpoint,
        "accessKeyId" => given("S3_KEY_ID"),
        "secretAccessKey" => given("S3_SECRET"),
    }
}

fn sftp() -> Value {
    object! {
        "type" => "Sftp",
        "host" => "127.0.0.1",
        "port" => given("SFTP_PORT"),
        "userName" => given("SFTP_USER"),
        "privateKeyPath" => given("SFTP_KEY"),
        "passPhrase" => given("SFTP_PASSPHRASE"),
        "hostKeyFingerprint" => given("SFTP_FINGERPRINT"),
    }
}

fn check(properties: &Value, root: &StorePath) {
    let store = remote(properties).unwrap();
    contract::check(&*store, root);
    contract::check_a_file_that_is_replaced_while_it_is_read(&*store, &root.with(["replaced"]));
}

/// Each step has a client of its own, so that its first connections are the ones that break.
fn outlasts(relay: &Relay, properties: &Value, file: &StorePath, mishaps: &[Mishap]) {
    let store = || (relay.plan(mishaps), remote(properties).unwrap()).1;
    put(&*store(), file, &large());
    assert!(get(&*store(), file).unwrap() == large());
    assert!(relay.mishaps.load(Ordering::Relaxed) >= 2 * mishaps.len());
    relay.plan(&[Mishap::CutAfter(1); 50]);
    assert_fails(remote(properties).unwrap().find(file), &[file.name()]);
}

const HTTP_MISHAPS: [Mishap; 3] = [Mishap::Busy, Mishap::CutAfter(100), Mishap::CutAfter(3_000_000)];

#[test]
#[ignore = "needs .ci/services"]
fn blob_storage_is_a_store_with_a_key_or_a_signature() {
    check(&blobs(&given("BLOB_ENDPOINT")), &path(&unique()));
    let signed = object! { "type" => "AzureStorage", "sasUri" => format!("{}/other?{}", given("BLOB_ENDPOINT"), given("BLOB_SAS")) };
    check(&signed, &path(&unique()).with(["inner"]));
}

#[test]
#[ignore = "needs .ci/services"]
fn a_lake_has_directories_of_its_own() {
    let lake = object! { "type" => "AzureBlobFS", "url" => given("BLOB_ENDPOINT"), "accountKey" => given("BLOB_KEY") };
    let (store, root) = (remote(&lake).unwrap(), path(&unique()));
    let marked = WriteOptions { metadata: vec![("hdi_isfolder".into(), "true".into())], ..Default::default() };
    let [empty, full] = ["empty", "full"].map(|name| root.with([name]));
    [&empty, &full].iter().for_each(|directory| store.create(directory, &marked).unwrap().commit().unwrap());
    put(&*store, &full.with(["a.csv"]), b"1");
    let listed =
        |recursive| Vec::from_iter(store.list(&root, recursive).unwrap().unwrap().iter().map(|each| each.is_folder));
    assert_eq!((listed(false), listed(true)), (vec![true, true], vec![true, true, false]));
    assert_eq!(store.list(&empty, true).unwrap(), Some(vec![]));
    assert!(store.list(&path(""), false).unwrap().unwrap().iter().any(|container| container.path == root));
    let [empty, full] = [empty, full].map(|directory| store.find(&directory).unwrap().unwrap());
    assert!(empty.is_folder && empty.modified.is_some() && store.open(&empty.path).is_err());
    assert_fails(store.delete(&full), &["not empty"]);
    assert_eq!((store.delete(&empty).unwrap(), store.find(&empty.path).unwrap()), (true, None));

    let stale = store.find(&full.path.with(["a.csv"])).unwrap().unwrap();
    put(&*store, &stale.path, b"2");
    assert_fails(store.delete(&stale), &["not deleted"]);
}

#[test]
#[ignore = "needs .ci/services"]
fn s3_is_a_store() {
    let root = path(&given("S3_BUCKET")).with([unique()]);
    check(&buckets(&given("S3_ENDPOINT")), &root);
    let google = with(buckets(&given("S3_ENDPOINT")), object! { "type" => "GoogleCloudStorage" });
    assert_eq!(get(&*remote(&google).unwrap(), &root.with(["empty"])).unwrap(), b"");
}

#[test]
#[ignore = "needs .ci/services"]
fn sftp_is_a_store_and_leaves_no_staging_files() {
    let name = unique();
    check(&sftp(), &path(&name));
    let home = given("SFTP_HOME");
    assert_eq!(std::fs::read_dir(format!("{home}/{name}")).unwrap().count(), 5);
    let (store, absolute) = (remote(&sftp()).unwrap(), path(&format!("{home}/{name}/direct")));
    let mut upload = store.create(&absolute, &WriteOptions { is_in_place: true, ..Default::default() }).unwrap();
    upload.write_all(b"1").map(|()| upload.commit().unwrap()).unwrap();
    assert_eq!(get(&*store, &path(&name).with(["direct"])).unwrap(), b"1");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(".", format!("{home}/{name}/loop")).unwrap();
        assert_fails(store.list(&path(&name), true), &["link"]);
        let scope = crate::store::Scope { start: "loop", is_recursive: true, stops_at_links: true };
        let [link] = &store.search(&path(&name), scope).unwrap().unwrap()[..] else { panic!("it was entered") };
        assert!(store.delete(link).unwrap() && store.list(&path(&name), true).is_ok());
    }
}

#[test]
#[ignore = "needs .ci/services"]
fn sftp_signs_in_each_way_and_only_to_the_expected_server() {
    let reach = |changes| remote(&with(sftp(), changes))?.find(&path(""));
    let rsa = base64::engine::general_purpose::STANDARD.encode(std::fs::read(given("SFTP_RSA_KEY")).unwrap());
    for changes in [
        object! { "privateKeyPath" => "", "password" => given("SFTP_PASSWORD") },
        object! { "privateKeyPath" => "", "passPhrase" => "", "privateKeyContent" => rsa },
        object! { "hostKeyFingerprint" => given("SFTP_FINGERPRINT_SHA256") },
        object! { "hostKeyFingerprint" => "", "skipHostKeyValidation" => true },
    ] {
        assert!(reach(changes).unwrap().unwrap().is_folder);
    }
    assert_fails(
        reach(object! { "hostKeyFingerprint" => "" }),
        &["no 'hostKeyFingerprint'", &given("SFTP_FINGERPRINT_SHA256")],
    );
    let other = object! { "hostKeyFingerprint" => "ssh-rsa 2048 00:11", "skipHostKeyValidation" => true };
    assert_fails(reach(other), &["is not the linked service's"]);
    assert_fails(reach(object! { "passPhrase" => "wrong" }), &["passPhrase"]);
    assert_fails(reach(object! { "privateKeyPath" => "", "password" => "wrong" }), &["refused the login"]);
}

#[test]
#[ignore = "needs .ci/services"]
fn a_wrong_credential_is_an_error_that_does_not_show_it() {
    let wrong = "d3Jvbmctc2VjcmV0";
    let forged = given("BLOB_SAS").split('&').filter(|pair| !pair.starts_with("sig=")).collect::<Vec<_>>().join("&");
    for (properties, root) in [
        (with(blobs(&given("BLOB_ENDPOINT")), object! { "accountKey" => wrong }), "box".into()),
        (
            object! { "type" => "AzureBlobStorage", "sasUri" => given("BLOB_ENDPOINT"), "sasToken" => format!("{forged}&sig={wrong}") },
            "box".into(),
        ),
        (with(buckets(&given("S3_ENDPOINT")), object! { "secretAccessKey" => wrong }), given("S3_BUCKET")),
    ] {
        let (store, file) = (remote(&properties).unwrap(), path(&root).with(["a"]));
        for result in [store.list(&file, true).map(drop), store.open(&file).map(drop), store.find(&file).map(drop)] {
            assert!(!assert_fails(result, &["403"]).contains(wrong));
        }
        assert!(store.open(&file).is_err_and(|error| error.code == "AuthenticationFailed"), "it could be skipped");
    }
}

#[test]
#[ignore = "needs .ci/services"]
fn transfers_outlast_busy_servers_and_broken_connections() {
    let through = |name: &str| {
        let (port, endpoint) = (port_of(&given(name)), given(name));
        let relay = Relay::to(port);
        (endpoint.replace(&format!(":{port}"), &format!(":{}", relay.port)), relay)
    };
    let (endpoint, relay) = through("BLOB_ENDPOINT");
    outlasts(&relay, &blobs(&endpoint), &path(&unique()).with(["file"]), &HTTP_MISHAPS);
    let (endpoint, relay) = through("S3_ENDPOINT");
    outlasts(&relay, &buckets(&endpoint), &path(&given("S3_BUCKET")).with([unique()]), &HTTP_MISHAPS);
    let relay = Relay::to(given("SFTP_PORT").parse().unwrap());
    let cuts = [100, 3_000_000, 10_000_000].map(Mishap::CutAfter);
    outlasts(&relay, &with(sftp(), object! { "port" => i64::from(relay.port) }), &path(&unique()), &cuts);
}

#[test]
#[ignore = "needs .ci/services"]
fn sftp_keeps_hundreds_of_files_open() {
    let (store, file) = (remote(&sftp()).unwrap(), path(&unique()));
    put(&*store, &file, b"whole");
    let open = Vec::from_iter((0..300).map(|_| store.open(&file).unwrap()));
    assert!(open.iter().all(|source| std::io::read_to_string(source.clone().reader()).unwrap() == "whole"));
}

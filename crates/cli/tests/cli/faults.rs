//! A Copy that is stopped halfway leaves what was there before, and nothing else.
#![cfg(unix)]

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::databases::on_server;
use crate::live::{STORES, on};
use crate::scratch::*;

const HALFWAY_BYTES: usize = 1 << 20;

/// Passes bytes on to a server, and holds them up halfway until the test has acted.
#[derive(Default)]
struct Relay {
    passed: AtomicUsize,
    is_released: AtomicBool,
    /// As a server that has gone.
    is_cut: AtomicBool,
}

impl Relay {
    fn to(server: String) -> (Arc<Relay>, String) {
        let (relay, listener) = (Arc::<Relay>::default(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (own, port) = (relay.clone(), listener.local_addr().unwrap().port());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(format!("127.0.0.1:{server}")).unwrap();
                for (from, to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                    let own = own.clone();
                    std::thread::spawn(move || own.pass(from, to));
                }
            }
        });
        (relay, port.to_string())
    }

    fn pass(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut bytes = [0; 16 << 10];
        while let Ok(count @ 1..) = from.read(&mut bytes) {
            if self.passed.fetch_add(count, SeqCst) > HALFWAY_BYTES {
                eventually(|| self.is_released.load(SeqCst).then_some(()));
            }
            if self.is_cut.load(SeqCst) || to.write_all(&bytes[..count]).is_err() {
                break;
            }
        }
        [from, to].iter().for_each(|end| drop(end.shutdown(Shutdown::Both)));
    }
}

/// Runs `P`, with the server that the variable names behind a relay, once until Ctrl-C and once until the server goes.
fn interrupt(scratch: &Scratch, variable: &str, check: impl Fn(bool)) {
    for is_cut in [false, true] {
        let address = given(variable);
        let port = address.rsplit(':').next().unwrap().split('/').next().unwrap();
        let (relay, own_port) = Relay::to(port.to_owned());
        let mut command = scratch.command(&["run", "P"]);
        command.env(format!("PIPESHED_TEST_{variable}"), address.replace(port, &own_port));
        let log = std::fs::File::create(scratch.path(".log")).unwrap();
        let mut run = Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        eventually(|| {
            assert!(run.0.try_wait().unwrap().is_none(), "{variable}: {}", scratch.read(".log"));
            (relay.passed.load(SeqCst) > HALFWAY_BYTES).then_some(())
        });
        relay.is_cut.store(is_cut, SeqCst);
        if !is_cut {
            assert!(Command::new("kill").args(["-INT", &run.0.id().to_string()]).status().unwrap().success());
            eventually(|| scratch.read(".log").contains("Cancelling").then_some(()));
        }
        relay.is_released.store(true, SeqCst);
        assert_eq!(eventually(|| run.0.try_wait().unwrap()).code(), Some(1), "{variable}: {}", scratch.read(".log"));
        check(is_cut);
    }
}

fn write_old_and_new(scratch: &Scratch) {
    let rows = (0..600_000_u64).map(|number| format!("{:x}\n", number.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
    scratch.write("lake/data/new/a.csv", format!("n\n{}", String::from_iter(rows)));
    ["old", "out"].iter().for_each(|folder| scratch.write(&format!("lake/data/{folder}/a.csv"), "n\nold\n"));
}

fn rows_in(scratch: &Scratch, source: Side) -> Value {
    scratch.resource("pipeline", "Look", json!({"activities": [lookup("L", source)]}));
    record(&scratch.json(&["run", "Look"], 0), "L")["output"]["value"].clone()
}

fn assert_the_folder_is_as_it_was(scratch: &Scratch) {
    assert_eq!(
        (scratch.files("lake/data/out"), &*scratch.read("lake/data/out/a.csv")),
        (vec!["a.csv".into()], "n\nold\n")
    );
}

fn replacing(scratch: &Scratch) -> Side {
    scratch.table("t", json!({"preCopyScript": "DELETE FROM t"}))
}

#[test]
#[ignore = "needs .ci/services"]
fn to_and_from_each_store() {
    for (store, variable) in [("Blob", "BLOB_ENDPOINT"), ("S3", "S3_ENDPOINT"), ("Far", "SFTP_PORT")] {
        let (scratch, name) = (Scratch::new(), format!("faults{:08x}", fastrand::u32(..)));
        scratch.configure(&STORES.replace('@', "PIPESHED_TEST_"));
        scratch.service("Blob", "AzureBlobStorage", json!({"connectionString": "AccountName=pond"}));
        let folder = if store == "S3" { format!("{}/{name}", given("S3_BUCKET")) } else { name };
        let far = |kind| on(&scratch, store, kind, &folder, json!({}));
        let upload = |from| scratch.pipeline([copy("C", scratch.file("Binary", from, json!({})), far("Binary"))]);
        write_old_and_new(&scratch);
        upload("old/");
        scratch.run();
        upload("new/");
        interrupt(&scratch, variable, |is_cut| {
            assert_eq!(rows_in(&scratch, far("DelimitedText")), json!([{"n": "old"}]), "{store}");
            // Nothing can remove the hidden draft from a server that has gone.
            if store == "Far" && !is_cut {
                assert_eq!(scratch.files(&format!("{}/{folder}", given("SFTP_HOME"))), ["a.csv"]);
            }
        });

        scratch.run();
        scratch.pipeline([copy("C", far("Binary"), scratch.file("Binary", "out/", json!({})))]);
        interrupt(&scratch, variable, |_| assert_the_folder_is_as_it_was(&scratch));
        if store == "Far" {
            scratch.sql("CREATE TABLE t (n varchar(20)); INSERT INTO t VALUES ('old')");
            scratch.pipeline([copy("C", far("DelimitedText"), replacing(&scratch))]);
            interrupt(&scratch, variable, |_| assert_eq!(scratch.sql("SELECT TOP 2 n FROM t"), json!([{"n": "old"}])));
        }
    }
}

#[test]
#[ignore = "needs .ci/services"]
fn to_and_from_each_database() {
    for (server, kind) in [("POSTGRES", "AzurePostgreSql"), ("MYSQL", "AzureMySql")] {
        let (scratch, variable) = (on_server(server, kind), format!("{server}_PORT"));
        let table = |settings| (scratch.dataset(&format!("{kind}Table"), "Db", json!({"table": "t"})), settings);
        write_old_and_new(&scratch);
        scratch.sql("CREATE TABLE t (n varchar(20)); INSERT INTO t VALUES ('old')");
        scratch.pipeline([copy("C", scratch.csv("new/a.csv"), table(json!({"preCopyScript": "DELETE FROM t"})))]);
        interrupt(&scratch, &variable, |_| assert_eq!(scratch.sql("SELECT n FROM t LIMIT 2"), json!([{"n": "old"}])));

        scratch.run();
        scratch.pipeline([copy("C", table(json!({})), scratch.csv("out/a.csv"))]);
        interrupt(&scratch, &variable, |_| assert_the_folder_is_as_it_was(&scratch));
    }
}

#[test]
fn a_full_disk_leaves_a_file_and_a_table_as_they_were() {
    let scratch = Scratch::new();
    write_old_and_new(&scratch);
    scratch.sql("CREATE TABLE t (n varchar(20)); INSERT INTO t VALUES ('old')");
    for sink in [scratch.csv("out/a.csv"), scratch.file("Parquet", "out/a.csv", json!({})), replacing(&scratch)] {
        scratch.pipeline([copy("C", scratch.csv("new/a.csv"), sink)]);
        let mut limited = Command::new("bash");
        limited.args(["-c", "trap '' XFSZ; ulimit -f 2000; exec \"$0\" run P", env!("CARGO_BIN_EXE_pipeshed")]);
        let stopped = finish(limited.current_dir(scratch.path("")));
        assert!(stopped.status == 1 && stopped.out.contains("Failed"), "{stopped:#?}");
        assert_the_folder_is_as_it_was(&scratch);
        assert_eq!(rows_in(&scratch, scratch.table("t", json!({}))), json!([{"n": "old"}]));
    }
}

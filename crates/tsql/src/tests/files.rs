use std::sync::Arc;

use super::{Fixed, SHOP, scratch};
use crate::Database;

#[test]
fn a_dropped_transaction_leaves_nothing_and_readers_do_not_wait_for_it() {
    let mut scratch = scratch(SHOP);
    let mut writer = scratch.database.session(Arc::new(Fixed::default()));
    writer.begin().unwrap();
    writer.run("DROP TABLE Item CREATE TABLE Other (n int)", &mut [], &mut ()).unwrap();
    assert_eq!(scratch.answer("SELECT COUNT(*) FROM Item"), "4");
    drop(writer);
    scratch.check(&[("DELETE Sale SELECT COUNT(*) FROM Item", "4"), ("SELECT * FROM Other", "error 208")]);
}

#[test]
fn a_session_that_waits_for_the_writer_can_be_stopped() {
    let mut scratch = scratch("");
    scratch.session.begin().unwrap();
    // A second handle on the file waits as another process would.
    let elsewhere = Database::open(&scratch.folder.path().join("db"), None, &Fixed::default()).unwrap();
    for database in [&scratch.database, &elsewhere] {
        assert!(database.session(Arc::new(Fixed(true.into()))).begin().unwrap_err().message.contains("stopped"));
    }
}

#[test]
fn a_newer_or_foreign_file_is_refused() {
    let scratch = scratch("");
    for (name, change, expected) in
        [("db", "PRAGMA user_version = 2", "format version 2"), ("other", "CREATE TABLE t (n)", "did not make")]
    {
        let path = scratch.folder.path().join(name);
        rusqlite::Connection::open(&path).unwrap().execute_batch(change).unwrap();
        assert!(Database::open(&path, None, &Fixed::default()).err().unwrap().message.contains(expected));
    }
}

#[test]
fn a_session_leaves_nothing_to_the_next_on_its_connection() {
    let mut scratch =
        scratch("CREATE TABLE T (n int) SELECT 1 n INTO #t SET DATEFIRST 1 BEGIN TRAN INSERT T VALUES (1)");
    assert!(scratch.session.commit().unwrap_err().message.contains("not committed"));
    scratch.check_lines("SELECT COUNT(*), OBJECT_ID('tempdb..#t'), @@DATEFIRST, @@TRANCOUNT FROM T => 0|Null|7|0");
}

#[test]
fn small_loads_that_share_a_commit_land_or_fail_each_by_itself() {
    let mut scratch = scratch("CREATE TABLE T (n int)");
    let database = scratch.database.clone();
    let load = |number: u32| {
        let mut session = database.session(Arc::new(Fixed::default()));
        if number % 10 == 1 { session.begin() } else { session.begin_small() }.unwrap();
        session.run(&format!("INSERT T VALUES ({number}) CREATE TABLE T{number} (n int)"), &mut [], &mut ()).unwrap();
        if !number.is_multiple_of(3) {
            session.commit().unwrap();
            // Another connection sees it at once.
            session.run(&format!("SELECT * FROM T{number}"), &mut [], &mut ()).unwrap();
        }
    };
    std::thread::scope(|scope| {
        (0..10).for_each(|first| drop(scope.spawn(move || (first * 15..first * 15 + 15).for_each(load))));
    });
    scratch.check_lines(
        "SELECT COUNT(*), COUNT(DISTINCT n), MIN(n % 3) FROM T => 100|100|1
         SELECT COUNT(*) FROM sys.tables => 101",
    );
}

//! The contract on real servers. These tests fail without them.

use std::sync::Arc;

use pipeshed_expr::{Value, object};
use pipeshed_scalar::Scalar;

use super::{Subject, contract, rows_of, server};
use crate::Control;
use crate::database::{Pages, TableName};

fn given(name: &str) -> String {
    std::env::var(format!("PIPESHED_TEST_{name}")).unwrap_or_else(|_| panic!("this test needs PIPESHED_TEST_{name}"))
}

/// In a new database, so the login must be one that may create them.
fn new_database(own: Value) -> Subject {
    let (name, subject) = (format!("pipeshed_{:08x}", fastrand::u32(..)), |overrides| {
        Subject(Arc::new(server(own.clone(), &overrides).unwrap()))
    });
    subject(object! {}).run(&format!("CREATE DATABASE {name}")).unwrap();
    subject(object! { "database" => name })
}

fn check(own: Value) {
    contract::check(&new_database(own));
}

fn postgresql() -> Value {
    let login = format!("host=127.0.0.1;port={};database=pipeshed;uid=pipeshed", given("POSTGRES_PORT"));
    object! { "type" => "AzurePostgreSql", "connectionString" => login, "password" => given("POSTGRES_PASSWORD") }
}

#[test]
#[ignore = "needs .ci/services"]
fn postgresql_is_a_database() {
    check(postgresql());
}

#[test]
#[ignore = "needs .ci/services"]
fn a_large_postgresql_table_is_read_in_order_as_it_was_at_the_start() {
    let (subject, control) = (new_database(postgresql()), Control::default());
    subject
        .run(r#"CREATE TABLE "it's" AS SELECT generate_series(1, 50000) id; CREATE VIEW seen AS TABLE "it's""#)
        .unwrap();
    let pages =
        |name: &str| Pages::of(&subject.0, &TableName { database: None, schema: None, name: name.into() }, &control);
    assert!(pages("seen").is_none() && pages("missing").is_none());
    let limit = |most: i32| {
        let alter = format!("EXECUTE format('ALTER DATABASE %I CONNECTION LIMIT {most}', current_database())");
        subject.run(&format!("DO $$ BEGIN {alter}; END $$")).unwrap()
    };
    limit(4);
    assert!(pages("it's").is_none(), "the few connections are left to other activities");
    limit(-1);
    let pages = pages("it's").unwrap();
    subject.run(r#"INSERT INTO "it's" SELECT generate_series(50001, 60000)"#).unwrap();
    let table = pages.stream(4, "table".into(), &control).unwrap();
    subject.run(r#"UPDATE "it's" SET id = -id"#).unwrap();
    assert_eq!(rows_of(table).unwrap(), Vec::from_iter((1..=60000).map(|id| vec![Scalar::Int(id)])));
}

#[test]
#[ignore = "needs .ci/services"]
fn mysql_is_a_database() {
    let (port, password) = (given("MYSQL_PORT"), given("MYSQL_PASSWORD"));
    check(
        object! { "type" => "MySql", "server" => "127.0.0.1", "port" => port, "username" => "pipeshed", "password" => password, "sslMode" => 0 },
    );
}

#[test]
#[ignore = "needs a connection string in PIPESHED_TEST_SQL_SERVER"]
fn a_named_sql_server_is_a_database() {
    check(object! { "type" => "SqlServer", "connectionString" => given("SQL_SERVER") });
}

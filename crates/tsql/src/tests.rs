//! Statements and the answers that SQL Server gives them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pipeshed_scalar::Scalar;

use crate::value::cast;
use crate::{Database, Host, ResultColumn, Results, Session, SqlType};

#[derive(Default)]
struct Fixed(AtomicBool);

impl Host for Fixed {
    fn now(&self) -> jiff::Timestamp {
        "2024-02-29T13:14:15.1234567Z".parse().unwrap()
    }

    fn should_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
struct Text {
    types: Vec<SqlType>,
    rows: Vec<String>,
}

impl Results for Text {
    fn begin(&mut self, columns: &[ResultColumn]) -> crate::Result<()> {
        *self = Text { types: columns.iter().map(|column| column.sql_type).collect(), rows: Vec::new() };
        Ok(())
    }

    fn row(&mut self, values: &[Scalar<'_>]) -> crate::Result<bool> {
        let show = |(value, from): (&Scalar<'_>, &SqlType)| match value {
            Scalar::Double(float) => float.to_string(),
            Scalar::Decimal(decimal) => decimal.to_string(),
            _ => match cast::convert(
                value.clone(),
                *from,
                SqlType::varying(true, None),
                from.is_temporal().then_some(121),
            )
            .unwrap()
            {
                Scalar::String(text) => text.into_owned(),
                other => format!("{other:?}"),
            },
        };
        self.rows.push(Vec::from_iter(values.iter().zip(&self.types).map(show)).join("|"));
        Ok(true)
    }
}

struct Scratch {
    session: Session,
    database: Arc<Database>,
    folder: tempfile::TempDir,
}

fn scratch(script: &str) -> Scratch {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(&folder.path().join("db"), Some("Shop"), &Fixed::default()).unwrap();
    let mut session = database.session(Arc::new(Fixed::default()));
    session.run(script, &mut ()).unwrap();
    Scratch { session, database, folder }
}

impl Scratch {
    /// The rows, or the error's number, or the words of a refusal.
    fn answer(&mut self, script: &str) -> String {
        let mut text = Text::default();
        match self.session.run(script, &mut text) {
            Ok(()) => text.rows.join("; "),
            Err(error) => error.number.map_or(error.message, |number| format!("error {number}")),
        }
    }

    #[track_caller]
    fn check(&mut self, cases: &[(&str, &str)]) {
        let answers = cases.iter().map(|(script, expected)| (script, self.answer(script), expected));
        let wrong = Vec::from_iter(answers.filter(|(_, answer, expected)| answer != **expected));
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

const SHOP: &str = "
    CREATE TABLE Item (Id int PRIMARY KEY, Name nvarchar(20), Kind varchar(5), Price decimal(38,10), Sold date)
    INSERT Item VALUES (1, N'apple', 'a', 0.1, '2024-01-31'), (2, N'Éclair', 'A ', 0.2, '20240201'),
                       (3, N'Zebra', 'b', -9999999999999999999999999999.9999999999, NULL), (4, N'Banana', NULL, NULL, NULL)
    CREATE TABLE Sale (ItemId int, Amount money) INSERT INTO Sale VALUES (1, 1.5), (1, 2.2501), (3, 4)";

#[test]
fn numbers_follow_their_types() {
    scratch("").check(&[
        ("SELECT 7 / 2, -7 / 2, -7 % 3, 2 + 3 * 4, 7 / 2.0, 1.0 / 3, 2.0 / 3", "3|-3|-1|14|3.500000|0.333333|0.666666"),
        ("SELECT 0.1 + 0.2, 0.1e0 + 0.2e0, 1.10 * 1.10, 100 / -100 * 10", "0.3|0.30000000000000004|1.2100|0"),
        ("SELECT '1' + 2, '1' + '2', 1 + NULL, 'a' + NULL, 2147483648 / 2", "3|12|Null|Null|1073741824.000000"),
        ("SELECT CAST(1 AS decimal(38,10)) * CAST(0.0000009 AS decimal(30,20))", "0.000001"),
        ("SELECT CAST(10 AS money) / 3, ABS(-1.50), -CAST(5 AS tinyint)", "3.3333|1.50|-5"),
        ("SELECT 2147483647 + 1", "error 8115"),
        ("SELECT CAST(200 AS tinyint) + CAST(100 AS tinyint)", "error 8115"),
        ("SELECT 1 / 0", "error 8134"),
        ("SELECT 1e0 / 0", "error 8134"),
        ("SELECT CASE WHEN 1 = 0 THEN 1 / 0 ELSE 5 END", "5"),
        ("SELECT 'a' - 'b'", "error 8117"),
    ]);
}

#[test]
fn casts_round_cut_or_fail_as_sql_server_does() {
    scratch("").check(&[
        ("SELECT CAST(2.9 AS int), CAST(-2.9e0 AS int), CAST(CAST(2.5 AS money) AS int), CAST(2.345 AS decimal(5,2))", "2|-2|3|2.35"),
        ("SELECT CAST('abcdef' AS varchar(3)), CAST('a' AS char(3)) + '.', CAST(1234 AS varchar(2)), CAST('' AS int)", "abc|a  .|*|0"),
        ("SELECT CAST(1234567.8e0 AS varchar), CAST(0.5e0 AS varchar), CAST(CAST(1.005 AS money) AS varchar)", "1.23457e+006|0.5|1.01"),
        ("SELECT CAST('TRUE' AS bit), CAST(-3 AS bit), TRY_CAST('x' AS int), TRY_CONVERT(date, '2023-02-29')", "1|1|Null|Null"),
        ("SELECT CAST('0a000000-0000-0000-0000-0000000000ff' AS uniqueidentifier)", "0A000000-0000-0000-0000-0000000000FF"),
        ("SELECT CAST('1.5' AS int)", "error 245"),
        ("SELECT CAST(1000 AS decimal(3,1))", "error 8115"),
        ("SELECT CAST(1.25 AS varchar(2))", "error 8115"),
        ("SELECT CAST(CAST('2024-01-01' AS date) AS int)", "error 206"),
    ]);
}

#[test]
fn times_keep_their_precision() {
    scratch("").check(&[
        ("SELECT CAST('9999-12-31T23:59:59.9999999' AS datetime2), CAST('0001-01-01' AS date)", "9999-12-31 23:59:59.9999999|0001-01-01"),
        ("SELECT CAST('2024-01-01 23:59:59.999' AS datetime), CAST('2024-01-01 0:00:00.005' AS datetime)", "2024-01-02 00:00:00.000|2024-01-01 00:00:00.007"),
        ("SELECT CAST('2024-01-01 10:00:30' AS smalldatetime), CAST('1:02:03.56 PM' AS time(1))", "2024-01-01 10:01:00.000|13:02:03.6"),
        ("SELECT GETDATE(), SYSUTCDATETIME(), GETDATE() - 1", "2024-02-29 13:14:15.123|2024-02-29 13:14:15.1234567|2024-02-28 13:14:15.123"),
        ("SELECT CAST(GETDATE() AS varchar), CONVERT(char(8), GETDATE(), 112), CONVERT(date, '03/04/2024', 103), MONTH('03/04/2024')", "Feb 29 2024  1:14PM|20240229|2024-04-03|3"),
        ("SELECT CAST('2024-01-01 01:00 +05:30' AS datetimeoffset(0)), DAY(CAST('2024-01-01 01:00 +05:30' AS datetimeoffset))", "2024-01-01 01:00:00 +05:30|1"),
        ("SELECT 1 WHERE CAST('2024-01-01 02:00 +02:00' AS datetimeoffset) = CAST('2024-01-01T00:00:00Z' AS datetimeoffset)", "1"),
        ("SELECT CAST('1700-01-01' AS datetime)", "error 242"),
        ("SELECT CAST('2024-01-01 00:00:00.1234' AS datetime)", "error 241"),
    ]);
}

#[test]
fn text_ignores_case_and_trailing_spaces_but_not_accents() {
    scratch(SHOP).check(&[
        ("SELECT Name FROM Item ORDER BY Name", "apple; Banana; Éclair; Zebra"),
        ("SELECT Id FROM Item WHERE Name = 'APPLE  ' OR Name = N'eclair'", "1"),
        ("SELECT COUNT(DISTINCT Kind), MAX(Name) FROM Item", "2|Zebra"),
        ("SELECT Id FROM Item WHERE Name LIKE '[a-b]%a' OR Name LIKE N'é_LAIR' ORDER BY 1", "2; 4"),
        ("SELECT 1 WHERE '50%' LIKE '%!%' ESCAPE '!' AND 'a ' LIKE 'a' AND 'ab' NOT LIKE 'a'", "1"),
        ("SELECT LEN('ab  '), UPPER('aé'), LEFT('abc', 2), RIGHT('abc', 5), SUBSTRING('abc', 0, 2), CONCAT('a', NULL, 1.0)", "2|AÉ|ab|abc|a|a1.0"),
        ("SELECT ISNULL(Kind, 'too long'), COALESCE(Kind, 'too long'), NULLIF(Id, 4), IIF(Id > 3, 'y', 'n') FROM Item WHERE Id = 4", "too l|too long|Null|y"),
    ]);
}

#[test]
fn queries_filter_join_group_and_sort() {
    scratch(SHOP).check(&[
        ("SELECT TOP 2 Id FROM shop.dbo.item WITH (NOLOCK) ORDER BY Price", "4; 3"),
        ("SELECT SUM(Price), AVG(Price), AVG(Id), MIN(Sold) FROM Item WHERE Id IN (1, '2')", "0.3000000000|0.1500000000|1|2024-01-31"),
        ("SELECT Id FROM Item WHERE Price > 0.10000000000000000001 AND Sold BETWEEN '2024-02-01' AND '2024-12-31'", "2"),
        ("SELECT SUM(Id), COUNT(*) FROM Item WHERE 1 = 0", "Null|0"),
        ("SELECT n = COUNT(*), YEAR(Sold) y FROM Item GROUP BY YEAR(Sold) HAVING COUNT(*) > 1 ORDER BY y DESC", "2|2024; 2|Null"),
        ("SELECT i.Id, SUM(s.Amount) FROM Item i LEFT JOIN Sale AS s ON s.ItemId = i.Id WHERE i.Id < 3 GROUP BY i.Id ORDER BY i.Id", "1|3.7501; 2|Null"),
        ("SELECT Id FROM Item WHERE NOT EXISTS (SELECT * FROM Sale WHERE ItemId = Id) AND Id NOT IN (SELECT 4) ORDER BY Id", "2"),
        ("SELECT x FROM (SELECT 1 AS x UNION SELECT 1.0 UNION ALL SELECT NULL) AS d ORDER BY x", "Null; 1.0"),
        ("SELECT d.x FROM Item i LEFT JOIN (SELECT 5 AS x) d ON 1 = 0 WHERE i.Id = 1", "Null"),
        ("SELECT (SELECT MAX(Amount) FROM Sale), (SELECT Id FROM Item WHERE Id = 9)", "4.0000|Null"),
        ("SELECT (SELECT Id FROM Item)", "error 512"),
        ("SELECT Name, COUNT(*) FROM Item", "error 8120"),
        ("SELECT Id FROM Item WHERE COUNT(*) > 1", "error 147"),
        ("SELECT Id FROM Item a, Item b", "error 209"),
        ("SELECT Nope FROM Item", "error 207"),
        ("SELECT * FROM Nope", "error 208"),
        ("SELECT Id FROM Item LIMIT 1", "error 102"),
    ]);
}

#[test]
fn writes_are_checked_and_each_statement_is_all_or_nothing() {
    let table = "CREATE TABLE T (Id int IDENTITY(10, 5), Code varchar(3) UNIQUE, N tinyint NOT NULL DEFAULT ((7)))";
    scratch(table).check(&[
        ("INSERT T (Code) VALUES ('a'), ('b     '), (NULL) SELECT * FROM T ORDER BY Id", "10|a|7; 15|b  |7; 20|Null|7"),
        ("INSERT T (Code) VALUES ('c'), ('A ')", "error 2627"),
        ("INSERT T (Code) VALUES (NULL)", "error 2627"),
        ("INSERT T (Code) VALUES ('c'), ('long')", "error 2628"),
        ("INSERT T (Code, N) VALUES ('c', NULL)", "error 515"),
        ("INSERT T (Id, Code) VALUES (1, 'c')", "error 544"),
        ("UPDATE T SET N = Id * 13", "error 8115"),
        ("SELECT COUNT(*), SUM(N) FROM T", "3|21"),
("CREATE TABLE K (k int PRIMARY KEY, d float) INSERT K VALUES (1, 5), (2, 6) UPDATE K SET k = 3 - k SELECT * FROM K ORDER BY k", "1|6; 2|5"),
("UPDATE K SET k = 1", "error 2627"),
("UPDATE K SET d = NULL WHERE k = 1 SELECT COUNT(d), COUNT(*) FROM K", "1|2"),
        ("UPDATE T SET N = (SELECT SUM(N) FROM T) DELETE T WHERE Code IS NULL SELECT N FROM T", "21; 21"),
        ("SET IDENTITY_INSERT T ON INSERT T (Id, Code) VALUES (99, 'x') SET IDENTITY_INSERT T OFF INSERT T VALUES ('y', DEFAULT) SELECT MAX(Id) FROM T", "104"),
        ("TRUNCATE TABLE T INSERT T (Code) SELECT 'p' AS c UNION SELECT 'q' ORDER BY c DESC SELECT Id, Code FROM T ORDER BY Id", "10|q; 15|p"),
    ]);
}

#[test]
fn scripts_run_as_management_studio_writes_them() {
    let script = "USE [Sales]\r\nGO\r\n/* a /* nested */ comment\r\nGO\r\n*/ SET ANSI_NULLS ON\r\ngo -- next\r\nCREATE SCHEMA [a.b]\r\nGO\r\n\
        CREATE TABLE [a.b].[odd ]] \"name\"](\r\n [go] [nvarchar](max) NULL, [Id] [int] IDENTITY(1,1) NOT NULL,\r\n\
        CONSTRAINT [PK] PRIMARY KEY CLUSTERED ([Id] ASC)WITH (PAD_INDEX = OFF) ON [PRIMARY]) ON [PRIMARY] TEXTIMAGE_ON [PRIMARY]\r\nGO\r\n\
        INSERT [a.b].[odd ]] \"name\"] ([go]) VALUES (N'it''s\r\nGO\r\n')";
    scratch(script).check(&[
        ("SELECT * FROM Sales.[A.B].[odd ]] \"name\"]", "it's\r\nGO\r\n|1"),
        ("IF OBJECT_ID(N'dbo.X', 'U') IS NULL BEGIN CREATE TABLE X (n int); INSERT X VALUES (1) END ELSE PRINT 'no' SELECT * FROM X", "1"),
        ("DROP TABLE IF EXISTS X, Y DROP TABLE X", "error 3701"),
        ("CREATE TABLE missing.T (n int)", "error 2760"),
("USE [master] EXEC sys.sp_addextendedproperty @name=N'a', @value=N'b' GRANT SELECT ON SCHEMA::dbo TO etl SELECT 1", "1"),
    ]);
}

#[test]
fn what_is_outside_the_subset_is_refused_by_name_and_line() {
    let mut scratch = scratch(SHOP);
    for (script, construct) in [
        ("MERGE Item AS t USING Sale", "MERGE"),
        ("SELECT ROW_NUMBER() OVER (ORDER BY Id) FROM Item", "OVER"),
        ("SELECT Id INTO Other FROM Item", "INTO"),
        ("SELECT DATEADD(day, 1, Sold) FROM Item", "DATEADD"),
        ("DECLARE @x int", "DECLARE"),
        ("CREATE PROCEDURE p AS SELECT 1", "CREATE PROCEDURE"),
        ("CREATE TABLE F (n int REFERENCES Item (Id))", "FOREIGN KEY"),
        ("SET ANSI_NULLS OFF", "ANSI_NULLS OFF"),
        ("SELECT * FROM Other.dbo.Item", "another database"),
        ("SELECT TRY_CAST('1 Jan 2024' AS date)", "month names"),
    ] {
        let error = scratch.session.run(&format!("SELECT 1;\n{script}"), &mut ()).unwrap_err();
        assert!(
            error.number.is_none() && error.message.contains(construct) && error.line == Some(2),
            "{script}: {error:?}"
        );
    }
}

#[test]
fn deep_or_long_statements_end_in_an_answer_or_an_error() {
    let mut scratch = scratch(SHOP);
    assert_eq!(scratch.answer(&format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000))), "error 191");
    assert_eq!(scratch.answer(&format!("SELECT {}1{}", "(SELECT ".repeat(20), ")".repeat(20))), "1");
    assert_eq!(scratch.answer(&format!("SELECT Id FROM Item WHERE Id IN (4{})", ", 9".repeat(5000))), "4");
}

#[test]
fn a_dropped_transaction_leaves_nothing_and_readers_do_not_wait_for_it() {
    let mut scratch = scratch(SHOP);
    let mut writer = scratch.database.session(Arc::new(Fixed::default()));
    writer.begin().unwrap();
    writer.run("DROP TABLE Item CREATE TABLE Other (n int)", &mut ()).unwrap();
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

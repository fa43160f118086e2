//! Pipelines on database servers, from `.ci/services`.

use serde_json::{Value, json};

use crate::scratch::*;

/// `server` is POSTGRES or MYSQL. `Db` is then a new database there, and of type `kind` in the factory.
pub fn on_server(server: &str, kind: &str) -> Scratch {
    let (scratch, name) = (Scratch::new(), format!("t{:08x}", fastrand::u32(..)));
    scratch.resource("linkedService", "Db", json!({"type": kind, "typeProperties": {"server": "db.invalid"}}));
    let url = format!(
        "{}://pipeshed:${{PIPESHED_TEST_{server}_PASSWORD}}@127.0.0.1:${{PIPESHED_TEST_{server}_PORT}}",
        server.to_lowercase()
    );
    point(&scratch, &format!("\"{url}/pipeshed\""));
    scratch.sql(&format!("CREATE DATABASE {name}"));
    point(&scratch, &format!("\"{url}/{name}\""));
    scratch
}

fn on_named_sql_server() -> Scratch {
    let (scratch, name) = (Scratch::new(), format!("pipeshed_{:08x}", fastrand::u32(..)));
    let live = r#"use = "live", connectionString = "${PIPESHED_TEST_SQL_SERVER}""#;
    point(&scratch, &format!("{{ {live} }}"));
    scratch.sql(&format!("CREATE DATABASE {name}"));
    point(&scratch, &format!("{{ {live}, database = \"{name}\" }}"));
    scratch
}

fn point(scratch: &Scratch, target: &str) {
    scratch.write("environments/local.toml", IN_PLACE.replace("\"sqlite:db.sqlite\"", target));
}

fn on_db(name: &str, kind: &str, settings: Value) -> Value {
    with(activity(name, kind, settings), "linkedServiceName", reference("LinkedService", "Db"))
}

fn script(name: &str, text: &str, parameters: Value) -> Value {
    on_db(name, "Script", json!({"scripts": [{"type": "Query", "text": text, "parameters": parameters}]}))
}

/// `definitions` is the example's folder of scripts for this server.
fn loads_the_example_as_the_stand_in_does(scratch: &Scratch, definitions: &str) {
    scratch.json(&["demo", "config-table-load", "example"], 0);
    let own =
        scratch.read("environments/local.toml").replace("\"file:lake\"", "\"local\"").replace("Db =", "Warehouse =");
    scratch.write("example/environments/far.toml", format!("default = \"local\"\n{own}"));
    let call = |environment, words: &[&str]| scratch.json(&[&["-f", "example", "-e", environment], words].concat(), 0);
    call("far", &["sql", "Warehouse", "--script", &format!("example/{definitions}")]);
    (0..2).for_each(|_| drop(call("far", &["run", "LoadWarehouse", "--strict"])));
    let sales =
        "salesordernumber, salesorderlinenumber, customerkey, productkey, orderedat, orderquantity, salesamount";
    for rest in ["* FROM dwh.DimCustomer", "* FROM dwh.DimProduct", &format!("{sales} FROM dwh.FactInternetSales")] {
        let [here, far] = ["local", "far"]
            .map(|each| call(each, &["sql", "Warehouse", "-c", &format!("SELECT {rest} ORDER BY 1, 2")]));
        let values = |rows: &Value| {
            Vec::from_iter(rows.as_array().unwrap().iter().flat_map(|row| row.as_object().unwrap().values().cloned()))
        };
        assert!(values(&here).len() > 50);
        assert_eq!(values(&here), values(&far));
    }
}

/// All of it is in T-SQL and SQL Server's names.
fn runs_a_pipeline_that_was_written_for_azure_sql(scratch: &Scratch, procedure: &str) {
    scratch.write("lake/data/a.csv", "Id,Full Name\n1,Ada\n2,O'Bo\n");
    scratch.write("lake/data/b.csv", "Id,Full Name\n2,Cy\n3,Di\n");
    scratch.sql(procedure);
    let fresh = || json!({"tableOption": "autoCreate", "preCopyScript": "DROP TABLE IF EXISTS [dbo].[People]"});
    let upsert = json!({"writeBehavior": "upsert", "upsertSettings": {"keys": ["Id"]}});
    let note = json!({"storedProcedureName": "[dbo].[Note]", "storedProcedureParameters": {"Said": {"value": "it's", "type": "String"}}});
    let steps = [
        copy("0", scratch.csv("b.csv"), scratch.table("People", fresh())),
        copy("1", scratch.csv("a.csv"), scratch.table("People", fresh())),
        copy("2", scratch.csv("b.csv"), scratch.table("People", upsert)),
        copy("3", scratch.table("People", json!({})), scratch.table("People", json!({}))),
        on_db("4", "SqlServerStoredProcedure", note),
        script(
            "5",
            "DELETE FROM dbo.People WHERE [Full Name] = @name",
            json!([{"name": "name", "type": "String", "value": "di"}]),
        ),
        lookup(
            "6",
            scratch
                .query("SELECT TOP 2 [Full Name], COUNT(*) AS Times FROM People GROUP BY [Full Name] ORDER BY 1 DESC"),
        ),
        copy("7", scratch.table("Notes", json!({})), scratch.csv("notes.csv")),
    ];
    let chained = |(index, step): (usize, Value)| {
        if index == 0 { step } else { after(&(index - 1).to_string(), "Succeeded", step) }
    };
    scratch.pipeline(Vec::from_iter(steps.into_iter().enumerate().map(chained)));
    let run = scratch.run();
    assert_eq!(
        record(&run, "6")["output"]["value"],
        json!([{"Full Name": "Cy", "Times": 2}, {"Full Name": "Ada", "Times": 2}])
    );
    assert_eq!((&run["findings"], scratch.read("lake/data/notes.csv").contains("it's")), (&json!([]), true));
}

fn answers_as_the_stand_in_does(far: &Scratch) {
    let here = Scratch::new();
    here.sql("CREATE TABLE Things (Code varchar(9) PRIMARY KEY, Name varchar(9), Active bit, N bigint, At datetime2)");
    far.sql(
        "CREATE TABLE things (code varchar(9) PRIMARY KEY, name varchar(9), active boolean, n bigint, at timestamp)",
    );
    let text = "INSERT Things (Code, Name, Active, N, At) VALUES ('01', 'Ada', 1, 2.7, '2024-01-31 03:04:05.678'), ('1', 'ada', 0, 1, NULL)
        INSERT Things (Code, Name, Active) SELECT '3', 'Bob', 1
        UPDATE Things SET Active = CASE WHEN Code = 1 THEN 1 ELSE 0 END WHERE ISNULL(Active, 0) = 1 AND (@p IS NULL OR Code = @p)
        SELECT Code, N, CONCAT(Active, @p) AS c FROM Things WHERE Code = 1 AND 'ADA' IN (SELECT Name FROM Things) ORDER BY Code
        SELECT UPPER(Name) AS u, COUNT(*) AS n, COUNT(DISTINCT Name) AS d FROM Things GROUP BY Name ORDER BY Name DESC
        SELECT COUNT(*) AS n, MAX(Name) AS m FROM (SELECT DISTINCT Name FROM Things) x
        SELECT CAST(At AS datetime2(0)) AS a, CONVERT(varchar(8), DATEADD(mm, 1, At), 112) AS b, YEAR(At) AS y FROM Things WHERE At > '' AND At < GETDATE() - 1
        ";
    let [here, far] = [&here, far].map(|scratch| {
        scratch.write("lake/data/k.csv", "Code,Name\nKEY,new\n");
        let upsert =
            json!({"writeBehavior": "upsert", "preCopyScript": "INSERT Things (Code, Name) VALUES ('key', 'old')"});
        let last = script("T", "SELECT Name FROM Things WHERE Code LIKE 'K%'", json!([]));
        let first = script("S", text, json!([{"name": "p", "type": "String"}]));
        scratch.pipeline([
            first,
            after("S", "Succeeded", copy("C", scratch.csv("k.csv"), scratch.table("Things", upsert))),
            after("C", "Succeeded", last),
        ]);
        let run = scratch.run();
        ["S", "T"].map(|name| record(&run, name)["output"]["resultSets"].clone())
    });
    assert_eq!(here, far);
}

/// Eight loads create one table at once.
fn creates_a_table_once(scratch: &Scratch) {
    scratch.write("lake/data/one.csv", "n\n1\n");
    let sink = (
        scratch.dataset("AzureSqlTable", "Db", json!({"schema": "fresh", "table": "t"})),
        json!({"tableOption": "autoCreate"}),
    );
    scratch.pipeline([for_each("@range(0, 8)".into(), [copy("C", scratch.csv("one.csv"), sink)])]);
    scratch.run();
    assert_eq!(scratch.sql("SELECT COUNT(*) AS n FROM fresh.t"), json!([{"n": 8}]));
}

#[test]
#[ignore = "needs .ci/services"]
fn postgresql_takes_the_place_of_azure_sql() {
    let scratch = on_server("POSTGRES", "AzureSqlDatabase");
    loads_the_example_as_the_stand_in_does(&scratch, "postgres");
    let procedure = "CREATE TABLE notes (said text)\nGO\nCREATE PROCEDURE note(said text) LANGUAGE sql AS 'INSERT INTO notes VALUES (said)'";
    runs_a_pipeline_that_was_written_for_azure_sql(&scratch, procedure);
    answers_as_the_stand_in_does(&scratch);
    creates_a_table_once(&scratch);
    scratch.pipeline([script("S", "TRUNCATE TABLE Notes; WHILE 1 = 1 BREAK", json!([]))]);
    scratch.fail(&["does not translate", "WHILE"]);
    assert_eq!(scratch.sql("SELECT * FROM notes"), json!([{"said": "it's"}]));
}

#[test]
#[ignore = "needs a connection string in PIPESHED_TEST_SQL_SERVER"]
fn a_named_sql_server_runs_what_the_stand_in_does() {
    let scratch = on_named_sql_server();
    loads_the_example_as_the_stand_in_does(&scratch, "local/sql");
    let procedure = "CREATE TABLE Notes (Said nvarchar(9))\nGO\nCREATE PROCEDURE Note @Said nvarchar(9) AS INSERT Notes VALUES (@Said)";
    runs_a_pipeline_that_was_written_for_azure_sql(&scratch, procedure);

    creates_a_table_once(&scratch);
    scratch.sql("CREATE TYPE Names AS TABLE (Id int, Name nvarchar(9))\nGO\nCREATE PROCEDURE Take @rows Names READONLY AS INSERT Notes SELECT Name FROM @rows");
    let sink = json!({"sqlWriterStoredProcedureName": "Take", "sqlWriterTableType": "Names", "storedProcedureTableTypeParameterName": "rows"});
    let count = script(
        "S",
        "PRINT 'hello'; SELECT @n = COUNT(*) FROM Notes",
        json!([{"name": "n", "type": "Int32", "direction": "Output"}]),
    );
    scratch.pipeline([copy("C", scratch.csv("a.csv"), scratch.table("unused", sink)), after("C", "Succeeded", count)]);
    let output = record(&scratch.run(), "S")["output"].clone();
    assert_eq!((&output["outputParameters"], &output["outputLogs"]), (&json!({"n": 3}), &json!("hello\r\n")));
}

#[test]
#[ignore = "needs .ci/services"]
fn postgresql_is_read_in_partitions_and_a_deadlock_is_tried_again() {
    let scratch = on_server("POSTGRES", "AzurePostgreSql");
    scratch.sql(
        "CREATE TABLE t AS SELECT n FROM generate_series(1, 9000) n; CREATE TABLE u (n int); CREATE SEQUENCE tries;
         CREATE PROCEDURE unlucky() LANGUAGE plpgsql AS $$ BEGIN
             IF nextval('tries') < 3 THEN RAISE deadlock_detected; END IF;
             IF currval('tries') = 3 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
         END $$",
    );
    let table = |name, settings| {
        (scratch.dataset("AzurePostgreSqlTable", "Db", json!({"schema": "public", "table": name})), settings)
    };
    let mut ranges = json!({"partitionOption": "DynamicRange", "partitionSettings": {"partitionColumnName": "n", "partitionLowerBound": 10, "partitionUpperBound": 19}});
    let whole = copy("A", table("t", ranges.clone()), scratch.csv("all.csv"));
    ranges["query"] = "SELECT n FROM t WHERE ?AdfRangePartitionColumnName BETWEEN ?AdfRangePartitionLowbound AND ?AdfRangePartitionUpbound".into();
    let back = copy(
        "C",
        scratch.csv("all.csv"),
        table("u", json!({"preCopyScript": "INSERT INTO u VALUES (0); CALL unlucky()", "writeMethod": "CopyCommand"})),
    );
    scratch.pipeline([whole, copy("B", table("t", ranges), scratch.csv("some.csv")), after("A", "Succeeded", back)]);
    let run = scratch.run();
    let outputs = json!(["A", "B", "C"].map(|name| record(&run, name)["output"].clone()));
    assert_eq!(
        (each(&outputs, "rowsRead"), each(&outputs, "usedParallelCopies")),
        (json!([9000, 10, 9000]), json!([4, 1, 1]))
    );
    assert_eq!(scratch.sql("SELECT count(*) n, count(DISTINCT n) d FROM u"), json!([{"n": 9001, "d": 9001}]));
}

#[test]
#[ignore = "needs .ci/services"]
fn a_failed_load_says_when_mysql_could_not_undo_its_script() {
    let scratch = on_server("MYSQL", "AzureMySql");
    scratch.sql("CREATE TABLE `my t` (n int PRIMARY KEY); INSERT INTO `my t` VALUES (7)");
    scratch.write("lake/data/a.csv", "n\n1\n1\n");
    for (script, left) in [("DELETE FROM `my t`", json!([{"n": 7}])), ("TRUNCATE TABLE `my t`", json!([]))] {
        let sink = (
            scratch.dataset("AzureMySqlTable", "Db", json!({"tableName": "`my t`"})),
            json!({"preCopyScript": script}),
        );
        scratch.pipeline([copy("C", scratch.csv("a.csv"), sink)]);
        assert_eq!(
            scratch.fail(&["Duplicate"])["message"].as_str().unwrap().contains("already committed"),
            left == json!([])
        );
        assert_eq!(scratch.sql("SELECT * FROM `my t`"), left);
    }
    scratch.sql("ALTER TABLE `my t` ENGINE = MyISAM; INSERT INTO `my t` VALUES (7)");
    scratch.fail(&["MyISAM", "atomic = false"]);
    assert_eq!(scratch.sql("SELECT * FROM `my t`"), json!([{"n": 7}]));
}

#[test]
fn the_stand_in_takes_another_databases_tables_but_not_its_sql() {
    let scratch = Scratch::seeded();
    scratch.resource(
        "linkedService",
        "Db",
        json!({"type": "PostgreSqlV2", "typeProperties": {"server": "db.invalid"}}),
    );
    scratch.write("local/storage/pond/data/a.csv", "n\n1\n");
    let table =
        |settings| (scratch.dataset("PostgreSqlV2Table", "Db", json!({"schema": "public", "table": "t"})), settings);
    let load = copy("C", scratch.csv("a.csv"), table(json!({"tableOption": "autoCreate"})));
    scratch.pipeline([load, after("C", "Succeeded", lookup("L", table(json!({"query": "SELECT 'a' = 'A'"}))))]);
    assert_eq!(record(&scratch.fail(&["speaks T-SQL", "[linked-services]"]), "C")["status"], "Succeeded");
}

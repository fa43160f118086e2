//! Damaged input gives our parsers an error at worst, and never a crash. `PIPESHED_FUZZ_SEED` tries other damage.

use std::sync::Arc;

use pipeshed_factory::{Factory, LoadOptions};
use serde_json::{Value, json};

use crate::scratch::*;

const ODDITIES: [&str; 22] = [
    "'",
    "\"",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ";",
    "=",
    "@",
    ".",
    "-",
    "\\",
    "\n",
    "é",
    "😀",
    "\0",
    "null",
    "-2147483649",
    "99999999999999999999",
];

/// Each is a sample with some of its words dropped, doubled, or replaced by an oddity or another sample's word.
fn damaged(samples: &[&str], count: usize) -> Vec<String> {
    let mut dice =
        fastrand::Rng::with_seed(std::env::var("PIPESHED_FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let words = |text: &str| {
        let characters = Vec::from_iter(text.chars());
        Vec::from_iter(
            characters.chunk_by(|one, other| one.is_alphanumeric() && other.is_alphanumeric()).map(String::from_iter),
        )
    };
    let all = Vec::from_iter(samples.iter().flat_map(|sample| words(sample)));
    let one = |index: usize| {
        let mut parts = words(samples[index % samples.len()]);
        for _ in 0..dice.usize(1..4) {
            let at = dice.usize(..parts.len());
            parts[at] = match dice.u8(..4) {
                0 => String::new(),
                1 => parts[at].repeat(2),
                2 => dice.choice(ODDITIES).unwrap().into(),
                _ => dice.choice(&all).unwrap().clone(),
            };
        }
        parts.concat()
    };
    (0..count).map(one).collect()
}

#[test]
fn expressions() {
    let samples = [
        "@concat(substring('abcdef', 1, 3), string(json('{\"a\":[1,2.5]}')?.a[0]), 'it''s')",
        "x @{formatDateTime(addDays('2024-02-29T13:14:15Z', -400), 'dddd yyyy-MM-dd HH:mm:ss.fff zzz')} @@{y}",
        "@take(skip(split(replace('a,b,c', 'b', ''), ','), 1), div(mod(17, 5), 2))",
        "@xpath(xml('<a x=\"1\"><b>2</b></a>'), 'sum(/a/b[last()]) + count(//@x)')",
        "@convertTimeZone(addToTime('31 Jan 2024 1:02 PM', 13, 'Month'), 'UTC', 'W. Europe Standard Time', 'o')",
        "@if(greater(float('1e3'), int('7')), base64ToString('YQ=='), uriComponentToString('%C3%A9'))",
    ];
    let (scratch, cases) = (Scratch::empty(), damaged(&samples, 20_000));
    scratch.write("cases", String::from_iter(cases.iter().map(|case| format!("{}\n", json!({"expression": case})))));
    let finished =
        finish(scratch.command(&["eval", "--batch"]).stdin(std::fs::File::open(scratch.path("cases")).unwrap()));
    let answers = Vec::from_iter(finished.out.lines());
    assert_eq!(answers.len(), cases.len(), "{:?}: {}", cases.get(answers.len()), finished.err);
    assert!(answers.iter().filter(|answer| answer.starts_with("{\"value\"")).count() > 500);
}

#[test]
fn arm_templates() {
    let expressions = [
        "[concat(parameters('p'), '/', variables('v').names[copyIndex(0)])]",
        "[format('{0}-{1}', substring(toLower(parameters('p')), 0, 2), last(split('a/b', '/')))]",
        "[if(equals(length(variables('v').names), 2), json('{\"a\": 1}'), replace('it''s', 's', string(add(1, 2))))]",
    ];
    let template = |value: &str| {
        let wait = activity("W", "Wait", json!({"waitTimeInSeconds": value}));
        json!({
            "parameters": {"p": {"type": "string", "defaultValue": "Shop"}},
            "variables": {"v": {"names": ["A", "B"]}},
            "resources": [{"type": "Microsoft.DataFactory/factories/pipelines", "name": expressions[0], "copy": {"count": 2}, "properties": {"activities": [wait]}}]
        })
        .to_string()
    };
    let (scratch, mut loaded) = (Scratch::empty(), 0);
    for case in damaged(&expressions, 2000).iter().map(|each| template(each)).chain(damaged(&[&template("1")], 2000)) {
        scratch.write("t.json", &case);
        let load = || Factory::load(&scratch.path("t.json"), &LoadOptions::default()).map(|factory| factory.check());
        loaded += usize::from(std::panic::catch_unwind(std::panic::AssertUnwindSafe(load)).expect(&case).is_ok());
    }
    assert!(loaded > 2000);
}

#[test]
fn t_sql_batches() {
    struct Brief(std::sync::atomic::AtomicU32);
    impl pipeshed_tsql::Host for Brief {
        fn now(&self) -> jiff::Timestamp {
            jiff::Timestamp::UNIX_EPOCH
        }

        fn should_stop(&self) -> bool {
            self.0.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 200
        }
    }
    let samples = [
        "SELECT TOP 2 a.n, COUNT(*), MAX(LEFT(b.s, 2)) FROM t a LEFT JOIN t b ON a.n = b.n + 1 WHERE a.s LIKE N'[a-c]%' GROUP BY a.n ORDER BY 2 DESC",
        "WITH c AS (SELECT 1 n UNION ALL SELECT n + 1 FROM c WHERE n < 5) SELECT ROW_NUMBER() OVER (ORDER BY n) r FROM c FOR JSON PATH",
        "DECLARE @i int = 0, @d date = '20240229'; WHILE @i < 3 BEGIN SET @i += 1; PRINT CONVERT(varchar(9), DATEADD(month, @i, @d), 112) END",
        "MERGE t USING (VALUES (1, 'x')) v (n, s) ON t.n = v.n WHEN MATCHED THEN UPDATE SET s = v.s WHEN NOT MATCHED THEN INSERT VALUES (v.n, v.s) OUTPUT $action;",
        "CREATE OR ALTER PROC p @x decimal(9, 2) = 1.5 AS /* a /* b */ */ SELECT STUFF('abc', 2, 1, @x), SUBSTRING('é', 0, 2), ROUND(@x / 3, 1)\nGO\nEXEC p 0x01",
        "BEGIN TRY CREATE TABLE #u (k int IDENTITY(1, 1) PRIMARY KEY, v nchar(3) CHECK (v <> '')); INSERT #u SELECT value FROM OPENJSON('[1]') END TRY BEGIN CATCH THROW END CATCH",
    ];
    let (scratch, host, mut succeeded) = (Scratch::empty(), || Arc::new(Brief(0.into())), 0);
    let database = pipeshed_tsql::Database::open(&scratch.path("db"), None, &*host()).unwrap();
    let run = |text: &str| database.session(host()).run(text, &mut [], &mut ()).is_ok();
    assert!(run("CREATE TABLE t (n int, s nvarchar(9)); INSERT t VALUES (1, 'a'), (2, NULL)"));
    for case in damaged(&samples, 6000) {
        succeeded += usize::from(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&case))).expect(&case));
    }
    assert!(succeeded > 100);
}

/// `check` reads each as it would to sign in, and reaches nothing.
#[test]
fn connection_strings() {
    let scratch = Scratch::empty();
    let kinds = [
        (
            "AzureSqlDatabase",
            "AzureSqlTable",
            "Server=tcp:sql.invalid,1433;Initial Catalog=\"a;b\";User ID=u;Password='it''s';Encrypt=True",
        ),
        (
            "AzurePostgreSql",
            "AzurePostgreSqlTable",
            "host=pg.invalid;port=5432;database=d;uid=u;password={p;}}};sslMode=3",
        ),
        (
            "AzureBlobStorage",
            "Binary",
            "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=YQ==;BlobEndpoint=https://a.invalid/;EndpointSuffix=invalid",
        ),
    ];
    for (kind, dataset, sample) in kinds {
        for (index, text) in damaged(&[sample], 300).into_iter().enumerate() {
            let name = format!("{kind}{index}");
            scratch.service(&name, kind, json!({"connectionString": text}));
            let source = (scratch.dataset(dataset, &name, json!({"table": "t"})), json!({}));
            scratch.resource("pipeline", &name, json!({"activities": [lookup("L", source)]}));
        }
    }
    for default in ["live", "local"] {
        scratch.write("environments/local.toml", format!("default = '{default}'"));
        let finished = scratch.call(&["check", "--json"]);
        let report = serde_json::from_str::<Value>(&finished.out).expect(&finished.err);
        assert_eq!(report["pipelines"].as_array().unwrap().len(), 900);
    }
}

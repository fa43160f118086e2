use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{SHOP, scratch};
use crate::Host;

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
fn deep_or_long_statements_end_in_an_answer_or_an_error() {
    let mut scratch = scratch(SHOP);
    assert_eq!(scratch.answer(&format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000))), "error 191");
    assert_eq!(scratch.answer(&format!("SELECT {}1{}", "(SELECT ".repeat(20), ")".repeat(20))), "1");
    assert_eq!(scratch.answer(&format!("SELECT Id FROM Item WHERE Id IN (4{})", ", 9".repeat(5000))), "4");
}

#[test]
fn common_tables_windows_and_apply() {
    scratch(SHOP).check_lines(
        r#"
        WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT SUM(i) FROM n => 10
        WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n => error 530
        WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) SELECT MAX(i) FROM n OPTION (MAXRECURSION 0) => 500
        SELECT Id, RANK() OVER (ORDER BY Kind), LAG(Id, 1, 0) OVER (ORDER BY Id) FROM Item ORDER BY Id => 1|2|0; 2|2|1; 3|4|2; 4|1|3
        SELECT SUM(Price) OVER (ORDER BY Id ROWS 1 PRECEDING) FROM Item WHERE Id < 3 ORDER BY Id => 0.1000000000; 0.3000000000
        SELECT TOP 2 WITH TIES Id FROM Item ORDER BY LEN(Kind) DESC => 1; 2; 3
        SELECT Id FROM Item ORDER BY Id OFFSET 1 ROWS FETCH NEXT 2 ROWS ONLY => 2; 3
        SELECT Id FROM Item EXCEPT SELECT ItemId FROM Sale INTERSECT SELECT 1 ORDER BY 1 => 2; 3; 4
        SELECT Id, a FROM Item OUTER APPLY (SELECT TOP 1 Amount a FROM Sale WHERE ItemId = Id ORDER BY a DESC) s WHERE Id < 3 => 1|2.2501; 2|Null
        SELECT k, v FROM Item CROSS APPLY (VALUES (Id, Name), (-Id, Kind)) p (k, v) WHERE Id = 1 => 1|apple; -1|a
        SELECT STRING_AGG(Name, ',') WITHIN GROUP (ORDER BY Name DESC) FROM Item => Zebra,Éclair,Banana,apple
        SELECT STUFF((SELECT '<' + Name FROM Item WHERE Id < 3 ORDER BY Id FOR XML PATH('')), 1, 4, '') => apple&lt;Éclair
        SELECT Id, Sold AS [a.b], Kind FROM Item WHERE Id IN (1, 4) FOR JSON PATH => [{"Id":1,"a":{"b":"2024-01-31"},"Kind":"a"},{"Id":4}]
        SELECT * FROM (SELECT Id FROM Item ORDER BY Id) d => error 1033
        SELECT * FROM (SELECT Id, Id FROM Item) d => error 8156
        "#,
    );
}

#[test]
fn joins_and_subqueries_without_an_index_do_not_compare_each_pair() {
    // The session is stopped once SQLite has asked 100 times, which is after ten million steps.
    struct Budget(AtomicU32);
    impl Host for Budget {
        fn now(&self) -> jiff::Timestamp {
            jiff::Timestamp::UNIX_EPOCH
        }

        fn should_stop(&self) -> bool {
            self.0.fetch_add(1, Ordering::Relaxed) > 100
        }
    }
    let mut tables = scratch(
        "SELECT value Id, CONCAT('k', value) Code INTO a FROM GENERATE_SERIES(1, 4000)
         SELECT value Id, CONCAT('K', value, ' ') Code INTO b FROM GENERATE_SERIES(3001, 7000)
         INSERT b VALUES (NULL, NULL), (4000, 'k4000')",
    );
    for case in [
        ("SELECT COUNT(*) FROM a WHERE NOT EXISTS (SELECT * FROM b WHERE b.Code = a.Code)", "3000"),
        ("SELECT SUM(n) FROM (SELECT (SELECT COUNT(*) FROM b WHERE b.Id = a.Id) n FROM a) d", "1001"),
        ("SELECT COUNT(x.Id) FROM a OUTER APPLY (SELECT TOP 1 Id FROM b WHERE b.Code = a.Code ORDER BY Id) x", "1000"),
        ("SELECT COUNT(*) FROM a JOIN b ON LTRIM(a.Code) = LTRIM(b.Code)", "1001"),
        ("SELECT COUNT(*), COUNT(b.Id) FROM a LEFT JOIN b ON a.Id = b.Id - 1 AND b.Id < 3003", "4000|2"),
        ("SELECT COUNT(*) FROM a JOIN (SELECT Code FROM b) d ON LTRIM(d.Code) = LTRIM(a.Code)", "1001"),
        ("SELECT COUNT(d.Next) FROM a LEFT JOIN (SELECT Id + 1 Next FROM b) d ON d.Next = a.Id", "999"),
        ("SELECT COUNT(*), COUNT(a.Id), COUNT(b.Id) FROM a FULL JOIN b ON a.Code = b.Code", "7002|4001|4001"),
        ("SELECT COUNT(*), COUNT(a.Id) FROM a RIGHT JOIN b ON ISNULL(a.Id, 0) = ISNULL(b.Id, 0)", "4002|1001"),
        ("UPDATE b SET Id = -1 FROM a JOIN b ON a.Id + 0 = b.Id + 0; SELECT COUNT(*) FROM b WHERE Id = -1", "1001"),
        ("DELETE a WHERE EXISTS (SELECT 1 FROM a x WHERE x.Id = a.Id - 1); SELECT * FROM a", "1|k1"),
    ] {
        tables.session = tables.database.session(Arc::new(Budget(0.into())));
        tables.check(&[case]);
    }
}

#[test]
fn a_join_converts_only_the_rows_that_it_keeps_and_a_subquery_keeps_their_order() {
    let mut tables = scratch(
        "SELECT 1 Id INTO a
         CREATE TABLE b (Id int, Kind char, Text varchar(9)); INSERT b VALUES (1, 't', 'z'), (1, 'n', '1'), (0, 't', 'y')",
    );
    tables.check(&[
        ("SELECT b.Text FROM a LEFT JOIN b ON b.Kind = 'n' AND a.Id = CAST(b.Text AS int)", "1"),
        ("SELECT b.Text FROM b RIGHT JOIN a ON b.Kind = 'n' AND CAST(b.Text AS int) = a.Id", "1"),
        ("SELECT COUNT(*) FROM a LEFT JOIN b ON b.Id <> 0 AND a.Id = 1 / b.Id", "2"),
        ("SELECT (SELECT TOP 1 Text FROM b WHERE b.Id = a.Id) FROM a", "z"),
        ("SELECT (SELECT STRING_AGG(Text, '') FROM b WHERE b.Id = a.Id) FROM a", "z1"),
        ("SELECT (SELECT Text + '' FROM b WHERE b.Id = a.Id FOR XML PATH('')) FROM a", "z1"),
    ]);
}

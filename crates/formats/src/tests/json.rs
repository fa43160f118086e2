use pipeshed_scalar::{Scalar, Type};
use proptest::prelude::*;

use super::{Rows, assert_mentions, codes, display, rows_of, seeded, stream_of, with_input};
use crate::json::{Layout, read, write};
use crate::{Column, Encoding, Notes, Result, Table};

fn table(text: &str, layout: &Layout, notes: &Notes) -> Result<Table<'static>> {
    with_input("in.json", text.as_bytes(), notes, |input| read(input, Encoding::default(), layout))
}

fn shown(text: &str, layout: &Layout) -> Result<String> {
    table(text, layout, &Notes::default()).and_then(|table| display(&table.columns, table.batches))
}

fn written(table: Table<'_>, as_array: bool) -> String {
    let mut out = Vec::new();
    write(&table.columns, table.batches, as_array, Encoding::named("UTF-8 without BOM").unwrap(), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn every_layout_of_a_file_gives_the_same_rows() {
    for text in [
        r#"[{"a": "}\"["}, {"a": "2"}]"#,
        "\u{feff}{\"a\":\"}\\\"[\"}\r\n\r\n{\"a\":\"2\"}\r\n",
        r#"{"a":"}\"["}{"a":"2",}"#,
    ] {
        assert_eq!(shown(text, &Layout::Flat).unwrap(), "a; }\"[; 2");
    }
    assert_eq!(shown(" [ ] ", &Layout::Flat).unwrap(), "");
}

#[test]
fn later_keys_are_kept_and_types_lose_nothing() {
    let text = r#"{"i": 1, "f": 1, "d": 0.5, "mixed": 1, "o": null}
                  {"i": -9223372036854775808, "f": 0.30000000000000004, "d": 12345678901234567890.12, "mixed": "007", "o": {"p": [1, {"q": " "}]}}"#;
    let notes = Notes::default();
    let table = table(text, &Layout::Flat, &notes).unwrap();
    let kinds = Vec::from_iter(table.columns.iter().map(|column| column.number_kind.unwrap_or(column.kind)));
    assert_eq!(
        kinds,
        [Type::Int64, Type::Double, Type::Decimal { precision: 38, scale: 2 }, Type::String, Type::String]
    );
    let expected = r#"i|f|d|mixed|o.p; 1|1|0.5|1|∅; -9223372036854775808|0.30000000000000004|12345678901234567890.12|007|[1,{"q":" "}]"#;
    assert_eq!(
        (display(&table.columns, table.batches).unwrap().as_str(), codes(&notes)),
        (expected, vec!["later-keys"])
    );
}

#[test]
fn a_collection_gives_a_row_for_each_element() {
    let text = r#"[{"id": 1, "lines": [{"n": 5, "t": ["x"]}, {"n": 6}]}, {"id": 2, "lines": []}]"#;
    let layout = Layout::Paths {
        paths: ["$['id']", "n", "['t'][0]", "$.no.such"].map(String::from).into(),
        collection: Some("$.lines".into()),
    };
    let notes = Notes::default();
    let table = table(text, &layout, &notes).unwrap();
    assert!(display(&table.columns, table.batches).unwrap().ends_with("; 1|5|x|∅; 1|6|∅|∅"));
    assert_eq!(codes(&notes), ["empty-collections"]);
    assert_mentions(shown(r#"{"Lines": [{"n": 1}]}"#, &layout), &["does not find 'lines'", "'Lines'"]);
    assert_mentions(shown(r#"{"lines": "[]"}"#, &layout), &["a string"]);
}

#[test]
fn whole_objects_survive_any_cut_into_chunks() {
    let object =
        |index: usize| format!(r#"{{"n":1.10,"s":"{}{}"}}"#, " ".repeat(index % 7), r#"\\\""#.repeat(index % 50));
    let objects = Vec::from_iter((0..12_000).map(object));
    let text = format!("[\n  {}\n]", objects.join(" ,\n  ").replace("\"n\":", "\n\"n\" : "));
    assert!(written(table(&text, &Layout::Whole, &Notes::default()).unwrap(), false) == objects.join("\r\n") + "\r\n");
    assert!(
        written(table(&text, &Layout::Whole, &Notes::default()).unwrap(), true)
            == format!("[{}]\r\n", objects.join(",\r\n"))
    );
}

#[test]
fn bad_json_is_named_with_its_line() {
    let deep = format!("{{\"a\":{}", "[".repeat(10_000));
    for (text, words) in [
        ("{\"a\":1}\n{\"a\" 2}", ["in.json, line 2", "not JSON"]),
        ("[{\"a\":1},\n{\"a\":2}", ["line 2", "ends in the middle"]),
        ("{\"a\":1}\n{\"a\":\"x", ["line 2", "ends in the middle"]),
        ("// note\n{}", ["line 1", "comment"]),
        ("[1, 2]", ["line 1", "must hold objects"]),
        ("{\"a.b\":1,\"a\":{\"b\":2}}", ["line 1", "two values"]),
        (&deep, ["line 1", "limit of 90"]),
    ] {
        assert_mentions(shown(text, &Layout::Flat), &words);
    }
}

#[test]
fn one_large_object_is_unrolled_a_stretch_at_a_time() {
    let elements = Vec::from_iter((0..60_000).map(|number| format!(r#"[{number}, "],\"{{"]"#))).join(",\n");
    let object = |id| {
        format!(r#"{{"rows": [1], "d": {{"x": {{"rows": []}}, "s": "rows", "ro\u0077s": [{elements}]}}, "id": {id}}}"#)
    };
    let text = format!("[{},\n{{\"id\": 8}}, {}]", object(7), object(9));
    let layout = Layout::Paths { paths: ["$.id", "[0]"].map(String::from).into(), collection: Some("$.d.rows".into()) };
    let table = table(&text, &layout, &Notes::default()).unwrap();
    let batches = table.batches.results().collect::<Result<Vec<_>>>().unwrap();
    let last = batches.iter().rfind(|batch| batch.rows > 0).unwrap();
    assert_eq!((table.documents, batches.len() > 8), (Some(3), true));
    assert_eq!(last.origin.describe(last.rows - 1), "in.json, line 120000");
    let expected = [7, 9].iter().flat_map(|id| (0..60_000).map(move |number| format!("; {id}|{number}")));
    assert!(shown(&text, &layout).unwrap() == format!("$.id|[0]{}", String::from_iter(expected)));
    assert_mentions(shown(&text[..text.len() - 30], &layout), &["ends in the middle"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_and_number_comes_back_as_it_was_written(
        values in prop::collection::vec((r#"[a"\\/{}\[\],:\x00\n\u{2028}é😀 ]{0,12}"#, any::<i64>(), any::<bool>()), 1..40),
        as_array: bool,
    ) {
        let columns = [("text", Type::String), ("number", Type::Int64), ("flag", Type::Boolean)].map(|(name, kind)| Column::new(name, kind));
        let row = |(text, number, flag): (String, i64, bool)| vec![Scalar::String(text.into()), Scalar::Int(number), Scalar::Boolean(flag)];
        let rows: Rows = values.into_iter().map(row).collect();
        let text = written(Table::new("out.json".into(), columns.to_vec(), stream_of(&columns, &rows)), as_array);
        let read = table(&text, &Layout::Flat, &Notes::default()).unwrap();
        prop_assert_eq!(written(read, as_array), text.clone());
        let texts = table(&text, &Layout::Flat, &Notes::default()).and_then(|read| rows_of(&read.columns, read.batches)).unwrap();
        prop_assert!(texts.iter().map(|row| &row[0]).eq(rows.iter().map(|row| &row[0])));
    }
}

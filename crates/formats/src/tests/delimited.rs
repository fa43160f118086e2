use std::io::{Cursor, Read};

use pipeshed_scalar::{Scalar, Type};
use proptest::prelude::*;

use super::{Rows, assert_mentions, codes, display, rows_of, seeded, stream_of, text_table, with_header};
use crate::delimited::{Dialect, RowEnd, read_in_chunks, write};
use crate::{Column, Encoding, Notes, Result};

/// Also checks that it makes no difference where the file is cut into chunks.
fn read(bytes: impl AsRef<[u8]>, dialect: &Dialect) -> Result<String> {
    let in_chunks = |size| {
        let table = read_in_chunks("in.csv", Cursor::new(bytes.as_ref().to_vec()), dialect, &Notes::default(), size)?;
        display(&table.columns, table.batches)
    };
    let whole = in_chunks(1 << 16);
    (1..9).for_each(|size| assert_eq!(in_chunks(size).ok(), whole.clone().ok(), "in chunks of {size}"));
    whole
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_rows() {
    let utf16 = Vec::from_iter("\u{feff}a,b\r\n1,é\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    let variants: [&[u8]; 7] = [
        "a,b\n1,é".as_bytes(),
        "\u{feff}a,b\r\n1,é\r\n".as_bytes(),
        "a,b\r1,é\r".as_bytes(),
        "\n\na,b\n\n1,é\n\r\n  \n".as_bytes(),
        "\"a\",\"b\"\n\"1\",\"é\"\n".as_bytes(),
        "a,b,,\n1,é,,\n".as_bytes(),
        &utf16,
    ];
    variants.iter().for_each(|bytes| assert_eq!(read(bytes, &with_header()).unwrap(), "a|b; 1|é"));
}

#[test]
fn quotes_and_backslashes_are_read_as_they_were_meant() {
    let text = "a,b\n\"say \"\"hi\"\"\",\"C:\\temp\"\n\"x\\\"y\\\\\",5\" disk\n\"two\nlines, one value\",\"\"\nshort\n";
    assert_eq!(
        read(text, &with_header()).unwrap(),
        "a|b; say \"hi\"|C:\\temp; x\"y\\|5\" disk; two\nlines, one value|∅; short|∅"
    );
    for (escape, expected) in [(b'\\', vec!["doubled-quotes"]), (b'"', vec![])] {
        let (notes, dialect) = (Notes::default(), Dialect { escape: Some(escape), ..Dialect::default() });
        let table = text_table(b"\"a\"\"b\"", &dialect, &notes).unwrap();
        assert_eq!(
            (display(&table.columns, table.batches).unwrap().as_str(), codes(&notes)),
            ("Prop_0; a\"b", expected)
        );
    }
}

#[test]
fn each_setting_of_the_dialect_is_followed() {
    let base = with_header;
    for (text, dialect, expected) in [
        ("a||b\n1|2||\"x||y\"\n", Dialect { delimiter: "||".into(), ..base() }, "a|b; 1|2|x||y"),
        ("a¦b\n§¦2\n", Dialect { delimiter: "¦".into(), ..base() }, "a|b; §|2"),
        ("a,b\n\"1\\,2,3\\\\\n", Dialect { quote: None, ..base() }, "a|b; \"1,2|3\\"),
        ("a,b,c,d\n\\N,,\"\\N\"\n", Dialect { null_value: "\\N".into(), ..base() }, "a|b|c|d; ∅||\\N|∅"),
        ("a,b~1,x\ny~", Dialect { row_end: RowEnd::Byte(b'~'), ..base() }, "a|b; 1|x\ny"),
        ("Report \"Q1\r\n\r\nby us\r\na,b\r\n1,2\r\n", Dialect { skip_lines: 2, ..base() }, "a|b; 1|2"),
        ("one\n", Dialect { skip_lines: 5, ..base() }, ""),
    ] {
        assert_eq!(read(text, &dialect).unwrap(), expected);
    }
    let table =
        text_table(b"a,b\r\n1,x\ny\r\n", &Dialect { row_end: RowEnd::CrLf, ..base() }, &Notes::default()).unwrap();
    assert_eq!(display(&table.columns, table.batches).unwrap(), "a|b; 1|x\ny");
    assert_eq!(
        read(b"a\n\xe9\x80\n", &Dialect { encoding: Encoding::named("WINDOWS-1252").unwrap(), ..base() }).unwrap(),
        "a; é€"
    );
}

#[test]
fn bad_input_names_its_line_and_the_setting() {
    let cases: [(&[u8], &[&str]); 8] = [
        (b"a,b\n\"x\ny\",2\n\xe9,3\n", &["in.csv, line 4", "encodingName"]),
        (b"\xff\xfea\0\n\0\x00\xd8x\0", &["line 2", "UTF-16LE"]),
        (b"a\0,\0b\0", &["encodingName"]),
        (b"a,b\n1,2\n1,2,3\n", &["line 3", "columnDelimiter"]),
        (b"Title,,\na,b,c\n", &["line 2", "skipLineCount"]),
        (b"a,b\n1,\"open\n2,3\n", &["line 2", "never closed"]),
        (b"a,b\n\"C:\\\",\"x\"\n", &["line 2", "escapeChar"]),
        (b"a,a\n", &["line 1", "Two columns"]),
    ];
    cases.iter().for_each(|(bytes, words)| assert_mentions(read(bytes, &with_header()), words));
}

#[test]
fn one_column_is_doubted_when_it_looks_like_more() {
    for (text, expected) in [
        ("a;b\n1;2\n", Some("columnDelimiter")),
        ("Title\na,b\n", Some("skipLineCount")),
        ("name\n\"x, y\"\nz;w\n", None),
    ] {
        let doubt = text_table(text.as_bytes(), &with_header(), &Notes::default()).unwrap().doubt;
        assert_eq!(doubt.is_some(), expected.is_some(), "{text}");
        assert!(doubt.zip(expected).is_none_or(|(doubt, word)| doubt.message.contains(word)));
    }
}

#[test]
fn a_quote_that_never_closes_is_refused_without_reading_on_for_ever() {
    let endless = Cursor::new("a\n1\n\"").chain(std::io::repeat(b'x'));
    let table = crate::delimited::read("in.csv", endless, &with_header(), &Notes::default()).unwrap();
    assert_mentions(display(&table.columns, table.batches), &["line 3", "limit of 32 MiB"]);
}

#[test]
fn strings_are_quoted_and_other_values_are_not() {
    let columns = [Column::new("a,b", Type::String), Column::new("n", Type::Double), Column::new("ok", Type::Boolean)];
    let rows = vec![
        vec![Scalar::String("x\"\\".into()), Scalar::Double(0.00001), Scalar::Boolean(true)],
        vec![Scalar::Null; 3],
    ];
    let mut out = Vec::new();
    assert_eq!(write(&columns, stream_of(&columns, &rows), &with_header(), &mut out).unwrap(), 2);
    assert_eq!(String::from_utf8(out).unwrap(), "\u{feff}\"a,b\",n,ok\r\n\"x\\\"\\\\\",1E-05,True\r\n,,\r\n");
}

#[test]
fn what_could_not_be_read_back_is_not_written() {
    let columns = [Column::new("a", Type::String)];
    let latin = Dialect { encoding: Encoding::named("ISO-8859-1").unwrap(), ..with_header() };
    for (value, dialect, word) in
        [("x\ny", Dialect { quote: None, ..with_header() }, "quoteChar"), ("東", latin, "encodingName")]
    {
        let written =
            write(&columns, stream_of(&columns, &vec![vec![Scalar::String(value.into())]]), &dialect, &mut Vec::new());
        assert_mentions(written.map(|rows| rows.to_string()), &[word]);
    }
}

fn dialects() -> impl Strategy<Value = Dialect> {
    let delimiter = prop::sample::select(vec![",", "\t", "|~", "¦"]);
    let row_end = prop::sample::select(vec![RowEnd::Any, RowEnd::Lf, RowEnd::Byte(b'#')]);
    let encoding = prop::sample::select(vec!["UTF-8", "UTF-16", "UTF-8 without BOM"]);
    (delimiter, row_end, prop::sample::select(vec![b'\\', b'"']), encoding).prop_map(
        |(delimiter, row_end, escape, encoding)| Dialect {
            delimiter: delimiter.into(),
            row_end,
            escape: Some(escape),
            null_value: "\\N".into(),
            encoding: Encoding::named(encoding).unwrap(),
            ..with_header()
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_comes_back_as_it_was_written(
        dialect in dialects(),
        cells in prop::collection::vec(prop::option::of("[a\",\\\\\r\n\t|~#N¦é東 ]{0,20}"), 0..60),
        width in 1..4_usize,
        chunk_bytes in 1..200_usize,
    ) {
        let columns = Vec::from_iter((0..width).map(|index| Column::new(format!("c{index}"), Type::String)));
        let cell = |text: &Option<String>| text.clone().map_or(Scalar::Null, |text| Scalar::String(text.into()));
        let rows: Rows = cells.chunks_exact(width).map(|row| row.iter().map(cell).collect()).collect();
        let mut bytes = Vec::new();
        write(&columns, stream_of(&columns, &rows), &dialect, &mut bytes).unwrap();
        let table = read_in_chunks("out.csv", Cursor::new(bytes), &dialect, &Notes::default(), chunk_bytes + 20).unwrap();
        prop_assert_eq!(rows_of(&columns, table.batches).unwrap(), rows);
    }

    #[test]
    fn any_bytes_read_the_same_however_they_are_cut(text in "[a\",\\\\\r\né]{0,40}", quote: bool) {
        let _ = read(text, &Dialect { quote: quote.then_some(b'"'), ..Dialect::default() });
    }
}

#[test]
fn dos_code_pages_and_utf_32_are_read_and_written() {
    for (name, bytes) in
        [("IBM850", &b"\x82"[..]), ("IBM00858", b"\x82"), ("UTF-32", b"\xE9\0\0\0"), ("UTF-32BE", b"\0\0\0\xE9")]
    {
        let encoding = Encoding::named(name).unwrap();
        assert_eq!(encoding.encode("é".into()).unwrap(), bytes);
        let dialect = Dialect { encoding, ..Dialect::default() };
        assert_eq!(read([encoding.byte_order_mark(), bytes].concat(), &dialect).unwrap(), "Prop_0; é");
    }
    assert_mentions(read(b"\xFF\xFE\0\0a\0\0\0\n\0\0\0b", &Dialect::default()), &["line 2", "UTF-32"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    /// A blank line makes a chunk untidy, and so has it read field by field.
    #[test]
    fn a_tidy_chunk_reads_as_any_other(
        rows in prop::collection::vec((prop::array::uniform3(r#"[aé]{0,15}|"([aé,\n\r]|""){0,40}""#), "\r?\n"), 1..12),
        damage in prop::option::of((any::<prop::sample::Index>(), r#"[",\\\r\n]"#)),
        escape in prop::sample::select(vec![b'\\', b'"']),
    ) {
        let mut body = String::from_iter(rows.iter().map(|(fields, end)| fields.join(",") + end));
        damage.iter().for_each(|(at, text)| body.insert_str(body.floor_char_boundary(at.index(body.len())), text));
        let read = |header: &str| {
            let notes = Notes::default();
            let table = text_table(format!("{header}{body}").as_bytes(), &Dialect { escape: Some(escape), ..with_header() }, &notes).ok()?;
            Some((rows_of(&table.columns, table.batches).ok()?, codes(&notes)))
        };
        prop_assert_eq!(read("a,b,c\n"), read("a,b,c\n\n"));
    }
}

#[test]
fn what_other_programs_leave_in_a_file_is_dropped_or_named() {
    let whole = |bytes: &[u8], encoding: &str| {
        let dialect = Dialect { encoding: Encoding::named(encoding).unwrap(), ..with_header() };
        let table = text_table(bytes, &dialect, &Notes::default())?;
        table.doubt.map_or_else(|| display(&table.columns, table.batches), Err)
    };
    assert_eq!(whole("\u{feff}\u{feff}a,b\r\n1,2\r\n\x1a".as_bytes(), "UTF-8").unwrap(), "a|b; 1|2");
    assert_eq!(whole(b"a,b\n1, \"x\"\n", "UTF-8").unwrap(), "a|b; 1| \"x\"");
    let cases: [(&[u8], &str, &str); 10] = [
        (b"a,b\r\n1,x\r\n2\0,\0y\0\r\0\n\0", "UTF-8", "UTF-16 has been appended"),
        ("\u{feff}a,b\n1,x\n\u{feff}a,b\n2,y\n".as_bytes(), "UTF-8", "line 3: A second file"),
        (b"Name;Price, EUR\na;1,5\nb;2,5\n", "UTF-8", "semicolons"),
        (b"\"a\";\"b\"\n", "UTF-8", "separated by ';'"),
        (b"a,b,c\n1, \"Doe, J\"\n", "UTF-8", "A space stands before"),
        (b"a\0,\0\xe9\0", "UTF-8", "UTF-16"),
        (b"PK\x03\x04\xff", "UTF-8", "workbook"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "UTF-8", "git lfs pull"),
        (b"id,name\n1,a\n2,b\n", "UTF-16", "The file is UTF-8"),
        ("a\nZürich\n".as_bytes(), "WINDOWS-1252", "The file is UTF-8"),
    ];
    cases.iter().for_each(|(bytes, encoding, words)| assert_mentions(whole(bytes, encoding), &[words]));
}

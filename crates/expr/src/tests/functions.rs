use super::{check, evaluate};
use crate::functions::FUNCTIONS;
use crate::{float_text, write_single};

#[test]
fn the_manual_names_every_function() {
    let manual = include_str!("../../../../docs/expressions.md");
    for name in FUNCTIONS.iter().map(|function| function.name) {
        assert!(manual.contains(&format!("`{name}`")) || manual.contains(&format!("`{name}(")), "{name}");
    }
}

#[test]
fn strings_count_utf16_units_and_map_case_one_to_one() {
    check(
        r#"
        @concat('n', 2.0, true, null, createArray(2.0, true, null)) => "n2True[2.0,true,null]"
        @substring('x🦀yz', 3, 2) => "yz"
        @substring('x🦀', 0, 2) => "x�"
        @substring('xyz', 3, 0) => error: the text has 3 characters
        @replace('ooOoo', 'oo', '0') => "0O0"
        @replace('x', '', 'y') => error: not empty
        @split(';x;;', ';') => ["","x","",""]
        @toUpper('maß ﬁ ᾳ') => "MAß ﬁ ᾼ"
        @toLower('İΣ') => "iσ"
        @trim(' x ') => "x"
        @join(createArray(1, null, false), '-') => "1--False"
        "#,
    );
}

#[test]
fn searches_ignore_case_and_composition_but_not_accents() {
    check(
        r#"
        @indexOf('Report.CSV', '.csv') => 6
        @lastIndexOf('🦀ñ🦀Ñ', 'ñ') => 5
        @indexOf(decodeUriComponent('n%CC%83n'), 'n') => 2
        @startsWith(decodeUriComponent('n%CC%83u'), 'Ñ') => true
        @endsWith('año', 'no') => false
        @lastIndexOf('año', '') => 3
        @indexOf('x', 'y') => -1
        "#,
    );
}

#[test]
fn collections_use_strict_equality() {
    check(
        r#"
        @union(createArray(1, 1.0, 'a'), createArray('A', 1)) => [1,1.0,"a","A"]
        @union(json('[{x:1,y:2}]'), json('[{y:2,x:1}]')) => [{"x":1,"y":2}]
        @union(json('{x:1,y:2}'), json('{z:3,x:4}')) => {"x":4,"y":2,"z":3}
        @union(array(1), json('{}')) => error: an Array as argument 2, but found an empty Object
        @intersection(createArray(5, 4, 5, 3), createArray(3, 5)) => [5,3]
        @intersection(json('{x:1,y:2}'), json('{x:1,y:3}')) => {"x":1}
        @createArray(contains('Tea', 'tea'), contains(json('{Tea:1}'), 'tea'), contains(array(1), 1.0)) => [false,true,false]
        @createArray(first(''), last(json('[]')), last('tea'), take('tea', 9), skip(range(3, 3), 2)) => ["",null,"a","tea",[5]]
        @createArray(empty(null), empty(' '), length('🦀'), array(array(7))) => [true,false,2,[7]]
        @take('tea', -2) => error: 0 or more
        "#,
    );
}

#[test]
fn logic_skips_what_it_does_not_need_and_coerces_nothing() {
    check(
        r#"
        @createArray(and(false, nope()), or(true, nope()), if(false, nope(), 3), coalesce(null, '', nope())) => [false,true,3,""]
        @or(false, 0) => error: a Boolean as argument 2, but found the Integer 0
        @if(null, 1, 2) => error: found null
        @createArray(equals(3, 3.0), equals(true, 1), not(equals('x', 'X'))) => [true,false,true]
        @createArray(less('x', 'X'), less('X', 'y'), less('ñ', 'o'), less('_', '0'), greaterOrEquals(2.0, 2)) => [true,true,true,true,true]
        @greater('2', 1) => error: a String as argument 2
        "#,
    );
}

#[test]
fn arithmetic_stays_integer_until_a_float_joins() {
    check(
        r#"
        @createArray(div(-9, 2), mod(-9, 2), div(9, 2.0), mul(4, 0.5), sub(1, 3)) => [-4,-1,4.5,2.0,-2]
        @add(9223372036854775807, 1) => error: overflows
        @mul(1e300, 1e300) => error: overflows
        @mod(1, 0.0) => error: by zero
        @createArray(min(4, 2, 9.5), max(createArray(4, 9))) => [2.0,9]
        @max(createArray(4, 'x')) => error: index 1 holds the String 'x'
        @range(0, 100001) => error: 100,000
        @createArray(rand(6, 6), rand(6, 7)) => [6,6]
        @rand(2, 1) => error: minimum
        "#,
    );
}

#[test]
fn conversions_lose_no_digits() {
    check(
        r#"
        @createArray(int('9007199254740993'), int('-2.50e1'), int('12,345'), int(8.0), int('-0')) => [9007199254740993,-25,12345,8,0]
        @int('1.0000000000000000001') => error: whole number
        @int('2,5') => error: a comma
        @float('0,125') => error: a comma
        @createArray(float(' 7- '), float('1,234.5'), float(false)) => [-7.0,1234.5,0.0]
        @float('inf') => error: a number
        @createArray(bool(' tRUE'), bool(0)) => [true,false]
        @string(variables('exact')) => "12345678901234567.891"
        @less(variables('exact'), variables('nextExact')) => true
        @length(union(array(variables('exact')), array(variables('nextExact')))) => 2
        @equals(add(variables('exact'), 0), 12345678901234568) => true
        "#,
    );
}

#[test]
fn json_is_lenient_but_refuses_partial_text() {
    check(
        r#"
        @json('{$a: ''\u00e9\'''', /* c */ b: [0x10, 017, .5, 2.,], $a2: null,}') => {"$a":"é'","b":[16,15,0.5,2.0],"$a2":null}
        @json('[123456789012345678901234567890]') => [123456789012345678901234567890]
        @json(createArray(4)) => [4]
        @json('{"x": [1, 2') => error: cut off
        @json('[1] [2]') => error: line 1, column 5
        @json('[False]') => error: toLower
        @json('"\q"') => error: invalid escape
        @json('{2nd: "it\''s \ud800", é$1: ''\"'', /* '' */ 007: [010, -010, "010"]}') => {"2nd":"it's �","é$1":"\"","007":[8,-10,"010"]}
        @json(decodeUriComponent('"a%0A%09b"')) => "a\n\tb"
        @json('{a-b: 1}') => error: needs quotes
        @json('[09]') => error: column 3
        @json('"open') => error: cut off
        @string(json('["\u2028\u001f\ud83e\udd80"]')) => "[\"\\u2028\\u001f🦀\"]"
        "#,
    );
}

#[test]
fn encodings_round_trip() {
    check(
        r#"
        @base64('tea') => "dGVh"
        @base64ToString('dG Vh /w==') => "tea�"
        @decodeBase64('dGV') => error: padded
        @base64(binary(base64ToBinary('/w=='))) => "/w=="
        @uriComponent('ñ &~') => "%C3%B1%20%26~"
        @uriComponentToString('%c3%b1+%2') => "ñ %2"
        @string(uriComponentToBinary('x%2By')) => "x+y"
        @dataUriToString(dataUri('ñ')) => "ñ"
        @dataUriToString('data:text/plain;charset=latin1,x') => error: UTF-8
        @dataUriToBinary('data:;base64,dGVh') => {"$content-type":"text/plain","$content":"dGVh"}
        @decodeDataUri(dataUri(createArray(1))) => [1]
        @decodeDataUri('data:text/csv,x')['$content-type'] => "text/csv;charset=us-ascii"
        "#,
    );
}

#[test]
fn a_guid_comes_from_the_context() {
    assert_eq!(evaluate("@guid()").unwrap(), evaluate("@guid('D')").unwrap());
    check(
        r#"
        @equals(guid(), guid()) => false
        @createArray(length(guid('N')), length(guid('B')), first(guid('P')), length(guid('X'))) => [32,38,"(",68]
        @guid('n') => error: the format
        "#,
    );
}

#[test]
fn floats_print_as_in_dotnet() {
    let doubles = [(0.0, "0"), (-0.0, "-0"), (0.0001, "0.0001"), (-0.000025, "-2.5E-05"), (1e17, "1E+17")];
    let extremes =
        [(1.5e16, "15000000000000000"), (5e-324, "5E-324"), (f64::NEG_INFINITY, "-Infinity"), (f64::NAN, "NaN")];
    for (float, text) in doubles.into_iter().chain(extremes) {
        assert_eq!(float_text(float), text);
    }
    for (single, text) in [(0.1, "0.1"), (1e8, "100000000"), (1.25e9, "1.25E+09"), (2e-6, "2E-06")] {
        let mut out = Vec::new();
        write_single(single, &mut out);
        assert_eq!(out, text.as_bytes());
    }
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let float = random.f64() * 10_f64.powi(random.i32(-25..25));
        let text = float_text(float);
        assert_eq!(text.parse(), Ok(float));
        assert_eq!(text.contains('E'), !(1e-4..1e17).contains(&float), "{text}");
    }
}

use super::{Scope, evaluate};
use crate::functions::FUNCTIONS;
use crate::{
    Culture, DatePattern, MAX_EXPRESSION_LENGTH, Template, Value, object, parse_json, parse_timespan, read_date,
};

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

#[track_caller]
fn assert_refused(source: &str, text: &str) {
    let error = Scope::new(object! { "text" => text }).evaluate(source).map(drop).unwrap_err();
    assert!(error.message.contains("limit"), "{source}: {error}");
}

#[test]
fn the_length_limit_applies_to_each_expression() {
    let longest = nest("'", &"é".repeat(MAX_EXPRESSION_LENGTH - 2), "'", 1);
    assert!(evaluate(&format!("@{longest}")).is_ok());
    assert!(evaluate(&format!("@{{{longest}}} and @{{{longest}}}")).is_ok());
    assert_refused(&format!("@{longest} "), "");
}

#[test]
fn deep_nesting_needs_little_stack() {
    let deep = || {
        assert_eq!(evaluate(&format!("@{}", nest("not(", "true", ")", 1600))).unwrap().as_bool(), Some(true));
        assert!(evaluate(&format!("@pipeline(){}", "?.a".repeat(2700))).unwrap().is_null());
        let template = Template::parse(&format!("@{}", nest("a(", "item()", ")", 2700))).unwrap();
        assert_eq!((template.uses().len(), template.problems().len()), (1, 2700));

        assert_refused(&format!("@{}", nest("createArray(", "1", ")", 101)), "");
        assert_refused("@json(variables('text'))", &"[".repeat(100_000));
        assert_refused("@xml(variables('text'))", &"<a>".repeat(100_000));
        assert_refused("@xpath(xml('<a/>'), variables('text'))", &"(".repeat(10_000));
        assert_refused("@xpath(xml('<a/>'), variables('text'))", &nest("(", "1", ")", 33));
        assert_refused("@xpath(xml('<a/>'), variables('text'))", &nest("-", "1", "+1", 10_000));
        for (source, text) in [
            ("@string(json(variables('text')))", nest("[", "", "]", 100)),
            ("@xml(json(xml(variables('text'))))", nest("<a>", "", "</a>", 100)),
            ("@xpath(xml('<a/>'), variables('text'))", nest("0 or 1 and 1=1<1+1*--count(.|/*[", "1", "])", 16)),
            ("@xpath(xml('<a/>'), variables('text'))", nest("-", "1", "", 499)),
            ("@xpath(xml('<a/>'), variables('text'))", nest("", "1", "*1", 249)),
        ] {
            Scope::new(object! { "text" => text }).evaluate(source).unwrap();
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(deep).unwrap().join().unwrap();
}

#[test]
fn huge_results_are_refused_before_they_are_built() {
    let text = "x".repeat(1 << 20);
    assert_refused("@replace(variables('text'), 'x', variables('text'))", &text);
    assert_refused("@join(range(0, 1000), variables('text'))", &text);
    for function in ["concat", "createArray"] {
        assert_refused(&format!("@{function}({}1)", "variables('text'),".repeat(300)), &text);
    }
}

#[test]
fn xml_that_is_slow_or_large_to_parse_is_refused() {
    let tag = |name: &str, count| String::from_iter((0..count).map(|index| format!(" {name}{index}='u'")));
    let long_namespace = format!("<r xmlns='{}'>{}</r>", "u".repeat(1 << 16), "<a/>".repeat(5000));
    for text in [format!("<r{}/>", tag("a", 1001)), format!("<r{}/>", tag("xmlns:n", 257)), long_namespace] {
        assert_refused("@xml(variables('text'))", &text);
    }
}

#[test]
fn only_an_xpath_that_repeats_a_search_is_refused_on_a_long_document() {
    let text = nest("<r>", &"<row k='1'><a>1</a><b>2</b></row>".repeat(12_000), "</r>", 1);
    let source = |path| format!("@xpath(xml(variables('text')), '{path}')");
    for path in ["//row[a < //b]", "//row/following-sibling::*", "//a = //b", "//row[string(/)]"] {
        assert_refused(&source(path), &text);
    }
    let linear = source("count(//a[../b > . and . = ../@k]) + count(/r/row[1]/following-sibling::row)");
    assert_eq!(Scope::new(object! { "text" => text }).evaluate(&linear).unwrap().to_text(), "23999");
}

#[test]
fn sets_of_many_items_take_linear_time() {
    let rows = Value::array((0..100_000).map(|id| object! { "id" => id }));
    let source = "@length(intersection(union(variables('rows'), range(0, 100000)), variables('rows')))";
    assert_eq!(Scope::new(object! { "rows" => rows }).evaluate(source).unwrap().as_int(), Some(100_000));
}

const FRAGMENTS: &str = "@ @{ } ( ) [ ] , . ? ' \" \\ \\u % + - : / // * | = < > </a> <a> <a/> & ; { é 🦀 \u{301} 0 1 12 \
    2024 99999999999 e T Z PM Mar Tue yyyy MMM d h FFF K zzz t a data: base64 null true item() text() .. :: \n";

fn random_text(random: &mut fastrand::Rng) -> String {
    let fragments = Vec::from_iter(FRAGMENTS.split(' ').chain([" "]));
    String::from_iter((0..random.usize(0..9)).map(|_| fragments[random.usize(..fragments.len())]))
}

#[test]
fn random_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(3);
    let (scope, culture) = (Scope::default(), Culture::named("es-ES").unwrap());
    for _ in 0..20_000 {
        let (text, other) = (random_text(&mut random), random_text(&mut random));
        for source in
            [format!("@{text}"), format!("@concat({text})"), format!("@xpath(xml(variables('shop')),'{text}')")]
        {
            let _ = scope.evaluate(&source).map_err(|error| error.underlined());
        }
        let _ = (parse_json(&text), parse_timespan(&text), read_date(&text, Some(&culture)), read_date(&text, None));
        let _ = DatePattern::new(&text, &culture).map(|pattern| pattern.parse(&other));
    }
}

#[test]
fn random_arguments_never_panic() {
    const VALUES: &str = "0|1|-1|9223372036854775807|-9223372036854775808|1e308|null|true|''|'Year'|'UTC'|\
        'Tonga Standard Time'|'0001-01-01'|'9999-12-31T23:59:59.9999999Z'|'9999-12-31 23:00'|json('[]')|range(1,3)|\
        variables('exact')|variables('mixed')|xml('<a/>')|binary('é')";
    let values = Vec::from_iter(VALUES.split('|'));
    let mut random = fastrand::Rng::with_seed(4);
    let scope = Scope::default();
    for function in FUNCTIONS.iter().cycle().take(40_000) {
        let count = random.choice(Vec::from_iter((0..5).filter(|count| function.arity.allows(*count)))).unwrap();
        let arguments = Vec::from_iter((0..count).map(|_| match random.u8(..4) {
            0 => format!("'{}'", random_text(&mut random).replace('\'', "''")),
            _ => values[random.usize(..values.len())].to_owned(),
        }));
        let _ = scope.evaluate(&format!("@{}({})", function.name, arguments.join(",")));
    }
}

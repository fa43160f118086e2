use super::{SECRET, check, evaluate};
use crate::functions::FUNCTIONS;

#[test]
fn what_is_made_from_a_secret_is_secret() {
    check(
        r#"
        @base64(concat('ann:', variables('secret'))) => "**********"
        key=@{variables('secret')} => "**********"
        @string(variables('mixed')) => "**********"
        @first(variables('secret')) => "**********"
        @variables('sealed')?.other => "**********"
        @json('{hunter2: 1}')[variables('secret')] => "**********"
        @if(empty(variables('secret')), 1, 2) => "**********"
        "#,
    );
}

#[test]
fn what_only_sits_beside_a_secret_is_not() {
    check(
        r#"
        @variables('mixed').user => "ann"
        @createArray(1, variables('secret')) => [1,"**********"]
        @last(createArray(variables('secret'), 1)) => 1
        @if(true, coalesce(null, variables('mixed')), variables('secret')) => {"user":"ann","password":"**********"}
        "#,
    );
}

#[test]
fn no_function_shows_a_secret_in_its_result_or_its_error() {
    let secrets = ["variables('secret')", "variables('sealed')", "variables('mixed')", "array(variables('secret'))"];
    let others = ["1", "'2020-01-01Z'", "xml('<a/>')", "variables('secret')"];
    let mut sources = Vec::new();
    for (secret, other) in secrets.into_iter().flat_map(|secret| others.map(|other| (secret, other))) {
        sources.extend([format!("@{secret}[{other}]"), format!("@{secret}.hunter"), format!("@pipeline()[{secret}]")]);
        for name in FUNCTIONS.iter().map(|function| function.name) {
            let lists =
                [&[secret][..], &[secret, other], &[other, secret], &[other, other, secret], &[secret, other, other]];
            sources.extend(lists.map(|arguments| format!("@{name}({})", arguments.join(","))));
        }
    }
    for source in sources {
        let shown = format!("{:?}", evaluate(&source));
        assert!(!shown.to_lowercase().contains(SECRET), "{source} shows {shown}");
    }
}

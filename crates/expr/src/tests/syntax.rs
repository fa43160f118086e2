use super::{check, evaluate};
use crate::{ProblemKind, Template, Used};

#[test]
fn the_start_of_a_string_decides_its_form() {
    check(
        r#"
        @ => "@"
        @@x @{4} => "@x @{4}"
        @add(4, 5) => 9
        @{add(4, 5)} => "9"
        me@@host @@{4} @{'}'}@{null}@{false} => "me@@host @{4} }False"
        @{4 => error: no closing '}'
        @{} => error: the expression ends
        @add(4, 5) more => error: expected the end
        "#,
    );
    assert_eq!(Template::parse("x@@{y}").unwrap().literal(), Some("x@{y}"));
    assert_eq!(Template::parse("x@{'y'}").unwrap().literal(), None);
}

#[test]
fn literals_keep_their_type() {
    check(
        r#"
        @createArray(012, -.25, 3., 2e2, TRUE, Null, 'o''clock\') => [12,-0.25,3.0,200.0,true,null,"o'clock\\"]
        @9223372036854775808 => error: 64-bit
        @1e999 => error: not a number
        @toUpper("x") => error: single quotes
        @utcNow => error: needs parentheses
        @'x'.y => error: expected the end
        "#,
    );
}

#[test]
fn access_ignores_case_and_says_what_was_there() {
    check(
        r#"
        @PIPELINE() . Parameters['REGION'] => "west"
        @pipeline()['parameters/db/port'] => 5432
        @pipeline().parameters.sizes?[-1] => null
        @pipeline().parameters.none?.x?[0] => null
        @pipeline()?.nope.x => error: property 'x' of null
        @pipeline().parameters.regoin => error: Did you mean 'region'?
        @pipeline().parameters.db.host => error: There is only 'port'.
        @pipeline().parameters.sizes[2] => error: index 2 is outside an Array of 2 items
        @pipeline().parameters.region?.x => error: of the String 'west'
        @item() => error: only available inside
        "#,
    );
}

#[test]
fn an_error_underlines_the_failing_part() {
    for (source, underlined) in [
        ("@add(1, 'x')", "@add(1, 'x')\n        ^^^"),
        ("語@{div(1,0)}!", "語@{div(1,0)}!\n    ^^^^^^^^"),
        ("@concat(\n\tnope(),\n1)", " nope(),\n ^^^^"),
        ("@add(1", "@add(1\n      ^"),
    ] {
        assert_eq!(evaluate(source).unwrap_err().underlined(), underlined);
    }
    let long = evaluate(&format!("{0}@{{nope()}}{0}", "é".repeat(500))).unwrap_err().underlined();
    assert!(long.starts_with("...") && long.contains("nope") && long.chars().count() < 160, "{long}");
}

#[test]
fn uses_lists_literal_names_in_order() {
    let source = "@concat(pipeline().parameters.a.b, pipeline()['globalParameters']?['g'], pipeline().RunId, \
        variables('v'), variables(item()), activity('A').output, dataset().d, linkedService().l, triggerBody().f, \
        pipeline().parameters, pipeline()['parameters/p'])";
    let uses = Template::parse(source).unwrap().uses();
    let expected = [
        Used::Parameter("a".into()),
        Used::GlobalParameter("g".into()),
        Used::SystemVariable("RunId".into()),
        Used::Variable("v".into()),
        Used::Item,
        Used::Activity("A".into()),
        Used::DatasetParameter("d".into()),
        Used::LinkedServiceParameter("l".into()),
        Used::Trigger,
        Used::Parameter("p".into()),
    ];
    assert_eq!(Vec::from_iter(uses.iter().map(|found| found.what.clone())), expected);
    assert_eq!(&source[uses[0].span.clone()], "pipeline().parameters.a");
    assert_eq!((uses[0].optional, uses[1].optional), (false, true));
}

#[test]
fn problems_are_found_in_branches_that_never_run() {
    let source = "@if(true, 1, concat(toLowr('a'), sort(1), add(1), substring('ab', 1)))";
    assert_eq!(evaluate(source).unwrap().as_int(), Some(1));
    let problems = Template::parse(source).unwrap().problems();
    let found = Vec::from_iter(problems.iter().map(|problem| (problem.kind, problem.message.as_str())));
    let expected = [
        (ProblemKind::UnknownFunction, "there is no function 'toLowr'"),
        (ProblemKind::UnknownFunction, "sort() is a Logic Apps function that Data Factory lacks"),
        (ProblemKind::WrongArgumentCount, "add() takes 2 arguments, but was given 1"),
        (ProblemKind::UndocumentedArgumentCount, "Azure documents substring() with 3 arguments, not 2"),
    ];
    assert_eq!(found, expected);
    assert_eq!(problems[0].help.as_deref(), Some("Did you mean 'toLower'?"));
}

//! Tests through the public API. A table has one `expression => JSON` or `expression => error: text` a line.

mod dates;
mod functions;
mod limits;
mod markup;
mod secrets;
mod syntax;

use std::cell::RefCell;

use crate::{Context, Error, Template, Value, object, parse_json};

const SECRET: &str = "hunter2";

struct Scope {
    variables: Value,
    random: RefCell<fastrand::Rng>,
}

impl Scope {
    fn new(variables: Value) -> Scope {
        Scope { variables, random: RefCell::new(fastrand::Rng::with_seed(1)) }
    }

    fn evaluate(&self, source: &str) -> Result<Value, Error> {
        Template::parse(source)?.evaluate(self)
    }
}

impl Default for Scope {
    fn default() -> Scope {
        let secret = Value::from(SECRET).secret_if(true);
        Scope::new(object! {
            "secret" => secret.clone(),
            "sealed" => object! { SECRET => SECRET }.secret_if(true),
            "mixed" => object! { "user" => "ann", "password" => secret },
            "exact" => Value::decimal("12345678901234567.891"),
            "nextExact" => Value::decimal("12345678901234567.892"),
            "shop" => "<shop><tea id='t1' price='4'>Sencha</tea><!--new--><tea id='t2' price='6.5'>Assam</tea><pot/></shop>",
        })
    }
}

impl Context for Scope {
    fn pipeline(&self) -> Result<Value, String> {
        parse_json("{Pipeline: 'Load', parameters: {region: 'west', sizes: [5, 8], none: null, db: {port: 5432}}}")
    }

    fn variable(&self, name: &str) -> Result<Value, String> {
        self.variables.get(name).ok_or_else(|| format!("there is no variable '{name}'"))
    }

    fn now(&self) -> jiff::Timestamp {
        "2021-08-31T09:05:03.25Z".parse().unwrap()
    }

    fn random(&self) -> u64 {
        self.random.borrow_mut().u64(..)
    }
}

fn evaluate(source: &str) -> Result<Value, Error> {
    Scope::default().evaluate(source)
}

fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.split_once(" => ").unwrap())
}

#[track_caller]
fn check(table: &str) {
    check_rows(rows(table).map(|(source, expected)| (source.to_owned(), expected)));
}

#[track_caller]
fn check_rows<'a>(rows: impl Iterator<Item = (String, &'a str)>) {
    let failures = Vec::from_iter(rows.filter_map(|(source, expected)| {
        let outcome = evaluate(&source).map_err(|error| error.message);
        let passes = match (&outcome, expected.strip_prefix("error: ")) {
            (Ok(value), None) => format!("{value:?}") == expected,
            (Err(message), Some(part)) => message.contains(part),
            _ => false,
        };
        (!passes).then(|| format!("{source} gave {outcome:?}, not {expected}"))
    }));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

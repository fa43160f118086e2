//! The ARM functions that need nothing from Azure.

use pipeshed_expr::{Map, Value, View};

/// None if there is no such function for these arguments.
pub fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    use View::{Array, Bool, Int, Null, Object, String};
    let views = Vec::from_iter(arguments.iter().map(Value::view));
    let flags = || arguments.iter().map(Value::as_bool).collect::<Option<Vec<_>>>();
    let items = || Some(arguments.iter().map(Value::as_array).collect::<Option<Vec<_>>>()?.concat());
    Some(match (name, &views[..]) {
        ("concat", [Array(_), ..]) => items()?.into(),
        ("concat", _) => arguments.iter().map(Value::to_text).collect::<std::string::String>().into(),
        ("format", [String(pattern), ..]) => format(pattern, &arguments[1..])?.into(),
        ("string", [_]) => arguments[0].to_text().as_ref().into(),
        ("tolower", [String(text)]) => text.to_lowercase().into(),
        ("toupper", [String(text)]) => text.to_uppercase().into(),
        ("trim", [String(text)]) => text.trim().into(),
        ("replace", [String(text), String(old), String(new)]) if !old.is_empty() => {
            pipeshed_expr::check_size(text.matches(old).count().saturating_mul(new.len())).ok()?;
            text.replace(old, new).into()
        }
        ("split", [String(text), String(separator)]) => Value::array(text.split(separator).map(Value::from)),
        ("join", [Array(items), String(separator)]) => {
            pipeshed_expr::check_size(items.len().saturating_mul(separator.len())).ok()?;
            Vec::from_iter(items.iter().map(Value::to_text)).join(*separator).into()
        }
        ("substring", [String(text), Int(start), Int(length)]) => slice(text, *start, *length)?,
        ("substring" | "skip", [String(text), Int(start)]) => slice(text, *start, i64::MAX)?,
        ("take", [String(text), Int(length)]) => slice(text, 0, *length)?,
        ("startswith", [String(text), String(part)]) => text.to_lowercase().starts_with(&part.to_lowercase()).into(),
        ("endswith", [String(text), String(part)]) => text.to_lowercase().ends_with(&part.to_lowercase()).into(),
        ("contains", [String(text), String(part)]) => text.contains(part).into(),
        ("contains", [Array(items), _]) => items.contains(&arguments[1]).into(),
        ("contains", [Object(_), String(key)]) => arguments[0].peek(key).is_some().into(),
        ("length", [String(text)]) => text.chars().count().into(),
        ("length", [Array(items)]) => items.len().into(),
        ("length", [Object(entries)]) => entries.len().into(),
        ("empty", [Null]) => true.into(),
        ("empty", [_]) => (call("length", arguments)?.as_int()? == 0).into(),
        ("first", [Array(items)]) => items.first().cloned().unwrap_or_default(),
        ("last", [Array(items)]) => items.last().cloned().unwrap_or_default(),
        ("createarray", _) | ("array", [Null | Bool(_) | Int(_) | String(_) | Object(_)]) => arguments.to_vec().into(),
        ("array", [Array(_)]) | ("int", [Int(_)]) | ("bool", [Bool(_)]) => arguments[0].clone(),
        ("createobject", _) => {
            let entries = arguments.chunks(2).map(|pair| Some((pair[0].as_str()?.into(), pair.get(1)?.clone())));
            entries.collect::<Option<Map>>()?.into()
        }
        ("union", [Array(_), ..]) => {
            let mut seen = std::collections::HashSet::new();
            Value::array(
                items()?.into_iter().filter(|item| seen.insert((item.type_name(), item.to_text().into_owned()))),
            )
        }
        ("union", [Object(_), ..]) => arguments.iter().cloned().reduce(|left, right| merge(&left, &right))?,
        ("json", [String(text)]) => pipeshed_expr::parse_json(text).ok()?,
        ("int", [String(text)]) => text.trim().parse::<i64>().ok()?.into(),
        ("bool", [String(_)]) => crate::resolve::loose_bool(&arguments[0])?.into(),
        ("add", [Int(left), Int(right)]) => left.checked_add(*right)?.into(),
        ("sub", [Int(left), Int(right)]) => left.checked_sub(*right)?.into(),
        ("mul", [Int(left), Int(right)]) => left.checked_mul(*right)?.into(),
        ("greater", [Int(left), Int(right)]) => (left > right).into(),
        ("less", [Int(left), Int(right)]) => (left < right).into(),
        ("equals", [_, _]) => (arguments[0] == arguments[1]).into(),
        ("not", [Bool(flag)]) => (!flag).into(),
        ("and", _) => flags()?.iter().all(|flag| *flag).into(),
        ("or", _) => flags()?.contains(&true).into(),
        ("coalesce", _) => arguments.iter().find(|value| !value.is_null()).cloned().unwrap_or_default(),
        ("true" | "false", []) => (name == "true").into(),
        ("null", []) => Value::NULL,
        _ => return None,
    })
}

fn slice(text: &str, start: i64, length: i64) -> Option<Value> {
    Some(text.chars().skip(start.try_into().ok()?).take(length.try_into().ok()?).collect::<String>().into())
}

fn merge(left: &Value, right: &Value) -> Value {
    let (Some(left), Some(additions)) = (left.as_object(), right.as_object()) else { return right.clone() };
    let mut merged = left.clone();
    for (key, value) in additions {
        merged.insert(key.clone(), left.get(key).map_or_else(|| value.clone(), |old| merge(old, value)));
    }
    merged.into()
}

fn format(pattern: &str, arguments: &[Value]) -> Option<String> {
    let mut text = String::new();
    let mut rest = pattern;
    while let Some(at) = rest.find(['{', '}']) {
        text.push_str(&rest[..at]);
        let (brace, after) = rest[at..].split_at(1);
        rest = if let Some(after) = after.strip_prefix(brace) {
            text.push_str(brace);
            after
        } else {
            let (index, after) = after.split_once('}')?;
            text.push_str(&arguments.get(index.parse::<usize>().ok()?)?.to_text());
            pipeshed_expr::check_size(text.len()).ok()?;
            after
        };
    }
    Some(text + rest)
}

//! Immutable, shared JSON values that know whether they are secret.

mod json;

use std::sync::Arc;

use indexmap::IndexMap;

/// What stands in a secret's place wherever a value is shown or stored.
pub const MASK: &str = "**********";
/// Values nest at most this deep, so that recursion over them is safe.
pub const MAX_DEPTH: usize = 100;
/// Values hold at most this many bytes, measured by [`Value::size`].
pub const MAX_SIZE: usize = 256 << 20;

pub type Map = IndexMap<Arc<str>, Value>;

/// Cloning is constant time. `Debug` and `Serialize` mask secrets; the accessors do not.
#[derive(Clone, Default, PartialEq)]
pub struct Value {
    data: Data,
    secret: bool,
}

#[derive(Clone, Default, PartialEq)]
enum Data {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Exact(Arc<str>),
    String(Arc<str>),
    Array(Arc<Container<Vec<Value>>>),
    Object(Arc<Container<Map>>),
}

/// A value's content, borrowed for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A database decimal with more digits than a float keeps. It prints exactly and computes as a float.
    Exact(&'a str),
    String(&'a str),
    Array(&'a [Value]),
    Object(&'a Map),
}

/// Children plus facts about them, kept so that limits and secrecy cost nothing to ask about.
#[derive(Clone, Default, PartialEq)]
struct Container<T> {
    children: T,
    summary: Summary,
}

#[derive(Clone, Default, PartialEq)]
struct Summary {
    size: usize,
    depth: usize,
    has_secret: bool,
}

impl Summary {
    fn add(&mut self, key: &str, child: &Value) {
        self.size = self.size.saturating_add(key.len() + 1).saturating_add(child.size());
        self.depth = self.depth.max(child.depth());
        self.has_secret |= child.has_secret();
    }
}

impl Value {
    pub const NULL: Value = Value::plain(Data::Null);

    const fn plain(data: Data) -> Value {
        Value { data, secret: false }
    }

    pub fn array(items: impl IntoIterator<Item = Value>) -> Value {
        Value::from(Vec::from_iter(items))
    }

    pub fn object<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
        Value::from(entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>())
    }

    /// The number that plain decimal `digits` such as `-12.50` spell, with none of them lost.
    pub fn decimal(digits: &str) -> Option<Value> {
        if let Ok(int) = digits.parse::<i64>() {
            return Some(int.into());
        }
        let unsigned = digits.strip_prefix('-').unwrap_or(digits);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let all_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !all_digits(whole) || !all_digits(fraction) || (whole.len() > 1 && whole.starts_with('0')) {
            return None;
        }
        let float: f64 = digits.parse().ok()?;
        let shortest = if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
        // Past 15 digits a float may print the same and still be another number.
        let fits = shortest.len() <= 17 && float.to_string() == shortest;
        Some(if fits { float.into() } else { Value::plain(Data::Exact(digits.into())) })
    }

    pub fn view(&self) -> View<'_> {
        match &self.data {
            Data::Null => View::Null,
            Data::Bool(value) => View::Bool(*value),
            Data::Int(value) => View::Int(*value),
            Data::Float(value) => View::Float(*value),
            Data::Exact(digits) => View::Exact(digits),
            Data::String(text) => View::String(text),
            Data::Array(array) => View::Array(&array.children),
            Data::Object(object) => View::Object(&object.children),
        }
    }

    /// The type's name as ADF's messages give it.
    pub fn type_name(&self) -> &'static str {
        match self.data {
            Data::Null => "Null",
            Data::Bool(_) => "Boolean",
            Data::Int(_) => "Integer",
            Data::Float(_) | Data::Exact(_) => "Float",
            Data::String(_) => "String",
            Data::Array(_) => "Array",
            Data::Object(_) => "Object",
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Data::Int(value) = self.data { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    /// The items of a secret array are not flagged themselves: use [`Value::at`] to keep one.
    pub fn as_array(&self) -> Option<&[Value]> {
        if let Data::Array(array) = &self.data { Some(&array.children) } else { None }
    }

    /// The entries of a secret object are not flagged themselves: use [`Value::get`] to keep one.
    pub fn as_object(&self) -> Option<&Map> {
        if let Data::Object(object) = &self.data { Some(&object.children) } else { None }
    }

    /// An object's entry by its exact key, else by the first key equal ignoring case. Secrecy is inherited.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.peek(key).map(|child| child.clone().secret_if(self.secret))
    }

    /// As [`Value::get`], for looking only: the result does not inherit secrecy.
    pub fn peek(&self, key: &str) -> Option<&Value> {
        let map = self.as_object()?;
        map.get(key).or_else(|| map.iter().find(|(name, _)| crate::same_name(name, key)).map(|(_, value)| value))
    }

    /// An array's item. Secrecy is inherited.
    pub fn at(&self, index: usize) -> Option<Value> {
        self.as_array()?.get(index).map(|child| child.clone().secret_if(self.secret))
    }

    /// Adds an item to an array, in place unless the array is shared. Any other value is left as it is.
    pub fn push(&mut self, item: Value) {
        if let Data::Array(array) = &mut self.data {
            let array = Arc::make_mut(array);
            array.summary.add("", &item);
            array.children.push(item);
        }
    }

    #[must_use]
    pub fn secret_if(mut self, secret: bool) -> Value {
        self.secret |= secret;
        self
    }

    /// The same content without this value's own flag, for the code that encrypts it. Flags further down stay.
    #[must_use]
    pub fn revealed(mut self) -> Value {
        self.secret = false;
        self
    }

    /// Whether the value is secret as a whole.
    pub fn is_secret(&self) -> bool {
        self.secret
    }

    /// Whether the value, or anything in it, is secret.
    pub fn has_secret(&self) -> bool {
        self.secret || self.summary().is_some_and(|summary| summary.has_secret)
    }

    /// Roughly the bytes of the value's JSON.
    pub fn size(&self) -> usize {
        match &self.data {
            Data::String(text) | Data::Exact(text) => text.len() + 2,
            _ => self.summary().map_or(8, |summary| summary.size.saturating_add(2)),
        }
    }

    pub fn depth(&self) -> usize {
        self.summary().map_or(0, |summary| summary.depth + 1)
    }

    /// Refuses a value past [`MAX_DEPTH`] or [`MAX_SIZE`].
    pub fn check_limits(&self) -> Result<(), String> {
        if self.depth() > MAX_DEPTH {
            return Err(format!("the value nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        check_size(self.size())
    }

    /// Equal for clones of one string, array or object for as long as one of them lives.
    pub fn address(&self) -> Option<usize> {
        match &self.data {
            Data::String(text) => Some(Arc::as_ptr(text).addr()),
            Data::Array(array) => Some(Arc::as_ptr(array).addr()),
            Data::Object(object) => Some(Arc::as_ptr(object).addr()),
            _ => None,
        }
    }

    fn summary(&self) -> Option<&Summary> {
        match &self.data {
            Data::Array(array) => Some(&array.summary),
            Data::Object(object) => Some(&object.summary),
            _ => None,
        }
    }
}

/// Refuses a value of `size` bytes if that is past [`MAX_SIZE`]; call it before building a large one.
pub fn check_size(size: usize) -> Result<(), String> {
    if size > MAX_SIZE {
        return Err(format!("the value is larger than the limit of {} MiB", MAX_SIZE >> 20));
    }
    Ok(())
}

macro_rules! from_scalar {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Value::plain(Data::$variant(value.into()))
            }
        }
    )*};
}
from_scalar!(bool => Bool, i32 => Int, u32 => Int, i64 => Int, f64 => Float);
from_scalar!(&str => String, String => String, Arc<str> => String);

impl From<u64> for Value {
    fn from(count: u64) -> Value {
        i64::try_from(count).map_or_else(|_| Value::plain(Data::Exact(count.to_string().into())), Value::from)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Value {
        Value::from(count as u64)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NULL, Into::into)
    }
}

impl From<Vec<Value>> for Value {
    fn from(children: Vec<Value>) -> Value {
        let mut summary = Summary::default();
        children.iter().for_each(|child| summary.add("", child));
        Value::plain(Data::Array(Arc::new(Container { children, summary })))
    }
}

impl From<Map> for Value {
    fn from(children: Map) -> Value {
        let mut summary = Summary::default();
        children.iter().for_each(|(key, child)| summary.add(key, child));
        Value::plain(Data::Object(Arc::new(Container { children, summary })))
    }
}

/// Builds an object [`Value`]: `object! { "count" => 3, "name" => name }`.
#[macro_export]
macro_rules! object {
    () => { $crate::Value::from($crate::Map::new()) };
    ($($key:expr => $value:expr),+ $(,)?) => {
        $crate::Value::object([$(($key, $crate::Value::from($value))),+])
    };
}

//! A value as the journal stores it: plain JSON, in which an object whose one key starts with `$` is a marker.
//!
//! | Marker | Holds |
//! |---|---|
//! | `$sealed` | A packed value, encrypted |
//! | `$secret` | Only within `$sealed`: a value that has the secret flag |
//! | `$shared` | The digest of a large value in `shared_values` |
//! | `$exact` | The digits of a number that a float would not keep |
//! | `$entry` | The key and value of the user's own object that looks like a marker |

use std::collections::HashMap;

use pipeshed_expr::{MASK, Value, View, object};
use pipeshed_flow::{Fact, State};

use super::cipher::Cipher;
use super::{Sql, from_json};
use crate::{Error, Result};

/// A value of this size is stored once, however many facts and runs hold it.
const SHARED_BYTES: usize = 4096;
/// How many large values are remembered by address, so that packing one again costs nothing.
const REMEMBERED: usize = 64;

/// Serialising a value masks its secrets, so each must be packed first.
pub trait HoldsValues {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value));
}

impl HoldsValues for Value {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        visit(self);
    }
}

impl HoldsValues for Fact {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        Fact::for_each_value(self, &mut |value, _| visit(value));
    }
}

impl HoldsValues for State {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        State::for_each_value(self, visit);
    }
}

pub struct Packer {
    cipher: Cipher,
    /// Holding each value keeps its address from being used again.
    recent: HashMap<(usize, bool), (Value, Value)>,
    /// Pairs of digest and JSON that the next commit must store.
    pub unsaved: Vec<(String, String)>,
}

fn as_marker(value: &Value) -> Option<(&str, &Value)> {
    let entries = value.as_object().filter(|entries| entries.len() == 1)?;
    entries.first().filter(|(key, _)| key.starts_with('$')).map(|(key, content)| (&**key, content))
}

fn is_plain(value: &Value) -> bool {
    match value.view() {
        View::Exact(_) => false,
        View::Array(items) => items.iter().all(is_plain),
        View::Object(entries) => as_marker(value).is_none() && entries.values().all(is_plain),
        _ => true,
    }
}

/// Marks what JSON cannot hold at the top of `value`, and passes its children through `pack`.
fn mark(value: &Value, mut pack: impl FnMut(&Value) -> Value) -> Value {
    match (value.view(), as_marker(value)) {
        (_, Some((key, content))) => object! { "$entry" => Value::array([key.into(), pack(content)]) },
        (View::Exact(digits), _) => object! { "$exact" => digits },
        (View::Array(items), _) => Value::array(items.iter().map(pack)),
        (View::Object(entries), _) => Value::object(entries.iter().map(|(key, item)| (key.clone(), pack(item)))),
        _ => value.clone(),
    }
}

pub fn pack_for_sealing(value: &Value) -> Value {
    match value.is_secret() {
        true => object! { "$secret" => mark(&value.clone().revealed(), pack_for_sealing) },
        false if !value.has_secret() && is_plain(value) => value.clone(),
        false => mark(value, pack_for_sealing),
    }
}

fn to_json(packed: &Value) -> String {
    serde_json::to_string(packed).expect("a packed value is plain JSON")
}

impl Packer {
    pub fn new(cipher: Cipher) -> Packer {
        Packer { cipher, recent: HashMap::new(), unsaved: Vec::new() }
    }

    /// `conceal` seals the value even if it has no secret flag.
    pub fn pack(&mut self, value: &Value, conceal: bool) -> Value {
        let seals = conceal || value.is_secret();
        let Some(address) = value.address().filter(|_| value.size() >= SHARED_BYTES) else {
            return match seals {
                true => self.seal(value),
                false if !value.has_secret() && is_plain(value) => value.clone(),
                false => mark(value, |child| self.pack(child, false)),
            };
        };
        if let Some((_, packed)) =
            self.recent.get(&(address, seals)).filter(|(held, _)| held.is_secret() == value.is_secret())
        {
            return packed.clone();
        }
        let mut packed = if seals { self.seal(value) } else { mark(value, |child| self.pack(child, false)) };
        if packed.size() >= SHARED_BYTES {
            packed = object! { "$shared" => self.share(&packed) };
        }
        if self.recent.len() >= REMEMBERED {
            self.recent.clear();
        }
        self.recent.insert((address, seals), (value.clone(), packed.clone()));
        packed
    }

    pub fn seal(&self, value: &Value) -> Value {
        object! { "$sealed" => self.cipher.seal(&to_json(&pack_for_sealing(value))) }
    }

    /// Gives the packed value's digest.
    fn share(&mut self, packed: &Value) -> String {
        self.unsaved.push_mut(to_shared(packed)).0.clone()
    }

    pub fn forget(&mut self) {
        self.recent.clear();
    }
}

/// Its digest and its JSON.
pub fn to_shared(packed: &Value) -> (String, String) {
    let json = to_json(packed);
    (blake3::hash(json.as_bytes()).to_hex()[..32].to_owned(), json)
}

pub struct Unpacker<'a> {
    sql: &'a Sql,
    /// Without it, what is sealed comes out masked.
    cipher: Option<&'a Cipher>,
    shared: HashMap<String, Value>,
}

impl<'a> Unpacker<'a> {
    pub fn new(sql: &'a Sql, cipher: Option<&'a Cipher>) -> Unpacker<'a> {
        Unpacker { sql, cipher, shared: HashMap::new() }
    }

    pub fn unpack_all(&mut self, thing: &mut impl HoldsValues) -> Result<()> {
        let mut unpacked = Ok(());
        thing.for_each_value(&mut |value| {
            if unpacked.is_ok() {
                unpacked = self.unpack(value).map(|whole| *value = whole);
            }
        });
        unpacked
    }

    pub fn unpack(&mut self, packed: &Value) -> Result<Value> {
        let Some((marker, content)) = as_marker(packed) else {
            return match packed.view() {
                _ if is_plain(packed) => Ok(packed.clone()),
                View::Array(items) => {
                    Ok(items.iter().map(|item| self.unpack(item)).collect::<Result<Vec<_>>>()?.into())
                }
                View::Object(entries) => {
                    let entries = entries.iter().map(|(key, item)| Ok((key.clone(), self.unpack(item)?)));
                    Ok(entries.collect::<Result<pipeshed_expr::Map>>()?.into())
                }
                _ => Ok(packed.clone()),
            };
        };
        let damaged = || Error::Other(format!("The run history has a damaged {marker} value."));
        match (marker, content.view(), self.cipher) {
            ("$sealed", View::String(sealed), Some(cipher)) => self.unpack(&from_json(&cipher.unseal(sealed)?)?),
            ("$sealed", _, None) => Ok(Value::from(MASK).secret_if(true)),
            ("$secret", ..) => Ok(self.unpack(content)?.secret_if(true)),
            ("$exact", View::String(digits), _) => Value::decimal(digits).ok_or_else(damaged),
            ("$entry", View::Array([key, value]), _) => {
                Ok(Value::object([(key.as_str().ok_or_else(damaged)?, self.unpack(value)?)]))
            }
            ("$shared", View::String(digest), _) => {
                if !self.shared.contains_key(digest) {
                    let found = self.sql.one("SELECT value FROM shared_values WHERE digest = ?1", &[&digest])?;
                    let value = self.unpack(&from_json(found.ok_or_else(damaged)?.text(0))?)?;
                    self.shared.insert(digest.to_owned(), value);
                }
                Ok(self.shared[digest].clone())
            }
            _ => Err(damaged()),
        }
    }
}

//! The paths of a mapping: `$['a'][0]['b']` or `$.a[0].b`.

use jsonc_parser::ast::{Object, Value as Json};

use crate::{Error, Result};

#[derive(Clone, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone)]
pub struct Path {
    /// Without a `$` it starts at the element of the `collectionReference`.
    pub is_from_root: bool,
    pub steps: Vec<Step>,
}

/// As `==`, which for short keys spends most of its time in calling the C library.
#[inline(always)]
pub fn is_same_key(one: &str, other: &str) -> bool {
    fn ends<const N: usize>(text: &str) -> Option<([u8; N], [u8; N])> {
        Some((*text.as_bytes().first_chunk()?, *text.as_bytes().last_chunk()?))
    }
    match one.len() {
        length if length != other.len() => false,
        4..8 => ends::<4>(one) == ends(other),
        8..16 => ends::<8>(one) == ends(other),
        16..=32 => ends::<16>(one) == ends(other),
        _ => one == other,
    }
}

/// Where the first key of each path is in an object. Most objects have the keys of the one before, so a row of many
/// columns need not be searched for each of them.
#[derive(Default)]
pub struct FirstKeys {
    keys: Vec<String>,
    places: Vec<Option<usize>>,
}

impl FirstKeys {
    /// `paths` must be the same each time.
    pub fn places<'p>(&mut self, object: &Object<'_>, paths: impl Iterator<Item = &'p Path>) -> &[Option<usize>] {
        let keys = object.properties.iter().map(|each| each.name.as_str());
        if self.places.is_empty()
            || self.keys.len() != keys.len()
            || !keys.clone().zip(&self.keys).all(|(key, known)| is_same_key(key, known))
        {
            let by_key: foldhash::HashMap<_, _> = keys.clone().zip(0..).collect();
            let place = |path: &Path| match path.steps.first()? {
                Step::Key(key) => by_key.get(key.as_str()).copied(),
                Step::Index(_) => None,
            };
            self.places = paths.map(place).collect();
            self.keys.resize(keys.len(), String::new());
            keys.zip(&mut self.keys).for_each(|(key, known)| key.clone_into(known));
        }
        &self.places
    }
}

impl Path {
    pub fn parse(text: &str) -> Result<Path> {
        if text.contains("[*]") {
            return Err(Error::unsupported(format!("[*] in a path, as in {text}")));
        }
        let invalid = || Error::setting(format!("'{text}' is no path. Write it like $['a'][0]['b'] or $.a[0].b."));
        let (mut rest, mut steps) = (text.strip_prefix('$').unwrap_or(text), Vec::new());
        while !rest.is_empty() {
            let step;
            (step, rest) = if let Some(quoted) = rest.strip_prefix("['") {
                quoted
                    .split_once("']")
                    .map(|(key, rest)| (Step::Key(key.replace("\\'", "'")), rest))
                    .ok_or_else(invalid)?
            } else if let Some((index, rest)) =
                rest.strip_prefix('[').map(|inner| inner.split_once(']').unwrap_or_default())
            {
                (Step::Index(index.parse().map_err(|_| invalid())?), rest)
            } else {
                let plain = rest.strip_prefix('.').unwrap_or(rest);
                let (key, rest) = plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()));
                (Step::Key(Some(key).filter(|key| !matches!(*key, "" | "*")).ok_or_else(invalid)?.to_owned()), rest)
            };
            steps.push(step);
        }
        Ok(Path { is_from_root: text.starts_with('$'), steps })
    }

    /// Of two equal keys the last counts.
    ///
    /// XML does not say whether an element may repeat or have attributes, so there `[0]` and `_value_` also find
    /// one that does not. A path past one that repeats is an error: null in its place would lose its values.
    #[inline]
    pub fn find<'v, 'a>(&self, start: &'v Json<'a>, is_xml: bool) -> Result<Option<&'v Json<'a>>, String> {
        self.find_after(0, start, is_xml)
    }

    /// For when some steps have been taken.
    #[inline]
    pub fn find_after<'v, 'a>(
        &self,
        taken: usize,
        mut json: &'v Json<'a>,
        is_xml: bool,
    ) -> Result<Option<&'v Json<'a>>, String> {
        for step in &self.steps[taken..] {
            let found = match (step, json) {
                (Step::Key(key), Json::Object(object)) => {
                    object.properties.iter().rfind(|each| is_same_key(each.name.as_str(), key)).map(|each| &each.value)
                }
                (Step::Index(index), Json::Array(array)) => array.elements.get(*index),
                _ if !is_xml => None,
                (Step::Key(key), Json::Array(_)) => {
                    return Err(format!(
                        "The element that holds '{key}' repeats. Choose one with [0], or make it the 'collectionReference'."
                    ));
                }
                (Step::Key(key), _) => (key == "_value_").then_some(json),
                (Step::Index(index), _) => (*index == 0).then_some(json),
            };
            let Some(found) = found else { return Ok(None) };
            json = found;
        }
        Ok(Some(json))
    }

    /// Why a `collectionReference` that finds nothing is probably wrong, and not only without elements here.
    pub fn doubt(&self, start: &Json<'_>, is_xml: bool) -> Option<String> {
        let part = |length: usize| Path { steps: self.steps[..length].to_vec(), ..*self };
        let mut parts = (0..self.steps.len()).rev();
        let (length, last) = parts.find_map(|length| Some((length, part(length).find(start, is_xml).ok()??)))?;
        let Step::Key(key) = &self.steps[length] else { return None };
        let mut keys =
            last.as_object().into_iter().flat_map(|object| &object.properties).map(|each| each.name.as_str());
        let loose = |name: &str| name.rsplit(':').next().map(str::to_lowercase);
        let problem = match last {
            Json::Array(array) if !array.elements.is_empty() => "what comes before it is an array".to_owned(),
            _ if is_xml && length == 0 => format!("the root element is '{}'", keys.next()?),
            _ => format!("there is '{}'", keys.find(|each| loose(each) == loose(key))?),
        };
        Some(format!("The 'collectionReference' does not find '{key}': {problem}."))
    }
}

//! What an environment's file says about where work goes, as digests that two machines can compare. Variables are not
//! filled in, since each machine has its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Table;

const LISTS: [&str; 3] = ["linked-services", "activities", "activity-types"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, String>);

impl Fingerprint {
    pub(super) fn of(file: &Table) -> Fingerprint {
        let entries = LISTS.iter().flat_map(|list| {
            let own = file.get(*list).and_then(toml::Value::as_table).into_iter().flatten();
            own.map(move |(name, value)| (key(list, name), value))
        });
        let whole = ["default", "endpoints"].into_iter().filter_map(|name| Some((name.to_owned(), file.get(name)?)));
        let digest = |value: &toml::Value| blake3::hash(value.to_string().as_bytes()).to_hex()[..16].to_owned();
        Fingerprint(entries.chain(whole).map(|(key, value)| (key, digest(value))).collect())
    }

    fn first(&self, keys: &[String]) -> &str {
        keys.iter().find_map(|key| self.0.get(key)).map_or("", String::as_str)
    }

    pub fn linked_service(&self, name: &str) -> &str {
        self.first(&[key(LISTS[0], name), "default".into()])
    }

    pub fn activity(&self, pipeline: &str, activity: &str, type_name: &str) -> &str {
        self.first(&[key(LISTS[1], &format!("{pipeline}/{activity}")), key(LISTS[2], type_name)])
    }

    pub fn endpoints(&self) -> &str {
        self.first(&["endpoints".into()])
    }
}

fn key(list: &str, name: &str) -> String {
    format!("{list} {}", name.to_lowercase())
}

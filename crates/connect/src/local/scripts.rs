//! Builds a stand-in database from the user's scripts, and notices when they change.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{StateFolder, at, files_below};
use crate::database::{Command, Database, Dialect, Embedded, LoadOptions, read_scripts, script_files};
use crate::{Address, Control, Error, Result};

/// Where a database's scripts are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Recipe {
    Seed(Address),
    Patterns(Vec<String>),
}

/// Kept beside a database.
#[derive(Serialize, Deserialize)]
struct Built {
    recipe: Recipe,
    digest: String,
}

impl StateFolder {
    /// For a database that is seeded from `local/`, the folder of its scripts.
    pub fn script_folder(&self, recipe: &Recipe) -> Option<PathBuf> {
        if let Recipe::Seed(address) = recipe { Some(self.seed_folder("sql", address)) } else { None }
    }

    pub fn describe(&self, recipe: &Recipe) -> String {
        match recipe {
            Recipe::Seed(address) => format!("the scripts in {}", self.seed_folder("sql", address).display()),
            Recipe::Patterns(patterns) => format!("the scripts in {}", patterns.join(", ")),
        }
    }

    fn scripts(&self, recipe: &Recipe) -> Result<Vec<Command>> {
        let patterns = match recipe {
            Recipe::Seed(address) => return read_scripts(&[self.seed_folder("sql", address)], Dialect::TSql),
            Recipe::Patterns(patterns) => patterns,
        };
        let (base, mut paths) =
            (PathBuf::from(glob::Pattern::escape(&self.factory_folder.to_string_lossy())), Vec::new());
        for pattern in patterns {
            let found = glob::glob(&base.join(pattern).to_string_lossy())
                .map_err(|error| Error::setting(format!("{pattern}: {error}")))?;
            let found =
                Vec::from_iter(found.flatten().filter(|path| !script_files(path).is_ok_and(|files| files.is_empty())));
            if found.is_empty() {
                return Err(Error::setting(format!("The environment's scripts pattern '{pattern}' matches no file.")));
            }
            paths.extend(found);
        }
        read_scripts(&paths, Dialect::TSql)
    }

    /// Builds the database unless it is there. It appears whole or not at all.
    pub(crate) fn build_database(
        &self,
        file: &Path,
        name: Option<&str>,
        recipe: &Recipe,
        control: &Control,
    ) -> Result<()> {
        let _lock = self.lock()?;
        let mut scripts = self.scripts(recipe)?;
        if file.exists() {
            return self.check_unchanged(&read_record(&record_of(file))?, &scripts, recipe);
        }
        let scratch = tempfile::tempdir_in(file.parent().unwrap_or(&self.path)).map_err(at(file))?;
        let draft = scratch.path().join("draft");
        {
            let database = Embedded::open(&draft, name, control)?;
            let mut load = database.begin_load(LoadOptions::default(), control)?;
            scripts.iter_mut().try_for_each(|batch| load.run(batch, &mut ()))?;
            load.finish().map_err(|error| error.at(self.describe(recipe)))?;
        }
        let record = serde_json::to_vec(&Built { recipe: recipe.clone(), digest: digest(&scripts) })
            .map_err(std::io::Error::from)?;
        fs::write(record_of(file), record).and_then(|()| fs::rename(&draft, file)).map_err(at(file))
    }

    pub(super) fn check_databases(&self) -> Result<()> {
        let records = files_below(&self.working().join("sql"))?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|each| each == "built"));
        records.into_iter().try_for_each(|path| {
            let built = read_record(&path)?;
            self.check_unchanged(&built, &self.scripts(&built.recipe).unwrap_or_default(), &built.recipe)
        })
    }

    fn check_unchanged(&self, built: &Built, scripts: &[Command], recipe: &Recipe) -> Result<()> {
        if built.digest == digest(scripts) {
            return Ok(());
        }
        let message = format!(
            "A stand-in database was built before a change to {}. Run `pipeshed reset` to rebuild it, which discards \
             what runs have written there.",
            self.describe(recipe)
        );
        Err(Error::new("ScriptsChanged", message))
    }
}

fn record_of(database: &Path) -> PathBuf {
    database.with_extension("built")
}

fn read_record(path: &Path) -> Result<Built> {
    let built = fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?));
    built.map_err(|error| Error::new("ScriptsChanged", format!("{}: {error}. Run `pipeshed reset`.", path.display())))
}

/// Of the content alone, so that moving the factory changes nothing.
fn digest(scripts: &[Command]) -> String {
    let mut hasher = blake3::Hasher::new();
    scripts.iter().for_each(|batch| _ = hasher.update(batch.text.as_bytes()).update(&[0xFF]));
    hasher.finalize().to_string()
}

//! Builds a stand-in database from the user's scripts, and notices when they change.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{StateFolder, at, files_below};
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

/// The `.sql` files of a folder in the order that they run, or the one file that `path` is.
pub fn script_files(path: &Path) -> Result<Vec<PathBuf>> {
    let is_script = |file: &PathBuf| {
        file == path || file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"))
    };
    Ok(files_below(path)?.into_iter().filter(is_script).collect())
}

pub fn read_script(path: &Path) -> Result<String> {
    pipeshed_factory::read_text(path).map_err(at(path))
}

impl StateFolder {
    /// For a database that is seeded from `local/`, the folder of its scripts.
    pub fn script_folder(&self, recipe: &Recipe) -> Option<PathBuf> {
        if let Recipe::Seed(address) = recipe { Some(self.seed_folder("sql", address)) } else { None }
    }

    pub fn describe(&self, recipe: &Recipe) -> String {
        match recipe {
            Recipe::Seed(address) => format!("the scripts in {}", self.seed_folder("sql", address).display()),
            Recipe::Patterns(patterns) => patterns.join(", "),
        }
    }

    fn scripts(&self, recipe: &Recipe) -> Result<Vec<(PathBuf, String)>> {
        let mut files = Vec::new();
        match recipe {
            Recipe::Seed(address) => files = script_files(&self.seed_folder("sql", address))?,
            Recipe::Patterns(patterns) => {
                let base = PathBuf::from(glob::Pattern::escape(&self.factory_folder.to_string_lossy()));
                for pattern in patterns {
                    let found = glob::glob(&base.join(pattern).to_string_lossy())
                        .map_err(|error| Error::setting(format!("{pattern}: {error}")))?;
                    let found = found.flatten().map(|path| script_files(&path)).collect::<Result<Vec<_>>>()?.concat();
                    if found.is_empty() {
                        return Err(Error::setting(format!(
                            "The environment's scripts pattern '{pattern}' matches no file."
                        )));
                    }
                    files.extend(Vec::from_iter(found.into_iter().filter(|path| !files.contains(path))));
                }
            }
        }
        files.into_iter().map(|path| read_script(&path).map(|text| (path, text))).collect()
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
        let scripts = self.scripts(recipe)?;
        if file.exists() {
            return self.check_unchanged(&read_record(&record_of(file))?, &scripts, recipe);
        }
        let scratch = tempfile::tempdir_in(file.parent().unwrap_or(&self.path)).map_err(at(file))?;
        let draft = scratch.path().join("draft");
        {
            let failed = |path: &Path, error| crate::database::sql_error(error, Some(path), "");
            let database = pipeshed_tsql::Database::open(&draft, name, control).map_err(|error| failed(file, error))?;
            let mut session = database.session(Arc::new(control.clone()));
            session.begin().map_err(|error| failed(file, error))?;
            for (path, text) in &scripts {
                session.run(text, &mut ()).map_err(|error| failed(path, error))?;
            }
            session.commit().map_err(|error| failed(file, error))?;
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

    fn check_unchanged(&self, built: &Built, scripts: &[(PathBuf, String)], recipe: &Recipe) -> Result<()> {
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
fn digest(scripts: &[(PathBuf, String)]) -> String {
    let mut hasher = blake3::Hasher::new();
    scripts.iter().for_each(|(_, text)| _ = hasher.update(text.as_bytes()).update(&[0xFF]));
    hasher.finalize().to_string()
}

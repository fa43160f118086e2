//! A user's SQL files as batches, in an order in which they can run.

mod order;
mod project;
mod sqlcmd;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::project::Project;
use self::sqlcmd::Expander;
use super::{Command, Dialect};
use crate::local::files_below;
use crate::{Error, Result};

/// The `.sql` files of a folder in the order of their paths, or the one file that `path` is.
pub fn script_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for file in files_below(path)? {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let doubt = match &*name {
            _ if file == path => None,
            _ if name.starts_with('~') => continue,
            _ if name.ends_with(".sql.txt") => Some("It is not run under that name. Remove the .txt, or move it away."),
            _ if !name.ends_with(".sql") => continue,
            _ if name.ends_with(" - copy.sql") => {
                Some("It looks like a backup, and would run too. Move it away, or rename it.")
            }
            _ => None,
        };
        doubt.map_or(Ok(()), |doubt| Err(Error::setting(doubt).at(file.display())))?;
        files.push(file);
    }
    files.sort_by_cached_key(|file| Vec::from_iter(file.iter().map(|part| with_even_numbers(&part.to_string_lossy()))));
    Ok(files)
}

/// So that 2 sorts before 10.
fn with_even_numbers(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit());
    let padding = |run: &[u8]| if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied())).collect()
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn read_as_it_is(file: PathBuf) -> Result<Command> {
    let text = pipeshed_factory::read_text(&file).map_err(|error| Error::from(error).at(file.display()))?;
    let file = Arc::<Path>::from(file);
    Ok(Command {
        lines: (1..=text.lines().count()).map(|line| (file.clone(), line)).collect(),
        ..Command::native(text)
    })
}

/// Each path is a file or a folder. Only T-SQL is put in order by what it needs.
pub fn read_scripts(paths: &[PathBuf], dialect: Dialect) -> Result<Vec<Command>> {
    if dialect != Dialect::TSql {
        return paths
            .iter()
            .map(|path| script_files(path))
            .collect::<Result<Vec<_>>>()?
            .concat()
            .into_iter()
            .map(read_as_it_is)
            .collect();
    }
    let (mut expander, mut files) = (Expander::default(), Vec::new());
    for path in paths {
        let project = Project::of(path)?;
        expander.variables.extend(project.variables.iter().cloned());
        for file in script_files(path)? {
            let phase = project.phase(&file).filter(|_| files.iter().all(|(_, known, _)| *known != file));
            files.extend(phase.map(|phase| (phase, file, project.is_declared)));
        }
    }
    files.sort_by_key(|(phase, ..)| *phase);
    // One that another includes does not run by itself, and may well fail to expand by itself.
    let expanded = Vec::from_iter(
        files.into_iter().map(|(phase, file, is_declared)| (phase, expander.expand(&file, is_declared), file)),
    );
    let mut phases = [Vec::new(), Vec::new(), Vec::new()];
    for (phase, script, _) in expanded.into_iter().filter(|(.., file)| !expander.has_included(file)) {
        phases[phase as usize].push(order::split(&script?)?);
    }
    let [before, main, after] = phases;
    let as_they_are = |files: Vec<Vec<order::Batch>>| files.into_iter().flatten().map(|batch| batch.command);
    Ok(as_they_are(before).chain(order::sort(main)).chain(as_they_are(after)).collect())
}

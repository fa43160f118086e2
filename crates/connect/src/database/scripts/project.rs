//! What a database project's `.sqlproj` says of the files beside it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::has_extension;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    Main,
    After,
}

#[derive(Default)]
pub struct Project {
    /// False for a plain folder.
    pub is_declared: bool,
    pub variables: Vec<(String, String)>,
    folder: PathBuf,
    /// Patterns, of which the last that matches counts. None leaves a file out.
    rules: Vec<(glob::Pattern, Option<Phase>)>,
}

#[derive(Deserialize)]
struct ProjectFile {
    #[serde(rename = "@Sdk")]
    sdk: Option<String>,
    #[serde(rename = "$value", default)]
    parts: Vec<Part>,
}

#[derive(Deserialize)]
enum Part {
    Sdk,
    ItemGroup {
        #[serde(rename = "$value", default)]
        items: Vec<Item>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
enum Item {
    Build(Named),
    PreDeploy(Named),
    PostDeploy(Named),
    None(Named),
    SqlCmdVariable(Named),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Named {
    #[serde(rename = "@Include")]
    included: Option<String>,
    #[serde(rename = "@Remove")]
    removed: Option<String>,
    #[serde(rename = "DefaultValue")]
    default: Option<String>,
}

impl Project {
    pub fn of(folder: &Path) -> Result<Project> {
        let mut project = Project { folder: folder.to_owned(), ..Project::default() };
        let declared = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| has_extension(file, "sqlproj"))
            .min();
        let Some(path) = declared else {
            project.add("**/*.PreDeployment*.sql", Some(Phase::Before));
            project.add("**/*.PostDeployment*.sql", Some(Phase::After));
            ["bin/Debug/**", "bin/Release/**", "obj/Debug/**", "obj/Release/**"]
                .iter()
                .for_each(|built| project.add(built, None));
            return Ok(project);
        };
        let text = pipeshed_factory::read_text(&path).map_err(|error| Error::from(error).at(path.display()))?;
        let file: ProjectFile =
            quick_xml::de::from_str(&text).map_err(|error| Error::setting(format!("{error}.")).at(path.display()))?;
        // The newer kind builds all files, and the older only those that it lists.
        let builds_all = file.sdk.is_some() || file.parts.iter().any(|part| matches!(part, Part::Sdk));
        if builds_all { &["bin/**", "obj/**"][..] } else { &["**"] }
            .iter()
            .for_each(|pattern| project.add(pattern, None));
        for item in file
            .parts
            .into_iter()
            .flat_map(|part| if let Part::ItemGroup { items } = part { items } else { Vec::new() })
        {
            match item {
                Item::Build(Named { removed: Some(pattern), .. })
                | Item::None(Named { included: Some(pattern), .. }) => project.add(&pattern, None),
                Item::Build(Named { included: Some(pattern), .. }) => project.add(&pattern, Some(Phase::Main)),
                Item::PreDeploy(Named { included: Some(pattern), .. }) => project.add(&pattern, Some(Phase::Before)),
                Item::PostDeploy(Named { included: Some(pattern), .. }) => project.add(&pattern, Some(Phase::After)),
                Item::SqlCmdVariable(Named { included: Some(name), default, .. }) => {
                    project
                        .variables
                        .extend(default.filter(|value| !value.is_empty()).map(|value| (name.to_lowercase(), value)));
                }
                _ => {}
            }
        }
        Ok(Project { is_declared: true, ..project })
    }

    fn add(&mut self, written: &str, phase: Option<Phase>) {
        let decoded =
            percent_encoding::percent_decode_str(written).decode_utf8_lossy().replace('\\', "/").replace('[', "[[]");
        self.rules.extend(glob::Pattern::new(decoded.trim_start_matches("./")).ok().map(|pattern| (pattern, phase)));
    }

    pub fn phase(&self, file: &Path) -> Option<Phase> {
        let below = file
            .strip_prefix(&self.folder)
            .ok()
            .filter(|below| below != &Path::new(""))
            .or(file.file_name().map(Path::new))?;
        let options =
            glob::MatchOptions { case_sensitive: false, require_literal_separator: true, ..Default::default() };
        self.rules
            .iter()
            .rfind(|(pattern, _)| pattern.matches_path_with(below, options))
            .map_or(Some(Phase::Main), |(_, phase)| *phase)
    }
}

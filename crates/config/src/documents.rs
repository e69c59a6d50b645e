//! Finds Markdown files that the user wrote for agents, Perch or others: skills and prompts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::file::{MAX_FILES, list_tree, read_text};
use crate::{Config, Found, FrontMatter, expand_home};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DocumentQuery {
    /// A folder in Perch's config, and in a project's `.perch`.
    pub own: Option<String>,
    /// Other programs' folders, from the user's home and from the project.
    pub home: Vec<String>,
    pub project: Vec<String>,
    /// With this, only files of this name are found, and each document is named after its folder.
    pub file: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Document {
    /// Its path within the folder that was searched, without `.md`.
    pub name: String,
    pub path: String,
    pub fields: BTreeMap<String, Value>,
    pub body: String,
}

impl Config {
    /// Finds the user's documents and then the project's, with Perch's own folder last in each. They are text, and need
    /// no trust.
    pub fn documents(&self, project: &Path, query: &DocumentQuery) -> Found<Document> {
        let of_user = query.home.iter().map(|folder| expand_home("~").join(folder));
        let mut folders: Vec<(PathBuf, bool)> = of_user
            .chain(query.own.iter().map(|own| self.places.config.join(own)))
            .map(|folder| (folder, false))
            .collect();
        let of_project = query.project.iter().cloned().chain(query.own.iter().map(|own| format!(".perch/{own}")));
        for folder in of_project.map(|folder| project.join(folder)) {
            if folders.iter().all(|(known, _)| *known != folder) {
                folders.push((folder, true));
            }
        }

        let mut found = Found::default();
        for (folder, is_the_projects) in folders {
            let paths = query
                .file
                .as_ref()
                .map_or_else(|| list_tree(&folder, "md"), |file| Ok(files_named(file, &folder)))
                .unwrap_or_else(|error| {
                    found.problems.push(error.to_string());
                    Vec::new()
                });
            for (name, path) in paths.iter().map(|path| (name_of(path, &folder, query), path)) {
                match self.read_document(name, path, is_the_projects.then_some(project)) {
                    Ok(document) => found.items.push(document),
                    Err(problem) => found.problems.push(problem),
                }
            }
        }
        found
    }

    fn read_document(&self, name: String, path: &Path, within: Option<&Path>) -> Result<Document, String> {
        // A cloned project could link it to a key, which would then go to the model.
        let real = path.canonicalize().unwrap_or_default();
        let is_markdown = real.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
        if within
            .is_some_and(|project| !is_markdown || !real.starts_with(project) || real.starts_with(&self.places.data))
        {
            return Err(format!(
                "{} is ignored: it links to something other than a Markdown file of the project.",
                path.display()
            ));
        }
        let text = read_text(path).map_err(|error| error.to_string())?.unwrap_or_default();
        let front = FrontMatter::parse(path, &text).map_err(|error| error.to_string())?;
        let fields = front.fields.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
        Ok(Document { name, path: path.display().to_string(), fields, body: front.body.to_owned() })
    }
}

/// Finds `file` in each folder under `top`, or one level further down where a folder has none. What a skill brings
/// along is not searched.
fn files_named(file: &str, top: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| {
        let visible = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        visible.take(MAX_FILES).map(|entry| entry.path()).collect::<BTreeSet<_>>()
    };
    let own = |folder: &Path| {
        entries(folder).into_iter().find(|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(file)))
    };
    let within = |folder: PathBuf| {
        own(&folder)
            .map_or_else(|| entries(&folder).iter().filter_map(|inner| own(inner)).collect(), |found| vec![found])
    };
    entries(top).into_iter().flat_map(within).take(MAX_FILES).collect()
}

fn name_of(path: &Path, folder: &Path, query: &DocumentQuery) -> String {
    let name = match query.file {
        Some(_) => path.parent().and_then(Path::file_name).unwrap_or_default().into(),
        None => path.strip_prefix(folder).unwrap_or(path).with_extension(""),
    };
    name.to_string_lossy().into_owned()
}

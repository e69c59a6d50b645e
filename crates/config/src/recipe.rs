//! Reads `[tasks]` from a project's config alone, which may lie on another machine.

use std::path::Path;

use perch_protocol::Recipe;
use serde::Deserialize;
use toml::Table;

use crate::ConfigError;
use crate::file::TomlFile;

/// The rest of the file is passed over.
#[derive(Deserialize)]
struct Section<T> {
    tasks: Option<T>,
}

/// Each file is a path with its bytes, and a key in a later one wins. Gives `None` if none has the section.
pub fn recipe_in(files: &[(&Path, &[u8])]) -> Result<Option<Recipe>, ConfigError> {
    let mut recipe = None;
    let mut keys = Table::new();
    for (path, bytes) in files {
        let file = TomlFile::new(path, bytes)?;
        // It is first read by itself, so that a mistake is named with its own line.
        file.parse::<Section<Recipe>>()?;
        let Some(own) = file.parse::<Section<Table>>()?.tasks else { continue };
        keys.extend(own);
        recipe = Some(keys.clone().try_into().map_err(|error| ConfigError::invalid(path, 1, error.message()))?);
    }
    Ok(recipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_file_wins_key_by_key_and_a_slip_is_named() {
        let shared = (Path::new("a.toml"), "\u{feff}[tasks]\r\nsetup = 'make'\r\ncheck = 'make test'\r\n".as_bytes());
        let local = (Path::new("b.toml"), "[ui]\ntheme = 'dark'\n[tasks]\nsetup = ''".as_bytes());
        let expected = Recipe { check: "make test".into(), ..Recipe::default() };
        assert_eq!(recipe_in(&[shared, local]).unwrap(), Some(expected));
        assert_eq!(recipe_in(&[(Path::new("a.toml"), b"")]).unwrap(), None);

        let error = recipe_in(&[(Path::new("a.toml"), b"[tasks]\nset_up = 'make'")]).unwrap_err().to_string();
        assert!(error.contains("a.toml") && error.contains('2') && error.contains("Did you mean `setup`?"), "{error}");
    }
}

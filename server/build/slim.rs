//! Takes out of the browser's files what only people read, since a phone fetches them through a tunnel.

use std::fs;
use std::path::Path;

use walrus::ModuleConfig;

use crate::Result;

/// No string in the project's styles holds the marks of a comment.
pub fn stylesheet(css: &str) -> String {
    let without_comments: String = css.split("*/").map(|part| part.split("/*").next().unwrap_or_default()).collect();
    join(without_comments.lines().map(str::trim))
}

/// Drops the indentation, and the lines that hold only a comment. No string in the project's scripts spans lines.
pub fn script(source: &str) -> String {
    join(source.lines().map(str::trim).filter(|line| !is_only_a_comment(line)))
}

fn is_only_a_comment(line: &str) -> bool {
    let is_in_a_block = line == "*" || ["/**", "* ", "*/"].iter().any(|start| line.starts_with(start));
    let has_code_after_it = line.split_once("*/").is_some_and(|(_, rest)| !rest.is_empty());
    line.starts_with("//") || is_in_a_block && !has_code_after_it
}

fn join<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

/// Numbers the functions that `script` gives to `wasm`. Their names end in hashes, which do not compress.
pub fn number_imports(wasm: &Path, script: &Path) -> Result<()> {
    let mut module = ModuleConfig::new().generate_name_section(false).strict_validate(false).parse_file(wasm)?;
    let mut source = fs::read_to_string(script)?;
    for (number, import) in module.imports.iter_mut().enumerate() {
        // An import is renamed only if its definition is the script's one mention of it.
        let definition = format!("{}: function", import.name);
        if source.contains(&definition) && source.matches(&import.name).count() == 1 {
            import.name = format!("_{number}");
            source = source.replace(&definition, &format!("{}: function", import.name));
        }
    }
    module.emit_wasm_file(wasm)?;
    Ok(fs::write(script, source)?)
}

//! Compiles the Lua in `builtin/`, which would otherwise be most of the time that each new state takes.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use mlua::Lua;

/// Each folder has the word that stands before its files' names in Lua's messages.
const FOLDERS: [(&str, &str); 2] = [("builtin/api", "perch"), ("builtin/extensions", "shipped")];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=builtin");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let lua = Lua::new();
    let mut entries = Vec::new();
    for (folder, kind) in FOLDERS {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".lua")) else { continue };
            let name = format!("{kind}:{stem}");
            let function = lua.load(fs::read_to_string(&path)?).set_name(format!("={name}")).into_function()?;
            let compiled = out.join(format!("{kind}-{stem}.luac"));
            let drops_line_numbers = false;
            fs::write(&compiled, function.dump(drops_line_numbers))?;
            entries.push(format!("({name:?}, include_bytes!({compiled:?}))"));
        }
    }
    // The order of a folder's files differs between machines, and the binary should not.
    entries.sort();
    fs::write(out.join("compiled.rs"), format!("&[{}]", entries.join(",")))?;
    Ok(())
}

//! Embeds every file of `migrations/`. sqlx's own macro would build sqlx a second time, for the host.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../migrations");
    let mut list = String::new();
    for entry in fs::read_dir("../../migrations")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let Some((version, description)) = name.strip_suffix(".sql").and_then(|stem| stem.split_once('_')) else {
            continue;
        };
        let sql = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../../migrations/{name}\"))");
        list += &format!("({}, {description:?}, {sql}),", version.parse::<i64>()?);
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("migrations.rs"), format!("&[{list}]"))?;
    Ok(())
}

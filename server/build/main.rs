//! Builds the browser bundle and embeds it, with the styles and `public/`, so that plain cargo
//! gives one whole binary.

mod slim;
mod wasm;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// The contents of the assets, by their names.
type Files = BTreeMap<String, Vec<u8>>;

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).parent().ok_or("the workspace is missing")?.to_owned();
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let release = env::var("PROFILE")? == "release";

    let mut files = Files::new();
    read_folder(&watched(root.join("public")), &mut files)?;
    files.insert("perch.css".to_owned(), stylesheet(&watched(root.join("style")))?.into_bytes());
    if let Some(bundle) = wasm::build(&root, &out, release)? {
        read_folder(&bundle, &mut files)?;
    }
    for (_, bytes) in files.iter_mut().filter(|(name, _)| name.ends_with(".js")) {
        *bytes = slim::script(str::from_utf8(bytes)?).into_bytes();
    }

    let mut hash = Sha256::new();
    let mut table = String::new();
    for (index, (name, bytes)) in files.iter().enumerate() {
        hash.update(name);
        hash.update(bytes);
        let plain = out.join(format!("{index}"));
        let brotli = plain.with_extension("br");
        if !fs::read(&plain).is_ok_and(|old| old == *bytes) {
            fs::write(&brotli, compress(bytes, release)?)?;
            fs::write(&plain, bytes)?;
        }
        writeln!(
            table,
            "Asset {{ name: {name:?}, plain: include_bytes!({plain:?}), brotli: include_bytes!({brotli:?}) }},"
        )?;
    }
    fs::write(out.join("assets.rs"), format!("&[{table}]"))?;
    println!("cargo::rustc-env=PERCH_BUILD={}", &format!("{:x}", hash.finalize())[..12]);
    Ok(())
}

fn watched(path: PathBuf) -> PathBuf {
    println!("cargo::rerun-if-changed={}", path.display());
    path
}

/// Adds every file under `folder` by its path from there. Hidden files, such as an editor's, are left out.
fn read_folder(folder: &Path, files: &mut Files) -> Result<()> {
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry?;
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if entry.file_type().is_file() && !is_hidden {
            let name = entry.path().strip_prefix(folder)?.to_string_lossy().into_owned();
            files.insert(name, fs::read(entry.path())?);
        }
    }
    Ok(())
}

/// Joins the files that `main.css` imports, in its order, and leaves out what only people read.
fn stylesheet(folder: &Path) -> Result<String> {
    let index = fs::read_to_string(folder.join("main.css"))?;
    let imports = index.lines().filter_map(|line| line.strip_prefix("@import \"")?.strip_suffix("\";"));
    let css: String = imports.map(|name| fs::read_to_string(folder.join(name))).collect::<std::io::Result<_>>()?;
    Ok(slim::stylesheet(&css))
}

fn compress(bytes: &[u8], release: bool) -> Result<Vec<u8>> {
    let mut writer = brotli::CompressorWriter::new(Vec::new(), 1 << 16, if release { 11 } else { 5 }, 22);
    writer.write_all(bytes)?;
    Ok(writer.into_inner())
}

//! Sets how the binary is linked, and sees to it that `cargo install` gives the same one as a checkout does.
//!
//! Leptos makes a smaller app, and compiles faster, with `--cfg erase_components`. No manifest can set a flag for its
//! dependencies, and `cargo install --git` reads neither `.cargo/config.toml` nor, unless it is told to, `Cargo.lock`.
//! So where the flag is missing, a second cargo builds the library with both, and the binary is linked to that.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");

    // A rock's module in C finds Lua's functions in the binary.
    let is_apple = env::var("CARGO_CFG_TARGET_VENDOR")? == "apple";
    let export = if is_apple { "-export_dynamic" } else { "--export-dynamic-symbol=lua*" };
    println!("cargo::rustc-link-arg-bins=-Wl,{export}");

    // Unpacked, the relocations are over a megabyte that every start reads.
    if is_native()? && glibc_version() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }

    if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_none() {
        for place in places_to_search(&build_library()?)? {
            println!("cargo::rustc-link-search={place}");
        }
    }
    Ok(())
}

fn is_native() -> Result<bool> {
    Ok(env::var("HOST")? == env::var("TARGET")?)
}

fn glibc_version() -> Option<(u32, u32)> {
    let said = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = said.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// Returns cargo's messages, as one JSON value on each line.
fn build_library() -> Result<String> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for input in ["app", "crates", "frontend", "migrations", "public", "server", "style", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    // The outer cargo holds the lock on its own folder. `OUT_DIR` is `TARGET/PROFILE/build/NAME/out`.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("library");
    let given_flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    let flags: Vec<&str> = given_flags.split_terminator('\x1f').chain(["--cfg", "erase_components"]).collect();

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--locked", "--package", "perch-server", "--message-format", "json-render-diagnostics"]);
    cargo.arg("--target-dir").arg(target_dir);
    if env::var("PROFILE")? == "release" {
        cargo.arg("--release");
    }
    if !is_native()? {
        cargo.arg("--target").arg(env::var("TARGET")?);
    }
    cargo.current_dir(root).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).stderr(Stdio::inherit());
    let built = cargo.output()?;
    if !built.status.success() {
        return Err("the library did not compile".into());
    }
    Ok(String::from_utf8(built.stdout)?)
}

/// Lists the folders of the library, of the crates that it needs, and of the C libraries that those need.
fn places_to_search(messages: &str) -> Result<BTreeSet<String>> {
    let mut places = BTreeSet::new();
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line)?;
        let texts = |key: &str| message[key].as_array().into_iter().flatten().filter_map(Value::as_str);
        places.extend(texts("linked_paths").map(str::to_owned));
        let is_the_library = message["target"]["name"] == "perch_server";
        for file in texts("filenames").map(Path::new) {
            let Some(folder) = file.parent() else { continue };
            if folder.ends_with("deps") {
                places.insert(format!("dependency={}", folder.display()));
            } else if is_the_library {
                places.insert(format!("crate={}", folder.display()));
            }
        }
    }
    Ok(places)
}

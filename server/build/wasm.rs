//! Compiles `frontend` to WASM, if there is a toolchain that can.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use walkdir::WalkDir;
use walrus::{FunctionKind, ModuleConfig};
use wasm_bindgen_cli_support::Bindgen;
use wasm_split_cli_support::{Options, transform};

use crate::{Result, slim, watched};

/// This is `into_any::hydrate_async` of Leptos, as it stands in a mangled name.
const LAZY_HYDRATION: &str = "8into_any13hydrate_async";
/// Splitting the bundle needs the relocations.
const KEEP_RELOCATIONS: &str = "-Clink-arg=--emit-relocs";
const TARGET: &str = "wasm32-unknown-unknown";
/// This variable names a folder with `bin/cargo` and `bin/rustc`, for when the toolchain in use lacks the target.
const TOOLCHAIN: &str = "PERCH_WASM_TOOLCHAIN";

/// Returns the folder that holds the bundle.
pub fn build(root: &Path, out: &Path, release: bool) -> Result<Option<PathBuf>> {
    println!("cargo::rerun-if-env-changed={TOOLCHAIN}");
    // Clippy makes no binary to put a bundle in.
    if env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.contains("clippy")) {
        return Ok(None);
    }
    let tool = |name: &str| match env::var_os(TOOLCHAIN).filter(|folder| !folder.is_empty()) {
        Some(folder) => Path::new(&folder).join("bin").join(name).into_os_string(),
        None => env::var_os(name.to_uppercase()).unwrap_or_else(|| OsString::from(name)),
    };
    let sysroot = Command::new(tool("rustc")).args(["--print", "sysroot"]).output()?.stdout;
    let targets = Path::new(String::from_utf8(sysroot)?.trim()).join("lib/rustlib");
    if !targets.join(TARGET).exists() {
        watched(targets);
        println!(
            "cargo::warning=No {TARGET} target, so this binary will lack the browser bundle. `make run` sets it up."
        );
        return Ok(None);
    }
    for input in ["app", "frontend", "crates/protocol", "Cargo.toml", "Cargo.lock"] {
        watched(root.join(input));
    }
    check_nothing_hydrates_lazily(root)?;

    let profile = if release { "wasm-release" } else { "wasm-dev" };
    // The outer cargo holds the lock on its own folder. `OUT_DIR` is `TARGET/PROFILE/build/NAME/out`.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("wasm");
    // Server and browser must erase view types alike, and no other flag for the host applies.
    let erase = env::var_os("CARGO_CFG_ERASE_COMPONENTS").map(|_| "--cfg=erase_components");
    let flags: Vec<&str> = erase.into_iter().chain([KEEP_RELOCATIONS]).collect();
    let status = Command::new(tool("cargo"))
        .current_dir(root)
        .args(["build", "--package", "perch-frontend", "--target", TARGET, "--profile", profile, "--target-dir"])
        .arg(&target_dir)
        .env("RUSTC", tool("rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err("the browser bundle did not compile".into());
    }

    let wasm = target_dir.join(TARGET).join(profile).join("perch_frontend.wasm");
    let bundle = out.join("bundle");
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&bundle.join("perch.js")) < modified(&wasm) {
        make_bundle(&wasm, &out.join("main.wasm"), &bundle)?;
    }
    Ok(Some(bundle))
}

/// `main` is a scratch file, for the part that every page needs.
fn make_bundle(wasm: &Path, main: &Path, bundle: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(bundle);
    split(&fs::read(wasm)?, main, bundle)?;
    for part in fs::read_dir(bundle)? {
        let path = part?.path();
        if path.extension() == Some("wasm".as_ref()) {
            shrink(&path, Names::Drop)?;
        }
    }
    if shrink(main, Names::Keep)? == 0 {
        let remedy =
            "Look at how this version of Leptos hydrates, and mend or remove `shrink` in server/build/wasm.rs.";
        return Err(format!("the bundle has no function whose name contains {LAZY_HYDRATION}. {remedy}").into());
    }
    Bindgen::new()
        .input_path(main)
        .out_name("perch")
        .web(true)?
        .typescript(false)
        .keep_lld_exports(true)
        .demangle(false)
        .remove_name_section(true)
        .generate(bundle)?;
    slim::number_imports(&bundle.join("perch_bg.wasm"), &bundle.join("perch.js"))
}

/// Writes what every page needs to `main`, and the rest, with the script that loads it, to `bundle`.
fn split(wasm: &[u8], main: &Path, bundle: &Path) -> Result<()> {
    let mut options = Options::new(wasm);
    (options.main_out_path, options.output_dir) = (main, bundle);
    (options.main_module, options.link_name) = ("./perch.js", "./pages.js");
    transform(options)?;
    Ok(())
}

#[derive(PartialEq)]
enum Names {
    /// `wasm-bindgen` needs them, and then drops them itself.
    Keep,
    Drop,
}

/// Empties the second way to hydrate that Leptos gives every view, and returns how many functions that was.
///
/// Only lazy routes take that way. Perch has none, but no linker can tell. [`check_nothing_hydrates_lazily`] holds the
/// app to that, and a bundle in which the name is not found fails the build.
fn shrink(path: &Path, names: Names) -> Result<usize> {
    let mut config = ModuleConfig::new();
    let mut module = config.generate_name_section(names == Names::Keep).strict_validate(false).parse_file(path)?;
    // Only the way in is emptied, since the helpers behind it are merged with their twins on the way that is taken.
    let is_unused = |name: &str| name.contains(LAZY_HYDRATION) && !name.contains("drop_in_place");
    let mut emptied = 0;
    for function in module.funcs.iter_mut().filter(|function| function.name.as_deref().is_some_and(is_unused)) {
        if let FunctionKind::Local(code) = &mut function.kind {
            let mut body = code.builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
            emptied += 1;
        }
    }
    module.emit_wasm_file(path)?;
    Ok(emptied)
}

/// Fails if the app names one of the two functions of Leptos through which what [`shrink`] empties would be reached.
fn check_nothing_hydrates_lazily(root: &Path) -> Result<()> {
    for entry in ["app/src", "frontend/src"].into_iter().flat_map(|folder| WalkDir::new(root.join(folder))) {
        let path = entry?.into_path();
        if path.extension() != Some("rs".as_ref()) {
            continue;
        }
        let source = fs::read_to_string(&path)?;
        if let Some(name) = ["hydrate_lazy", "hydrate_from_async"].into_iter().find(|name| source.contains(name)) {
            let remedy = "Remove `shrink` from server/build/wasm.rs first, which cuts that way of hydrating out.";
            return Err(format!("{} uses `{name}`. {remedy}", path.display()).into());
        }
    }
    Ok(())
}

//! Compiles `frontend` to WASM, if there is a toolchain that can.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use walrus::{FunctionKind, ModuleConfig};
use wasm_bindgen_cli_support::Bindgen;
use wasm_split_cli_support::{Options, transform};

use crate::{Result, watched};

/// Splitting needs them.
const KEEP_RELOCATIONS: &str = "-Clink-arg=--emit-relocs";
const TARGET: &str = "wasm32-unknown-unknown";
/// A folder with `bin/cargo` and `bin/rustc`, for when the toolchain in use lacks the target.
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

    let (wasm, bundle) = (target_dir.join(TARGET).join(profile).join("perch_frontend.wasm"), out.join("bundle"));
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&bundle.join("perch.js")) < modified(&wasm) {
        let _ = fs::remove_dir_all(&bundle);
        let main = out.join("main.wasm");
        split(&fs::read(wasm)?, &main, &bundle)?;
        for part in fs::read_dir(&bundle)? {
            let path = part?.path();
            if path.extension() == Some("wasm".as_ref()) {
                shrink(&path, Names::Drop)?;
            }
        }
        shrink(&main, Names::Keep)?;
        Bindgen::new()
            .input_path(main)
            .out_name("perch")
            .web(true)?
            .typescript(false)
            .keep_lld_exports(true)
            .demangle(false)
            .remove_name_section(true)
            .generate(&bundle)?;
    }
    Ok(Some(bundle))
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
    /// For `wasm-bindgen`, which drops them itself.
    Keep,
    Drop,
}

/// Leptos gives every view a second way to hydrate, for lazy routes. Perch never takes it, but no linker can tell.
fn shrink(path: &Path, names: Names) -> Result<()> {
    let mut config = ModuleConfig::new();
    let mut module = config.generate_name_section(names == Names::Keep).strict_validate(false).parse_file(path)?;
    // Only the way in: the helpers behind it are merged with their twins on the path that is taken.
    let is_unused = |name: &str| name.contains("8into_any13hydrate_async") && !name.contains("drop_in_place");
    for function in module.funcs.iter_mut().filter(|function| function.name.as_deref().is_some_and(is_unused)) {
        if let FunctionKind::Local(code) = &mut function.kind {
            let mut body = code.builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    Ok(module.emit_wasm_file(path)?)
}

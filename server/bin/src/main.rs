//! The `perch` binary. All of it is in the library, for the reason that `build.rs` gives.

// Cargo does not name a library that the build script has built.
#[cfg(not(erase_components))]
extern crate perch_server;

fn main() -> std::process::ExitCode {
    perch_server::main()
}

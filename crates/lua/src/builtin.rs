//! The Lua that is part of Perch, as `build.rs` has compiled it.

use mlua::{Function, Lua};

const COMPILED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/compiled.rs"));

/// The name is such as `perch:base` for a file of the API, and `shipped:read` for an extension.
pub(crate) fn load(lua: &Lua, name: &str) -> mlua::Result<Function> {
    let found = COMPILED.iter().find(|(known, _)| *known == name);
    let (_, code) = found.ok_or_else(|| mlua::Error::runtime(format!("{name} is not built in")))?;
    lua.load(*code).into_function()
}

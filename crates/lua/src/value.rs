//! Converts between Lua's values and JSON.
//!
//! An empty table is a list, unless it came from JSON as an object or is a schema's `properties`. Bytes that are not
//! UTF-8 are spelt out, since tools return whatever programs print.

use mlua::{Error, Lua, Result, Table, Value};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

const OBJECT_MARK: &str = "perch.object";
const MAX_DEPTH: usize = 64;
/// A few tables that hold each other twice would otherwise grow without end.
const MAX_BYTES: usize = 64 << 20;

pub(crate) fn to_lua(lua: &Lua, json: &Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| Value::Number(number.as_f64().unwrap_or_default()), Value::Integer)
        }
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(items) => {
            let item = |item: &Json| if item.is_null() { Ok(Value::NULL) } else { to_lua(lua, item) };
            Value::Table(lua.create_sequence_from(items.iter().map(item).collect::<Result<Vec<_>>>()?)?)
        }
        Json::Object(fields) => {
            let table = lua.create_table()?;
            fields.iter().try_for_each(|(key, value)| table.raw_set(key.as_str(), to_lua(lua, value)?))?;
            if table.is_empty() {
                table.set_metatable(Some(lua.create_table_from([(OBJECT_MARK, true)])?))?;
            }
            Value::Table(table)
        }
    })
}

pub(crate) fn to_json(value: &Value) -> Result<Json> {
    convert(value, 0, &mut MAX_BYTES.clone())
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value) -> std::result::Result<T, String> {
    serde_json::from_value(to_json(value).map_err(|error| error.to_string())?)
        .map_err(|error| format!("bad argument: {error}"))
}

fn convert(value: &Value, depth: usize, room: &mut usize) -> Result<Json> {
    let size = size_of::<Json>() + value.as_string().map_or(0, |text| text.as_bytes().len());
    spend(room, size)?;
    Ok(match value {
        Value::Nil | Value::LightUserData(_) => Json::Null,
        Value::Boolean(flag) => (*flag).into(),
        Value::Integer(number) => (*number).into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => (*number as i64).into(),
        Value::Number(number) => (*number).into(),
        Value::String(text) => perch_text::escaped(&text.as_bytes()).into(),
        Value::Table(_) if depth == MAX_DEPTH => {
            return Err(Error::runtime("the table is nested too deeply, or holds itself"));
        }
        Value::Table(table) if is_list(table) => {
            table.sequence_values().map(|item| convert(&item?, depth + 1, room)).collect::<Result<_>>()?
        }
        Value::Table(table) => {
            let mut fields = serde_json::Map::new();
            for pair in table.pairs::<Value, Value>() {
                let (key, value) = pair?;
                let key = key.to_string()?;
                let json = convert(&value, depth + 1, room)?;
                spend(room, key.len())?;
                let is_empty_properties = key == "properties" && json.as_array().is_some_and(Vec::is_empty);
                fields.insert(key, if is_empty_properties { serde_json::Map::new().into() } else { json });
            }
            // Each Lua state has its own order, and a prompt that differs by that alone would miss the cache.
            fields.sort_keys();
            fields.into()
        }
        other => return Err(Error::runtime(format!("a {} cannot be stored or sent", other.type_name()))),
    })
}

fn spend(room: &mut usize, bytes: usize) -> Result<()> {
    *room = room.checked_sub(bytes).ok_or_else(|| Error::runtime("the value is larger than 64 MiB"))?;
    Ok(())
}

fn is_list(table: &Table) -> bool {
    table.raw_len() > 0
        || table.is_empty() && !table.metatable().is_some_and(|meta| meta.contains_key(OBJECT_MARK).unwrap_or(false))
}

//! Renames the parameters of a tool that providers would refuse, such as `$filter` or `ids[]`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

/// This leaves room, within the 64 that are allowed, to tell two names apart.
const KEY_CHARS: usize = 56;

/// Holds the name on the wire of each key that needs another.
pub(crate) struct Renamed(BTreeMap<String, String>);

impl Renamed {
    pub fn in_schema(schema: &Value) -> Self {
        let mut taken = BTreeSet::new();
        collect_keys(schema, &mut taken);
        let is_odd = |ch: char| !ch.is_ascii_alphanumeric() && !"_.-".contains(ch);
        let odd: Vec<String> = taken.iter().filter(|key| key.contains(is_odd) || key.len() > 64).cloned().collect();
        let rename = |key: String| {
            let mut wire: String = key.replace(is_odd, "_").chars().take(KEY_CHARS).collect();
            while !taken.insert(wire.clone()) {
                wire.push('_');
            }
            (key, wire)
        };
        Self(odd.into_iter().map(rename).collect())
    }

    pub fn apply(&self, schema: &mut Value) {
        match schema {
            _ if self.0.is_empty() => {}
            Value::Array(parts) => parts.iter_mut().for_each(|part| self.apply(part)),
            Value::Object(fields) => {
                if let Some(Value::Object(properties)) = fields.get_mut("properties") {
                    self.0.iter().for_each(|(own, wire)| rename(properties, own, wire));
                }
                for key in fields.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
                    if let Some(wire) = key.as_str().and_then(|own| self.0.get(own)) {
                        *key = wire.as_str().into();
                    }
                }
                fields.values_mut().for_each(|part| self.apply(part));
            }
            _ => {}
        }
    }

    /// Gives a call's arguments the names that the tool knows.
    pub fn undo(&self, arguments: &mut Value) {
        match arguments {
            Value::Array(items) => items.iter_mut().for_each(|item| self.undo(item)),
            Value::Object(fields) => {
                self.0.iter().for_each(|(own, wire)| rename(fields, wire, own));
                fields.values_mut().for_each(|value| self.undo(value));
            }
            _ => {}
        }
    }
}

fn collect_keys(schema: &Value, keys: &mut BTreeSet<String>) {
    match schema {
        Value::Array(parts) => parts.iter().for_each(|part| collect_keys(part, keys)),
        Value::Object(fields) => {
            keys.extend(schema["properties"].as_object().into_iter().flat_map(Map::keys).cloned());
            fields.values().for_each(|part| collect_keys(part, keys));
        }
        _ => {}
    }
}

fn rename(fields: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = fields.remove(from) {
        fields.insert(to.to_owned(), value);
    }
}

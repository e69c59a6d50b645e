//! Makes all of a request but its history fit for one model.

use std::collections::HashSet;

use perch_config::Model;
use perch_protocol::{Reasoning, ToolSpec};
use serde_json::{Value, json};

use crate::Request;
use crate::schema_keys::Renamed;
use crate::wire::wire_name;

/// The fields are those of a [`Request`]. The tools' names and schemas are as the wire wants them.
pub(crate) struct Options<'a> {
    pub system: &'a str,
    pub tools: Vec<ToolSpec>,
    pub reasoning: Option<Reasoning>,
    pub schema: Option<&'a Value>,
    pub max_output_tokens: Option<u32>,
    pub cache_key: Option<&'a str>,
}

impl<'a> Options<'a> {
    pub fn new(request: &'a Request, model: &Model) -> Self {
        let mut tools = request.tools.clone();
        for tool in &mut tools {
            tool.name = wire_name(&tool.name);
            complete_object_schema(&mut tool.parameters);
            Renamed::in_schema(&tool.parameters).apply(&mut tool.parameters);
        }
        // Two names can meet on the wire, where a repeat fails every request. Calls go to the first.
        let mut seen = HashSet::new();
        tools.retain(|tool| seen.insert(tool.name.clone()));
        Self {
            system: &request.system,
            tools,
            reasoning: model.nearest_level(request.reasoning),
            schema: request.schema.as_ref(),
            max_output_tokens: request.max_output_tokens.or(model.max_output_tokens),
            cache_key: request.cache_key.as_deref(),
        }
    }
}

/// Adds `type` and `properties` where they are missing, since providers reject a schema without them.
fn complete_object_schema(schema: &mut Value) {
    let mut fields = match schema.take() {
        Value::Object(fields) => fields,
        _ => Default::default(),
    };
    fields.entry("type").or_insert(json!("object"));
    fields.entry("properties").or_insert(json!({}));
    *schema = fields.into();
}

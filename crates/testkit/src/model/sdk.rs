//! The parameters that the providers' own SDKs for Python know: `anthropic` 2.25, `openai` 3.76 and `google-genai` 3.12.

use serde_json::Value;

use super::wire::{Check, need};

/// Each has a JSON pointer to an object in a request, and the keys that this may have.
pub(super) type Fields = &'static [(&'static str, &'static str)];

pub(super) const ANTHROPIC: Fields = &[
    (
        "",
        "cache_control container diagnostics inference_geo max_tokens messages metadata model output_config \
         service_tier speed stop_sequences stream system thinking tool_choice tools user_profile_id workspace_id",
    ),
    ("/output_config", "effort format"),
];

/// The last two are OpenRouter's.
pub(super) const OPENAI_CHAT: Fields = &[(
    "",
    "audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens max_tokens messages \
     metadata modalities model moderation n parallel_tool_calls prediction presence_penalty prompt_cache_key \
     prompt_cache_options prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier \
     stop store stream stream_options temperature tool_choice tools top_logprobs top_p user verbosity \
     web_search_options cache_control reasoning",
)];

pub(super) const OPENAI_RESPONSES: Fields = &[
    (
        "",
        "access_programs background background_options context_management conversation image include input \
         instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls \
         previous_response_id prompt prompt_cache_key prompt_cache_options prompt_cache_retention reasoning \
         safety_identifier service_tier storage_routing store stream stream_options temperature text tool_choice tools \
         top_logprobs top_p truncation user",
    ),
    ("/reasoning", "context effort experimental generate_summary mode summary"),
];

pub(super) const GEMINI: Fields = &[
    (
        "/generationConfig",
        "candidateCount frequencyPenalty logprobs maxOutputTokens mediaResolution presencePenalty responseFormat \
         responseJsonSchema responseLogprobs responseMimeType responseModalities responseSchema seed speechConfig \
         stopSequences temperature thinkingConfig topK topP",
    ),
    ("/generationConfig/thinkingConfig", "includeThoughts thinkingBudget thinkingLevel"),
];

pub(super) fn check_fields(body: &Value, fields: Fields) -> Check {
    for (pointer, known) in fields {
        for key in body.pointer(pointer).and_then(Value::as_object).into_iter().flat_map(|object| object.keys()) {
            need(known.split(' ').any(|name| name == key), &format!("{key}: extra inputs are not permitted"))?;
        }
    }
    Ok(())
}

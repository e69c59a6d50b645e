//! One suite for all four formats, against servers that reject what the real ones reject.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod failures;
mod recovery;
mod requests;
mod strictness;

use std::time::Duration;

use perch_config::{Auth, Model, Prices};
use perch_llm::{Answer, Client, Exchange, LlmError, Message, Request, Stop};
use perch_protocol::{Api, Image, Reasoning, ToolCall, ToolSpec, Usage};
use perch_testkit::{ClosedPort, ModelServer, Recorded, Script, soon};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use self::failures::*;
use self::recovery::*;
use self::requests::*;
use self::strictness::*;

/// Makes a test of each function for each format.
macro_rules! for_each_format {
    ($($test:ident,)+) => {
        for_each_format!(openai_chat, OpenaiChat: $($test)+);
        for_each_format!(openai_responses, OpenaiResponses: $($test)+);
        for_each_format!(anthropic, Anthropic: $($test)+);
        for_each_format!(gemini, Gemini: $($test)+);
    };
    ($module:ident, $api:ident: $($test:ident)+) => {
        mod $module {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::Provider::start(super::Api::$api).await).await;
            })+
        }
    };
}

for_each_format! {
    text_and_thinking_arrive_piece_by_piece,
    a_request_carries_its_model_prompt_and_key,
    parallel_calls_keep_their_dotted_names_there_and_back,
    odd_tools_and_empty_texts_are_made_acceptable,
    broken_arguments_are_kept_as_text_and_spoil_no_later_request,
    pictures_of_the_user_and_of_tools_go_only_to_a_model_that_sees,
    a_schema_is_sent_in_a_form_that_the_provider_takes,
    every_reasoning_level_becomes_one_that_the_provider_has,
    caching_is_asked_for_only_with_a_key,
    cached_and_reasoning_tokens_are_parts_of_the_totals_and_of_the_cost,
    signatures_and_opaque_blocks_are_replayed_unchanged,
    every_format_and_model_accepts_the_history_that_this_one_wrote,
    a_stream_split_at_every_byte_gives_the_same_answer,
    comments_and_unknown_events_are_passed_over,
    a_stream_cut_short_at_any_step_is_no_success_and_has_no_calls,
    calls_of_an_answer_that_hit_the_token_limit_are_dropped,
    an_error_after_the_200_fails_and_keeps_what_came,
    a_page_of_html_is_an_error,
    a_stalled_stream_times_out,
    an_endless_answer_is_cut_off,
    an_overflow_is_recognised_and_not_tried_again,
    a_retry_waits_as_long_as_the_server_asks,
    a_quoted_key_is_kept_out_of_errors,
    an_unreachable_server_is_named,
    the_providers_models_are_listed,
    the_providers_list_wins_over_the_catalogue_but_not_over_the_user,
    an_odd_parameter_and_a_failed_call_with_a_picture_are_made_acceptable,
    a_refused_signature_is_dropped_for_one_more_try,
    a_model_that_refuses_pictures_with_any_status_answers_without_them,
    a_part_of_an_unknown_kind_gives_a_warning,
    the_scripted_server_rejects_a_spoilt_request_and_keeps_its_script,
}

struct Provider {
    server: ModelServer,
    client: Client,
    model: Model,
}

impl Provider {
    async fn start(api: Api) -> Self {
        let server = ModelServer::start().await;
        let model = Model {
            name: "test:m".into(),
            id: "m".into(),
            api,
            base_url: server.url().parse().unwrap(),
            auth: None,
            prices: None,
            context_window: None,
            max_output_tokens: None,
            reasoning: None,
            default_reasoning: None,
            thinking_budget: false,
            configured: Default::default(),
            takes_images: true,
            stall: Duration::from_secs(30),
        };
        Self { server, client: Client::default(), model }
    }

    fn with_key(mut self) -> Self {
        self.model.auth = Some(Auth::Command(vec!["echo".into(), "sk-private".into()]));
        self
    }

    /// With what had arrived, even after a failure.
    async fn attempt(&self, request: &Request, script: Script) -> (Result<(), LlmError>, Answer) {
        self.server.push(script);
        let mut answer = Answer::default();
        let result = soon("the answer", self.client.stream(&self.model, request, &mut answer, |_| {})).await;
        (result, answer)
    }

    async fn answer(&self, request: &Request, script: Script) -> Answer {
        let (result, answer) = self.attempt(request, script).await;
        result.unwrap();
        answer
    }

    async fn error(&self, script: Script) -> LlmError {
        self.attempt(&request(), script).await.0.unwrap_err()
    }

    /// Panics if the server rejects it.
    async fn sent(&self, request: &Request) -> Recorded {
        self.answer(request, Script::reply("ok")).await;
        self.server.requests().pop().unwrap()
    }

    /// Adds the scripted reply to the history, with a result for each call.
    async fn step(&self, request: &mut Request, script: Script) -> Answer {
        let answer = self.answer(request, script).await;
        let exchange = |call: &ToolCall| Exchange {
            call: call.clone(),
            result: format!("{} ran", call.name),
            ..Exchange::default()
        };
        let exchanges = answer.calls.iter().map(exchange).collect();
        request.messages.push(Message::Assistant {
            text: answer.text.clone(),
            exchanges,
            native: answer.native.clone(),
        });
        answer
    }
}

fn tool(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: "Does it.".into(), parameters, parallel: true }
}

fn user(text: &str) -> Message {
    Message::User { text: text.into(), images: Vec::new() }
}

fn request() -> Request {
    let parameters = json!({"type": "object", "properties": {"task": {"type": "string"}}});
    let tools = vec![tool("subagents.run", parameters.clone()), tool("read", parameters)];
    Request { tools, ..Request::single("Be brief.", "hi") }
}

/// The first `count` of the four steps of a reply that has some of everything.
fn steps(count: usize) -> Script {
    let all: [fn(Script) -> Script; 4] = [
        |script| script.think("考える"),
        |script| script.say("日本語"),
        |script| script.call("subagents.run", json!({"task": "say \"é\"\n"})),
        |script| script.call("read", json!({})),
    ];
    all.into_iter().take(count).fold(Script::new(), |script, step| step(script))
}

fn full_reply() -> Script {
    steps(4).finish()
}

fn events(script: Script, all: &[Value]) -> Script {
    all.iter().fold(script, |script, data| script.raw(&format!("data: {data}\n\n")))
}

fn at<'a>(sent: &'a Recorded, pointer: &str) -> &'a Value {
    sent.body.pointer(pointer).unwrap_or_else(|| panic!("no {pointer} in {}", sent.body))
}

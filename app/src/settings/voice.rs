//! The settings page for what turns speech into text.

use std::time::Duration;

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use perch_protocol::{ModelDownload, SPEECH_MODELS, VoiceChange, VoiceSetup};

use crate::api;
use crate::ui::{Fetched, Status, dictate_button, every, problem, text_input};

const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

#[component]
pub fn Voice() -> impl IntoView {
    let setup = Fetched::new(api::settings::voice);
    let status = Status::default();
    let change = move |change: VoiceChange| {
        status.attempt(async move {
            api::settings::change_voice(change).await.inspect(|()| setup.refresh()).map(|()| String::new())
        });
    };
    let is_fetching =
        move || setup.with(|setup| setup.download.as_ref().is_some_and(|one| one.failure.is_none())) == Some(true);
    every(BETWEEN_LOOKS, move || _ = untrack(is_fetching).then(|| setup.refresh_if_idle()));

    let [place, model] = [(); 2].map(|()| RwSignal::new(String::new()));
    let use_service = move |event: SubmitEvent| {
        event.prevent_default();
        change(VoiceChange::Service { place: place.get(), model: model.get() });
    };
    let in_use = |setup: &VoiceSetup| {
        let engine = setup.engine.clone().unwrap_or_else(|| "Nothing turns speech into text yet.".to_owned());
        view! { <p>{engine}" Perch stores no audio."</p> }.into_any()
    };
    let models = SPEECH_MODELS.map(|(name, size)| {
        view! { <button class="button" disabled=is_fetching on:click=move |_| change(VoiceChange::Whisper(name.to_owned()))>{format!("Use {name} ({size} MiB)")}</button> }
    });
    let providers = move || setup.with(|setup| setup.providers.join(", ")).filter(|names| !names.is_empty());
    view! {
        {setup.view("the voice settings", in_use)}
        {status.view()}
        <section class="card form">
            <h2 class="section-title">"On Perch's machine"</h2>
            <Show when=move || setup.with(|setup| setup.has_whisper) == Some(false)>
                <p>"First install whisper.cpp there, so that "<code>"whisper-cli"</code>" is on Perch's PATH. Homebrew has it as "<code>"whisper-cpp"</code>"."</p>
            </Show>
            <p class="meta">"A model is fetched from Hugging Face once. A larger one hears better, and takes longer."</p>
            <div class="buttons">{models}</div>
            {move || setup.with(|setup| setup.download.clone()).flatten().map(download)}
        </section>
        <form class="card form" on:submit=use_service>
            <h2 class="section-title">"At a service"</h2>
            <p class="meta">"It must take OpenAI's format. A provider's key is used with it."{move || providers().map(|names| format!(" Yours are: {names}."))}</p>
            {text_input("Provider or address", "openai, or http://127.0.0.1:8080/v1", place)}
            {text_input("Model", "gpt-transcribe", model)}
            <button class="button">"Send my clips there"</button>
        </form>
        <section class="card form">
            <h2 class="section-title">"Try it"</h2>
            <label class="field is-spoken"><textarea aria-label="What was heard" placeholder="Tap the microphone, and speak"></textarea>{dictate_button(Signal::stored(false))}</label>
            <label class="choice">
                <input type="checkbox" prop:checked=move || setup.with(|setup| setup.spoken_approvals) == Some(true) on:change=move |event| change(VoiceChange::SpokenApprovals(event_target_checked(&event))) />
                "On a call, take a spoken “allow once” or “deny”. Anybody within earshot can say that."
            </label>
        </section>
    }
}

fn download(ModelDownload { model, percent, failure }: ModelDownload) -> AnyView {
    failure.map_or_else(
        || view! { <progress max="100" value=percent aria-label=format!("Fetching {model}")></progress> }.into_any(),
        problem,
    )
}

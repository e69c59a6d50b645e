use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Setting, Setup, Subscribed};

use super::preferences::Editor;
use crate::state::use_live;
use crate::ui::{icon, kept, problem};
use crate::{api, device};

#[component]
pub fn Notifications() -> impl IntoView {
    let editor = Editor::new();
    let rest = move |setup: &Setup| {
        view! {
            {(!setup.subscriptions.is_empty()).then(|| view! { <ul class="card rows">{setup.subscriptions.iter().map(subscribed).collect_view()}</ul> })}
            <h3>"For all devices"</h3>
            <ul class="card rows">
                {editor.switch(setup.hide_content, Setting::HideContent, "Hide content", "The lock screen shows no question, name or button.")}
                {editor.switch(setup.push_finished, Setting::PushFinished, "Long work that ends", "Also push when a turn or command of over a minute ends unseen.")}
            </ul>
            <p class="meta">"Nothing is pushed while you are using Perch or that pane, or for a muted pane. What is still open afterwards is pushed then."</p>
        }
        .into_any()
    };
    view! { <h3>"This device"</h3><PushControls editor />{editor.view(rest)}<Show when=move || editor.setup.with(|_| ()).is_some()><QuietHours editor /></Show> }
}

fn subscribed(subscribed: &Subscribed) -> impl IntoView + use<> {
    let (name, text) = match (&subscribed.error, subscribed.delivered) {
        (Some(error), _) => ("failed", error.as_str()),
        (None, Some(_)) => ("done", "Its push service took the last push."),
        (None, None) => ("bell", "Subscribed. Nothing has been pushed yet."),
    };
    view! { <li class="row is-tall">{icon(name)}<span class="grow"><b>{subscribed.device.clone()}</b><span class="meta">{text.to_owned()}</span></span></li> }
}

/// A field reports each half of a time as it is typed, so nothing is saved until the user says so.
#[component]
fn QuietHours(editor: Editor) -> impl IntoView {
    let saved = Memo::new(move |_| editor.setup.with(|setup| setup.quiet_hours.clone()).flatten().unwrap_or_default());
    move || {
        let hours = saved.get();
        let (start, end) = hours.split_once('-').unwrap_or_default();
        let [from, until] = [("quiet-from", start), ("quiet-until", end)].map(|(key, time)| kept(key, time.to_owned()));
        // Without both times there are no quiet hours.
        let typed = move || {
            Some(format!("{}-{}", from.get(), until.get()))
                .filter(|_| !from.read().is_empty() && !until.read().is_empty())
        };
        let has_changed = move || typed().unwrap_or_default() != saved.get();
        view! {
            <div class="card row is-tall quiet-hours">
                <span class="grow"><b>"Quiet hours"</b><span class="meta">"By the server's clock, or its [push] time_zone."</span></span>
                <input type="time" aria-label="Quiet from" bind:value=*from />
                <input type="time" aria-label="Quiet until" bind:value=*until />
                <button class="button" disabled=move || !has_changed() on:click=move |_| editor.change(Setting::QuietHours(typed()))>
                    {move || if typed().is_none() && has_changed() { "Turn quiet hours off" } else { "Save quiet hours" }}
                </button>
            </div>
        }
    }
}

/// Turns push on or off for this device and tests it, or says what stands in the way.
#[component]
pub fn PushControls(editor: Editor) -> impl IntoView {
    let state = RwSignal::new(String::new());
    let outcome = RwSignal::new(None::<Result<&str, String>>);
    let settle = move |result: Option<Result<&'static str, String>>| async move {
        outcome.try_set(result);
        state.try_set(device::push_state().await);
    };
    Effect::new(move || spawn_local(settle(None)));
    let run = move |action: std::pin::Pin<Box<dyn Future<Output = Result<(), String>>>>, success: &'static str| {
        outcome.set(Some(Ok("One moment…")));
        spawn_local(async move {
            settle(Some(action.await.map(|()| success))).await;
            editor.setup.refresh();
        });
    };
    let key = move || editor.setup.with(|setup| setup.push_key.clone());
    let turn_on = move |_| {
        let key = untrack(key).unwrap_or_default();
        run(Box::pin(async move { device::subscribe(&key).await }), "Notifications are on.");
    };
    let test = move |_| {
        let sent = async { api::settings::test_push().await.map_err(|error| error.message.clone()) };
        run(
            Box::pin(sent),
            "The push service took it. If nothing shows, check this device's notification and focus settings.",
        );
    };
    let own = use_live().device;
    let obstacle = |text: &'static str| view! { <p>{text}</p> }.into_any();
    let controls = move || {
        let is_known =
            editor.setup.with(|setup| setup.subscriptions.iter().any(|one| one.device_id == *own.read_value()));
        // The browser's word is not enough, since the push service may have dropped the subscription.
        let state = if *state.read() == "on" && is_known == Some(false) { "off".to_owned() } else { state.get() };
        match state.as_str() {
        "" => obstacle("Checking this browser…"),
        "on" => view! {
            <div class="buttons">
                <button class="button is-primary" on:click=test>"Send a test"</button>
                <button class="button" on:click=move |_| run(Box::pin(device::unsubscribe()), "Notifications are off.")>"Turn off"</button>
            </div>
        }
        .into_any(),
        "off" => view! { <button class="button is-primary" disabled=move || key().is_none() on:click=turn_on>{icon("bell")}"Turn on notifications"</button> }.into_any(),
        "denied" => obstacle("This browser blocks Perch's notifications. Allow them in its settings for this site, and reload."),
        "insecure" => obstacle("Notifications need HTTPS. Open Perch through your tunnel's address."),
        "needs-install" => obstacle("On iPhone and iPad, only the installed app can notify. Add Perch to the Home Screen, and open it from there."),
        _ => obstacle("This browser has no Web Push."),
    }
    };
    let outcome = move || {
        outcome
            .get()
            .map(|outcome| outcome.map_or_else(problem, |text| view! { <p class="meta">{text}</p> }.into_any()))
    };
    view! { {controls}<div role="status">{outcome}</div> }
}

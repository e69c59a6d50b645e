//! The checklist for a new user's first ten minutes, from tmux to a push on the phone.

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Setting, Setup, TmuxStatus};

use super::notifications::PushControls;
use super::preferences::{Editor, reader};
use crate::device;
use crate::state::use_live;
use crate::ui::icon;

#[component]
pub fn Checklist() -> impl IntoView {
    let live = use_live();
    let editor = Editor::new();
    let has = move |test: fn(&Setup) -> bool| Signal::derive(move || editor.setup.with(test) == Some(true));
    let install = RwSignal::new(String::new());
    Effect::new(move || {
        live.now.track();
        install.set(device::install_state());
    });
    let tmux = move || {
        match live.tmux.get() {
        TmuxStatus::NotRunning { start_with } => view! { <p>"Start it on Perch's machine, and run your agents in it."</p><pre class="code command">{start_with}</pre> }.into_any(),
        TmuxStatus::Failed { reason } => view! { <p>{reason}</p> }.into_any(),
        TmuxStatus::Starting | TmuxStatus::Watching => view! { <p>"Perch sees your panes."</p> }.into_any(),
    }
    };
    let has_statuses = move || {
        live.cards
            .read()
            .iter()
            .any(|card| !card.dead && card.command.as_ref().is_some_and(|command| command.exit_status.is_some()))
    };
    let suggested = Memo::new(move |_| live.inbox.read().suggest_setup);
    view! {
        <ol class="checklist">
            <Step title="Run tmux" done=Signal::derive(move || live.tmux.get() == TmuxStatus::Watching)>{tmux}</Step>
            <Step title="Have your shells report exit statuses (optional)" done=Signal::derive(has_statuses)>
                <p>"Without this, Perch cannot tell a command that failed from one that worked. Panes that it starts have it already. For your own, add one line to the shell's start-up file:"</p>
                <pre class="code">"eval \"$(perch shell-init bash)\"   # ~/.bashrc\neval \"$(perch shell-init zsh)\"    # ~/.zshrc\nperch shell-init fish | source    # config.fish"</pre>
            </Step>
            <Step title="Let a model read your panes (optional)" done=has(|setup| setup.reader.as_ref().is_some_and(|reader| reader.in_use))>
                {editor.view(move |setup| reader(editor, setup))}
            </Step>
            <Step title="Give Perch an HTTPS address" done=has(has_https)>{editor.setup.view("the address", address)}</Step>
            <Step title="Pair your phone" done=has(|setup| setup.browsers > 1)>
                <p>"Scan a QR code with it. The link uses the HTTPS address."</p>
                <a class="button" href="/settings/devices">"Open Devices"</a>
            </Step>
            <Step title="Install the app there" done=Signal::derive(move || install.get() == "installed")>{move || guidance(&install.read())}</Step>
            <Step title="Turn on notifications, and send a test" done=has(|setup| setup.subscriptions.iter().any(|one| one.delivered == Some(true)))>
                <PushControls editor />
            </Step>
        </ol>
        <button class="button" on:click=move |_| editor.change(Setting::Checklist(!suggested.get_untracked()))>
            {move || if suggested.get() { "Hide this from the inbox" } else { "Show this in the inbox" }}
        </button>
    }
}

#[component]
fn Step(title: &'static str, done: Signal<bool>, children: Children) -> impl IntoView {
    view! {
        <li class="card step" class:is-done=done>
            <h3>{move || icon(if done.get() { "done" } else { "todo" })}<span class="hidden-label">{move || if done.get() { "Done: " } else { "To do: " }}</span>{title}</h3>
            {children()}
        </li>
    }
}

fn has_https(setup: &Setup) -> bool {
    setup.public_url.as_ref().is_some_and(|url| url.starts_with("https:"))
}

fn address(setup: &Setup) -> AnyView {
    if has_https(setup) {
        return view! { <p><code>{setup.public_url.clone()}</code>". "<code>"perch doctor"</code>" checks that it leads here."</p> }.into_any();
    }
    view! {
        <p>"Installing and push need one that does not change. This makes one with Tailscale or Cloudflare:"</p>
        <pre class="code command">"perch setup"</pre>
        <p class="meta">{format!("Any other tunnel must lead to port {}. docs/tunnel.md has recipes.", setup.port)}</p>
    }
    .into_any()
}

fn guidance(state: &str) -> AnyView {
    let text = match state {
        "installed" => "This is the installed app.",
        "offered" => return view! { <button class="button" on:click=|_| spawn_local(device::install())>"Install Perch"</button> }.into_any(),
        "ios" => "In Safari, tap Share, then Add to Home Screen. If the app then asks for a code, get one from Devices.",
        "android" => "In the browser's menu, tap Install app or Add to Home screen.",
        _ => "On iPhone: Share, then Add to Home Screen. On Android: the browser's menu, then Install app. On a desktop: the install icon in the address bar, or Add to Dock in Safari.",
    };
    view! { <p>{text}</p> }.into_any()
}

//! Whole HTML documents. They hold no inline script or style, so the security policy can forbid both.

use leptos::prelude::*;
use leptos_router::location::RequestUrl;

use crate::App;
use crate::state::Boot;
use crate::ui::{ICONS, perch_tile, problem};

/// Renders the app's document. `assets` is the folder that this build's assets are served from.
pub fn app(assets: &str, boot: Boot) -> String {
    // `<` is escaped so that no text in the data can end its element.
    let data = serde_json::to_string(&boot).unwrap_or_default().replace('<', "\\u003c");
    let mut head = format!(r#"<script type="application/json" id="{}">{data}</script>"#, Boot::ELEMENT_ID);
    head += &key_script(assets);
    if boot.has_bundle {
        head += &format!(
            r#"<link rel="modulepreload" href="{assets}/perch.js"><link rel="modulepreload" href="{assets}/pages.js"><link rel="modulepreload" href="{assets}/device.js"><link rel="modulepreload" href="{assets}/held.js"><link rel="modulepreload" href="{assets}/page.js"><link rel="modulepreload" href="{assets}/reply.js"><script type="module" src="{assets}/start.js"></script>"#
        );
    }
    document(assets, &head, || {
        provide_context(RequestUrl::new(&boot.address));
        view! { <App boot /> }.to_html()
    })
}

/// Renders a document that holds no data. Its script fetches the page that was asked for, with the browser's key.
pub fn entrance(assets: &str) -> String {
    let head = format!(r#"<meta name="perch-entrance">{}"#, key_script(assets));
    document(assets, &head, || {
        view! {
            <main class="gate">
                <p class="meta" id="entrance" role="status">"Opening Perch…"</p>
                <noscript>"Perch needs JavaScript to sign in."</noscript>
            </main>
        }
        .to_html()
    })
}

/// Returns the tag that loads `key.js`. The script holds up the page, so that no form can be sent without it.
fn key_script(assets: &str) -> String {
    format!(r#"<script src="{assets}/key.js"></script>"#)
}

#[derive(Default)]
pub struct PairingForm {
    /// The key from a pairing link. Without it, the form asks for a code.
    pub key: Option<String>,
    pub name: String,
    pub error: Option<String>,
    /// Whether the browser still has the cookie of an earlier pairing.
    pub was_paired: bool,
    pub has_bundle: bool,
}

/// Renders the pairing page. It is a plain form, since opening a link must not spend it: chat apps and scanners open
/// links too.
pub fn pairing(assets: &str, form: PairingForm) -> String {
    document(assets, "", || {
        let proof = match form.key {
            Some(key) => view! { <input type="hidden" name="code" value=key /> }.into_any(),
            None => view! {
                <p class="meta">"Run "<code>"perch pair"</code>" where Perch runs, or open Settings › Devices on a paired device."</p>
                <label for="code">"Pairing code"</label>
                <span class="field">
                    <input id="code" name="code" class="mono" placeholder="XXXX-XXXX" autocomplete="one-time-code" autocapitalize="characters" spellcheck="false" required autofocus />
                </span>
            }
            .into_any(),
        };
        view! {
            <main class="gate">
                <form class="card gate-form" method="post" action="/pair">
                    {perch_tile("tile")}
                    <h1>"Pair this device"</h1>
                    <p>"A paired device can read your tmux panes and type into them."</p>
                    {form.was_paired.then(|| view! { <p class="meta">"This browser must pair again if it was signed out, has lost its stored data, or was paired before Perch began to keep a key in it."</p> })}
                    {form.error.map(problem)}
                    {proof}
                    <label for="name">"Device name"</label>
                    <span class="field"><input id="name" name="name" value=form.name maxlength="60" /></span>
                    <button class="button is-primary">"Pair"</button>
                    {(!form.has_bundle).then(|| problem("This binary lacks the browser bundle, so pages will not update. Build it with “make run”."))}
                </form>
            </main>
        }
        .to_html()
    })
}

/// Says that something has been done, to a browser that need not be paired.
pub fn confirmation(assets: &str, title: &'static str, text: String) -> String {
    document(assets, "", || {
        view! { <main class="gate"><div class="card gate-form"><h1>{title}</h1><p>{text}</p></div></main> }.to_html()
    })
}

/// Says why something that a plain form asked for did not happen.
pub fn refusal(assets: &str, title: &'static str, reason: String) -> String {
    document(assets, "", || {
        view! {
            <main class="gate">
                <div class="card gate-form"><h1>{title}</h1>{problem(reason)}<a class="button" href="/">"Go to the inbox"</a></div>
            </main>
        }
        .to_html()
    })
}

fn document(assets: &str, head: &str, body: impl FnOnce() -> String) -> String {
    let owner = Owner::new_root(None);
    let body = owner.with(body);
    owner.unset_with_forced_cleanup();
    format!(
        r##"<!doctype html>
<html lang="en"><head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content">
<meta name="theme-color" content="#f8f8f7" media="(prefers-color-scheme: light)">
<meta name="theme-color" content="#111215" media="(prefers-color-scheme: dark)">
<title>Perch</title>
<link rel="icon" href="{assets}/icon.svg">
<link rel="apple-touch-icon" href="/icon-maskable.png">
<link rel="manifest" href="/manifest.webmanifest" crossorigin="use-credentials">
<link rel="stylesheet" href="{assets}/perch.css">
{head}
</head><body>{body}<svg class="sprite" aria-hidden="true">{ICONS}</svg></body></html>"##
    )
}

//! The inbox by keyboard. Each key does what a click on the current ask would.

use leptos::ev;
use leptos::prelude::*;
use perch_protocol::AskId;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

pub(super) fn listen(ids: Memo<Vec<AskId>>, current: Memo<Option<AskId>>, chosen: RwSignal<Option<AskId>>) {
    let step = move |by: isize| {
        let ids = ids.read_untracked();
        let at = ids.iter().position(|id| Some(id) == current.read_untracked().as_ref()).unwrap_or(0);
        if let Some(id) = ids.get(at.saturating_add_signed(by)) {
            chosen.set(Some(id.clone()));
            request_animation_frame(|| _ = in_current(".ask-head").map(|head| head.scroll_into_view_with_bool(true)));
        }
    };
    let listener = window_event_listener(ev::keydown, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        let is_typing =
            target.is_some_and(|target| target.matches("textarea, input:not([type=checkbox])").unwrap_or(false));
        // A held digit must not answer one ask after another.
        let is_behind_a_sheet = document().query_selector("dialog[open]").is_ok_and(|open| open.is_some());
        if is_typing || is_behind_a_sheet || event.repeat() || event.ctrl_key() || event.meta_key() || event.alt_key() {
            return;
        }
        match event.key().parse().unwrap_or('\0') {
            'j' => step(1),
            'k' => step(-1),
            'o' => _ = in_current(".ask-source").map(|link| link.click()),
            'r' => {
                _ = in_current("textarea, [type=password], [data-reply]:not([hidden])")
                    .map(|field| (field.focus(), field.click()))
            }
            digit @ '1'..='9' => _ = in_current(&format!("[data-key='{digit}']")).map(|option| option.click()),
            _ => return,
        }
        event.prevent_default();
    });
    on_cleanup(move || listener.remove());
}

fn in_current(selector: &str) -> Option<HtmlElement> {
    document().query_selector(&format!(".ask.is-current :is({selector})")).ok()??.dyn_into().ok()
}

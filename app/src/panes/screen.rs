//! Draws a pane's screen. It is only a picture, so it never changes the pane's size, and no line is wrapped anew.

use std::sync::Arc;

use leptos::html::Div;
use leptos::prelude::*;
use perch_protocol::{Card, Colour, ScreenView, Span};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::state::use_live;
use crate::ui::loading;

/// Text is not made larger than it would be for a screen of this width.
const FEWEST_COLUMNS: usize = 48;
/// An agent that fills the screen leaves a gap between what it has said and its input. This much of the gap is shown.
const GAP_ROWS: usize = 2;

/// Shows the watched pane's screen, and keeps its cursor in view unless the reader has scrolled away from it.
#[component]
pub fn LiveScreen(
    card: Memo<Option<Arc<Card>>>,
    /// Notifying this takes the reader back to the cursor.
    #[prop(optional)]
    follow: Trigger,
) -> impl IntoView {
    let screen = use_live().screen;
    let node = NodeRef::<Div>::new();
    let is_following = StoredValue::new(true);
    let is_agent = Memo::new(move |_| card.read().as_ref().is_some_and(|card| card.is_agent()));
    let resized = Trigger::new();
    Effect::new(move || {
        let listener = window_event_listener(leptos::ev::resize, move |_| resized.notify());
        on_cleanup(move || listener.remove());
    });
    Effect::new(move || {
        follow.track();
        is_following.set_value(true);
        resized.notify();
    });
    Effect::new(move || {
        screen.track();
        resized.track();
        // The dock grows when the pane asks something.
        card.track();
        request_animation_frame(move || {
            if let Some(node) = node.try_get_untracked().flatten().filter(|_| is_following.get_value()) {
                node.set_scroll_top(node.scroll_height());
                cursor_row(&node).inspect(|row| node.set_scroll_top(node.scroll_top().min(row.offset_top())));
            }
        });
    });
    let scrolled = move |_| {
        let Some((row, node)) = node.try_get_untracked().flatten().and_then(|node| Some((cursor_row(&node)?, node)))
        else {
            return;
        };
        let below_top = row.offset_top() - node.scroll_top();
        is_following.set_value((-row.offset_height()..node.client_height()).contains(&below_top));
    };
    // The text keeps its size when long lines have scrolled away, so that it does not pulse.
    let columns = Memo::new(move |before: Option<&usize>| {
        screen.read().as_ref().map_or(FEWEST_COLUMNS, |screen| used_columns(screen).max(before.copied().unwrap_or(0)))
    });
    let drawn = move || match screen.read().as_ref() {
        Some(screen) => lines(screen, columns.get(), is_agent.get()),
        None => loading("the screen"),
    };
    view! { <div class="terminal" node_ref=node tabindex="0" role="region" aria-label="Screen" on:scroll=scrolled>{drawn}</div> }
}

fn cursor_row(screen: &HtmlElement) -> Option<HtmlElement> {
    screen.query_selector(".has-cursor").ok()??.dyn_into().ok()
}

/// Gives the width that its text takes. A rule may be cut off at the edge.
pub fn used_columns(screen: &ScreenView) -> usize {
    let width = |row: &Vec<Span>| row.iter().map(|span| if span.wide { 2 } else { span.text.chars().count() }).sum();
    let widest = screen.rows.iter().filter(|row| !is_rule(row)).map(width).max();
    widest.unwrap_or(0).max(FEWEST_COLUMNS)
}

fn is_rule(row: &[Span]) -> bool {
    row.iter().flat_map(|span| span.text.chars()).all(|ch| ('─'..='▟').contains(&ch) || ch == ' ')
}

pub fn lines(screen: &ScreenView, columns: usize, closes_gaps: bool) -> AnyView {
    let is_blank = |row: &Vec<Span>| row.iter().all(|span| span.text.trim().is_empty() && !span.style.reverse);
    let is_in_a_gap =
        |index: usize| closes_gaps && index >= GAP_ROWS && screen.rows[index - GAP_ROWS..=index].iter().all(is_blank);
    // A hidden cursor may rest below all text.
    let cursor = screen.cursor_row.map(|row| row.min(screen.rows.len().saturating_sub(1)));
    let shown = screen.rows.iter().enumerate().filter(|(index, _)| Some(*index) == cursor || !is_in_a_gap(*index));
    let rows = shown.map(|(index, row)| {
        view! { <div class:is-rule=is_rule(row) class:has-cursor=Some(index) == cursor>{row.iter().map(span).collect_view()}</div> }
    });
    view! { <div class="terminal-lines" style=("--columns", columns.to_string())>{rows.collect_view()}</div> }
        .into_any()
}

fn span(span: &Span) -> AnyView {
    let style = span.style;
    let css = |colour: Option<Colour>| {
        colour.map(|colour| match colour {
            Colour::Palette(index) => format!("var(--ansi-{index})"),
            Colour::Rgb(r, g, b) => format!("rgb({r} {g} {b})"),
        })
    };
    let (fg, bg) = match (css(style.fg), css(style.bg)) {
        (fg, bg) if style.reverse => (bg.unwrap_or("var(--term)".into()), fg.unwrap_or("var(--term-ink)".into())),
        (fg, bg) => (fg.unwrap_or("inherit".into()), bg.unwrap_or("transparent".into())),
    };
    let flags = [
        (style.bold, "bold"),
        (style.dim, "dim"),
        (style.italic, "italic"),
        (style.underline, "underline"),
        (style.struck, "struck"),
        (span.wide, "wide"),
    ];
    let class = flags.iter().filter(|(on, _)| *on).map(|(_, name)| *name).collect::<Vec<_>>().join(" ");
    let text = view! { <span class=class style:color=fg style:background-color=bg>{span.text.clone()}</span> };
    match span.link.clone() {
        Some(address) => view! { <a href=address target="_blank" rel="noopener noreferrer">{text}</a> }.into_any(),
        None => text.into_any(),
    }
}

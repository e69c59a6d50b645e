//! The heading of a section, and the two lines by which a row or a card names something.

use leptos::prelude::*;

pub fn section_title(class: &'static str, title: &'static str, count: Signal<usize>) -> AnyView {
    view! { <h2 class=format!("section-title {class}")>{title}" "<span class="meta">{count}</span></h2> }.into_any()
}

pub fn two_lines(mark: AnyView, name: &str, about: AnyView) -> AnyView {
    view! { {mark}<span class="two-lines"><b class="clip">{name.to_owned()}</b><span class="meta clip">{about}</span></span> }.into_any()
}

/// Shows the lines that a change adds and removes.
pub fn counts(added: u32, removed: u32) -> AnyView {
    view! { <span class="counts"><ins>{format!("+{added}")}</ins>" "<del>{format!("−{removed}")}</del></span> }
        .into_any()
}

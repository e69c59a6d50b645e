//! How much of each plan is used, and the status line by which Claude Code tells that.

use leptos::prelude::*;
use perch_protocol::{Quota, StatusLineState, Timestamp, UsageReport};

use crate::api;
use crate::state::use_live;
use crate::ui::{Deed, Fetched, ago, moment};

/// The strip has room for this many.
const IN_STRIP: usize = 2;

fn name_of(quota: &Quota) -> String {
    let (initial, rest) = quota.tool.split_at_checked(1).unwrap_or_default();
    let window = match quota.window_minutes {
        10_080 => "week".to_owned(),
        minutes @ 0..60 => format!("{minutes} min"),
        minutes @ 60..2880 => format!("{} h", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    };
    let host = quota.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    format!("{}{rest} {window}{host}", initial.to_ascii_uppercase())
}

fn meter(name: String, note: AnyView, used: Option<u8>) -> AnyView {
    view! {
        <span class="quota">
            <span class="quota-line"><span class="clip">{name}</span><b class="end">{used.map(|used| format!("{used}%"))}</b></span>
            <progress class="meter" max="100" value=used.unwrap_or(0) aria-hidden="true"></progress>
            {note}
        </span>
    }
    .into_any()
}

/// Shows each agent's fullest allowance. A figure from before a reset says nothing of the present.
pub fn meters(report: &UsageReport, now: Timestamp) -> AnyView {
    let of_tools = report.quotas.chunk_by(|one, next| one.tool == next.tool);
    let fullest = of_tools
        .filter_map(|own| own.iter().filter(|quota| quota.resets_at > now).max_by_key(|quota| quota.used_percent));
    fullest
        .take(IN_STRIP)
        .map(|quota| meter(name_of(quota), ().into_any(), Some(quota.used_percent)))
        .collect_view()
        .into_any()
}

pub fn list(report: &UsageReport) -> Option<AnyView> {
    let now = use_live().now.get_untracked();
    let row = |quota: &Quota| {
        let is_current = quota.resets_at > now;
        let note = match is_current {
            true => view! { <span class="meta">"Resets "{moment(quota.resets_at)}" · reported "{ago(quota.at)}</span> }
                .into_any(),
            false => view! { <span class="meta">"Has reset since it was reported "{ago(quota.at)}</span> }.into_any(),
        };
        view! { <li>{meter(name_of(quota), note, is_current.then_some(quota.used_percent))}</li> }
    };
    let rows = report.quotas.iter().map(row).collect_view();
    (!report.quotas.is_empty())
        .then(|| view! { <ul class="card rows quotas" aria-label="Plans">{rows}</ul> }.into_any())
}

pub fn status_line(line: &StatusLineState, usage: Fetched<UsageReport>) -> AnyView {
    let StatusLineState { host, saves_quota } = line.clone();
    let place = host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    let (words, button) = match saves_quota {
        true => (
            format!("Claude Code's status line{place} saves your plan's quota for Perch, from its next reply on."),
            "Undo",
        ),
        false => (
            format!(
                "Claude Code{place} tells a plan's quota only to its status line. Perch can add a step to that in its settings.json, and keeps yours."
            ),
            "Show its quota",
        ),
    };
    let deed = Deed::new();
    let change = move |_| {
        let changing = api::usage::save_quota(host.clone(), !saves_quota);
        deed.run(async move { changing.await.map(|()| usage.refresh()) });
    };
    view! {
        <div class="ask-line"><p class="meta grow">{words}</p><button class="button" disabled=move || deed.is_blocked() on:click=change>{button}</button></div>
        {deed.failure()}
    }
    .into_any()
}

//! What agents have used: a strip above the panes, and the sheet that it opens.

mod quotas;
mod spending;

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{PaneState, ReaderUsage, UsageReport, dollars, short_count};

use self::spending::Spending;
use crate::api;
use crate::state::use_live;
use crate::ui::{Dialog, Fetched, problem};

/// Each call has every host look for new records, so turns that end close together share one.
const BETWEEN_CALLS: Duration = Duration::from_secs(20);
const WHILE_COUNTING: Duration = Duration::from_secs(2);

#[component]
pub fn UsageStrip() -> impl IntoView {
    let live = use_live();
    let usage = Fetched::new(api::usage::list);
    let is_open = RwSignal::new(false);
    let is_planned = StoredValue::new(false);
    let refresh_after = move |pause| {
        if !std::mem::replace(&mut *is_planned.write_value(), true) {
            set_timeout(move || _ = is_planned.try_update_value(|planned| (*planned = false, usage.refresh())), pause);
        }
    };
    let last_rest = Memo::new(move |_| {
        live.cards
            .read()
            .iter()
            .filter(|card| card.is_agent() && card.state != PaneState::Running)
            .map(|card| card.since)
            .max()
    });
    Effect::watch(move || last_rest.get(), move |_, _, _| refresh_after(BETWEEN_CALLS), false);
    Effect::new(move || {
        usage.track_fetches();
        if usage.with(|report| report.is_counting) == Some(true) {
            refresh_after(WHILE_COUNTING);
        }
    });
    let open = move |_| {
        usage.refresh();
        is_open.set(true);
    };
    let today = move || match usage.with(tokens_today) {
        Some(tokens) => format!("{} tokens", short_count(tokens)),
        None if usage.has_failed() || live.is_offline() => "Not known".to_owned(),
        None => "…".to_owned(),
    };
    view! {
        <button class="usage-strip" aria-haspopup="dialog" on:click=open>
            <span class="hidden-label">"Usage: "</span>
            {move || usage.with(|report| quotas::meters(report, live.now.get()))}
            <span class="usage-today"><span class="meta">"Today"</span><b>{today}</b></span>
        </button>
        <Show when=move || is_open.get()><UsageSheet usage on_close=Callback::new(move |()| is_open.set(false)) /></Show>
    }
}

fn tokens_today(report: &UsageReport) -> u64 {
    report.rows.iter().filter(|row| Some(&row.day) == report.days.last()).map(|row| row.tokens).sum()
}

#[component]
fn UsageSheet(usage: Fetched<UsageReport>, on_close: Callback<()>) -> impl IntoView {
    let reader = use_live().reader;
    let day_count = RwSignal::new(spending::SPANS[1].0);
    let body = usage.view("the usage", move |report| {
        view! {
            {report.problems.iter().map(problem).collect_view()}
            {report.is_counting.then(|| view! { <p class="meta" role="status">"Still reading the agents' records, so these figures will grow."</p> })}
            {quotas::list(report)}
            {report.status_lines.iter().map(|line| quotas::status_line(line, usage)).collect_view()}
            <Spending report=report.clone() day_count />
        }
        .into_any()
    });
    view! {
        <Dialog title="Usage" class="usage" on_close>
            <div class="scroll" tabindex="0" role="region" aria-label="Usage">{body}{move || reader_line(&reader.read())}</div>
        </Dialog>
    }
}

fn reader_line(usage: &ReaderUsage) -> Option<AnyView> {
    let ReaderUsage { reads, daily_reads, .. } = usage;
    let cost = usage.cost.map(|cost| format!(" and {}", dollars(cost))).unwrap_or_default();
    let spent = if usage.over_budget { " That budget is spent until midnight UTC." } else { "" };
    let text = format!(
        "The reader {} has made {reads} of {daily_reads} reads today, for {} tokens{cost}.{spent}",
        usage.model.as_ref()?,
        short_count(usage.tokens)
    );
    Some(view! { <p class="reader-line meta">{text}</p> }.into_any())
}

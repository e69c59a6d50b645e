//! Tokens and cost: a chart of the days, and tables by project, agent and day.

use std::collections::BTreeMap;

use leptos::prelude::*;
use perch_protocol::{UsageReport, UsageRow, dollars, short_count};

use crate::ui::Empty;

/// Each has its number of days.
pub const SPANS: [(usize, &str); 3] = [(1, "Today"), (7, "7 days"), (30, "30 days")];

#[derive(Clone, Copy, Default)]
struct Sum {
    tokens: u64,
    cost: f64,
    unpriced_tokens: u64,
}

impl Sum {
    fn with(self, row: &UsageRow) -> Self {
        Self {
            tokens: self.tokens + row.tokens,
            cost: self.cost + row.cost,
            unpriced_tokens: self.unpriced_tokens + row.unpriced_tokens,
        }
    }

    /// A cost that leaves tokens out says so.
    fn cost_in_words(self) -> String {
        match self.unpriced_tokens {
            0 => dollars(self.cost),
            unpriced if unpriced == self.tokens => "no price".to_owned(),
            _ => format!("over {}", dollars(self.cost)),
        }
    }
}

#[component]
pub fn Spending(report: UsageReport, day_count: RwSignal<usize>) -> impl IntoView {
    let spans = SPANS.map(|(count, name)| {
        view! { <button aria-pressed=move || (day_count.get() == count).to_string() on:click=move |_| day_count.set(count)>{name}</button> }
    });
    let body = move || {
        let days = &report.days[report.days.len().saturating_sub(day_count.get())..];
        let rows: Vec<&UsageRow> = report.rows.iter().filter(|row| days.contains(&row.day)).collect();
        if rows.is_empty() {
            return view! { <Empty title="Nothing was used in this time" /> }.into_any();
        }
        let total = rows.iter().fold(Sum::default(), |sum, row| sum.with(row));
        let by_day = sums(&rows, |row| &row.day);
        let unpriced = (total.unpriced_tokens > 0).then(|| {
            format!(
                " {} tokens are of models without a known price, which models.toml can give.",
                short_count(total.unpriced_tokens)
            )
        });
        view! {
            <p class="usage-total"><b>{format!("{} tokens", short_count(total.tokens))}</b><span class="meta">{total.cost_in_words()}</span></p>
            {(days.len() > 1).then(|| chart(days, &by_day))}
            {table("Project", largest_first(sums(&rows, |row| &row.project)))}
            {table("Agent", largest_first(sums(&rows, |row| &row.tool_name)))}
            {(days.len() > 1).then(|| table("Day", by_day.into_iter().rev().collect()))}
            <p class="meta">"Costs are at the prices of the providers' APIs. A subscription charges none of them."{unpriced}</p>
        }
        .into_any()
    };
    view! { <div class="switch" role="group" aria-label="Time">{spans}</div>{body} }
}

fn sums<'a>(rows: &[&'a UsageRow], key: fn(&UsageRow) -> &String) -> BTreeMap<&'a str, Sum> {
    let mut sums: BTreeMap<&str, Sum> = BTreeMap::new();
    for row in rows {
        let sum = sums.entry(key(row)).or_default();
        *sum = sum.with(row);
    }
    sums
}

fn largest_first(sums: BTreeMap<&str, Sum>) -> Vec<(&str, Sum)> {
    let mut sorted: Vec<_> = sums.into_iter().collect();
    sorted.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.tokens));
    sorted
}

/// The table by day has the same figures in words.
fn chart(days: &[String], by_day: &BTreeMap<&str, Sum>) -> AnyView {
    let most = by_day.values().map(|sum| sum.tokens).max().unwrap_or(0).max(1);
    let bar = |day: &String| {
        let tokens = by_day.get(day.as_str()).map_or(0, |sum| sum.tokens);
        view! { <i title=format!("{day}: {} tokens", short_count(tokens)) style:height=format!("{}%", tokens.saturating_mul(100) / most)></i> }
    };
    view! {
        <figure class="chart" role="img" aria-label=format!("Tokens by day, at most {}", short_count(most))>
            <span class="meta">{short_count(most)}</span>
            <div class="chart-bars">{days.iter().map(bar).collect_view()}</div>
            <div class="chart-days meta"><span>{days.first().cloned()}</span><span>"Today"</span></div>
        </figure>
    }
    .into_any()
}

fn table(title: &'static str, rows: Vec<(&str, Sum)>) -> AnyView {
    let row = |(name, sum): (&str, Sum)| {
        let name = if name.is_empty() { "Other" } else { name };
        view! { <tr><th scope="row">{name.to_owned()}</th><td>{short_count(sum.tokens)}</td><td>{sum.cost_in_words()}</td></tr> }
    };
    view! {
        <table class="usage-table">
            <thead><tr><th scope="col">{title}</th><th scope="col">"Tokens"</th><th scope="col">"Cost"</th></tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

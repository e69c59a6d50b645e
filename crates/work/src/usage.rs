//! Sums what agents in panes and Perch itself have used, by day, project and agent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use perch_api::UsageApi;
use perch_config::{Config, Configs};
use perch_git::Checkout;
use perch_inbox::AuditLog;
use perch_panes::Panes;
use perch_protocol::{Device, Problem, StatusLineState, Timestamp, UsageReport, UsageRow};
use perch_screen::program::{Kind, Program};
use perch_store::{SpendingStore, Spent};
use perch_transcripts::StatusLine;

use crate::Index;

const DAYS: usize = 30;
/// A first pass over years of records takes longer, and its figures then come with later calls.
const PATIENCE: Duration = Duration::from_secs(2);
const OWN_TOOL: &str = "perch";
const READER_PROJECT: &str = "Reading panes";

pub struct Usage {
    pub panes: Arc<Panes>,
    pub index: Index,
    pub own: SpendingStore,
    pub audit: AuditLog,
    pub configs: Configs,
}

impl Usage {
    async fn spent_since(&self, since: Timestamp) -> Result<Vec<Spent>, Problem> {
        let own = |spent: Spent, project: String| Spent { tool: OWN_TOOL.to_owned(), project, ..spent };
        let mut all = self.index.store.spent(since).await?;
        for spent in self.own.of_chats(since).await? {
            let project = Checkout::of_plain_folder(&spent.project).project;
            all.push(own(spent, project));
        }
        all.extend(self.own.of_reader(since).await?.into_iter().map(|spent| own(spent, READER_PROJECT.to_owned())));
        Ok(all)
    }
}

#[async_trait]
impl UsageApi for Usage {
    async fn list(&self) -> Result<UsageReport, Problem> {
        let mut report = UsageReport::default();
        for (host, found) in self.index.catch_up_everywhere(PATIENCE).await {
            match found {
                None => report.is_counting = true,
                Some(Ok(findings)) => {
                    report
                        .status_lines
                        .extend(findings.saves_quota.map(|saves_quota| StatusLineState { host, saves_quota }));
                }
                Some(Err(problem)) => {
                    report.problems.push(format!("{}: {problem}", host.as_deref().unwrap_or("This machine")));
                }
            }
        }
        let zone = TimeZone::system();
        let today = zone.to_datetime(jiff::Timestamp::now()).date();
        let mut days: Vec<Date> = today.series(-1.day()).take(DAYS).collect();
        days.reverse();
        // A day may have 25 hours, and what is too early is dropped below.
        let since = Timestamp::now() - Duration::from_secs(86_400 * (DAYS as u64 + 1));
        report.rows = sum(self.spent_since(since).await?, &days, &zone, &self.configs.current());
        report.quotas = self.index.store.quotas(since).await?;
        report.days = days.iter().map(Date::to_string).collect();
        Ok(report)
    }

    async fn save_quota(&self, device: &Device, host_name: Option<&str>, on: bool) -> Result<(), Problem> {
        StatusLine::on(self.panes.host(host_name).await?).await?.set_saving(on).await?;
        let what = if on { "Had the status line save the quota" } else { "Put the status line back" };
        let target = host_name.map_or_else(|| "Claude Code".to_owned(), |host| format!("Claude Code on {host}"));
        self.audit.record_done(device, None, &target, what).await;
        Ok(())
    }
}

fn sum(all: Vec<Spent>, days: &[Date], zone: &TimeZone, config: &Config) -> Vec<UsageRow> {
    let mut rows: BTreeMap<(Date, String, String), UsageRow> = BTreeMap::new();
    for Spent { at, tool, project, model, usage, cost } in all {
        let day = jiff::Timestamp::from_millisecond(at.0).map(|at| zone.to_datetime(at).date());
        let Some(day) = day.ok().filter(|day| days.contains(day)) else { continue };
        let row = rows.entry((day, project.clone(), tool.clone())).or_insert_with(|| UsageRow {
            day: day.to_string(),
            project,
            tool_name: name_of(&tool),
            tool,
            ..UsageRow::default()
        });
        row.tokens += usage.total();
        match cost.or_else(|| Some(config.prices_of(&model)?.of(usage))) {
            Some(cost) => row.cost += cost,
            None => row.unpriced_tokens += usage.total(),
        }
    }
    rows.into_values().filter(|row| row.tokens > 0).collect()
}

fn name_of(tool: &str) -> String {
    match tool {
        OWN_TOOL => "Perch".to_owned(),
        _ => Program { kind: Kind::Agent, name: tool.to_owned() }.display_name(),
    }
}

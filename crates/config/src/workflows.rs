//! Workflows in TOML: a fixed graph of steps, checked before anything runs.

use std::path::Path;

use perch_protocol::{Finishing, Reasoning, is_command_name};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::file::{TomlFile, stem};
use crate::{Config, ConfigError, Found};

const MAX_STEPS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Workflow {
    pub name: String,
    pub description: String,
    pub source: String,
    /// Each step comes after all the steps that it needs.
    pub steps: Vec<WorkflowStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkflowStep {
    pub name: String,
    pub prompt: String,
    #[serde(default)]
    pub needs: Vec<String>,
    pub agent: Option<String>,
    /// A pane's label or id, in place of `agent`.
    pub pane: Option<String>,
    /// Starts this program in a new pane and worktree, in place of `agent`.
    pub launcher: Option<String>,
    /// Whether the project's check must pass in the step's pane.
    #[serde(default)]
    pub check: bool,
    pub finish: Option<Finishing>,
    pub model: Option<String>,
    pub reasoning: Option<Reasoning>,
    /// The length of the longest chain of steps that leads to it.
    #[serde(skip_deserializing)]
    pub stage: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    steps: Vec<Spanned<WorkflowStep>>,
}

impl Config {
    pub fn workflows(&self) -> Found<Workflow> {
        let read =
            |path: &Path, text: &str| self.read_workflow(&TomlFile { path: path.to_owned(), text: text.to_owned() });
        self.discover(("workflows", "toml"), Found::default(), read, |workflow| &workflow.name)
    }

    fn read_workflow(&self, file: &TomlFile) -> Result<Workflow, ConfigError> {
        let Written { name, description, steps } = file.parse()?;
        let name = name.unwrap_or_else(|| stem(&file.path)).to_lowercase().replace([' ', '.'], "-");
        if !is_command_name(&format!("workflow:{name}")) {
            return Err(file.invalid(0, "a name has only letters, digits, `-` and `_`".to_owned()));
        }
        if steps.is_empty() || steps.len() > MAX_STEPS {
            return Err(file.invalid(0, format!("a workflow has 1 to {MAX_STEPS} [[steps]]")));
        }
        let blame = |step: &Spanned<WorkflowStep>, cause| {
            file.invalid(step.span().start, format!("step `{}`: {cause}", step.get_ref().name))
        };
        let names: Vec<&str> = steps.iter().map(|step| step.get_ref().name.as_str()).collect();
        for (index, step) in steps.iter().enumerate() {
            self.check_step(step.get_ref(), &names, index).map_err(|cause| blame(step, cause))?;
        }

        let mut pending = steps;
        let mut placed = Vec::<WorkflowStep>::new();
        for stage in 0.. {
            let is_ready = |step: &Spanned<WorkflowStep>| {
                step.get_ref().needs.iter().all(|need| placed.iter().any(|done| done.name == *need))
            };
            let ready: Vec<_> = pending.extract_if(.., |step| is_ready(step)).collect();
            match (ready.is_empty(), pending.first()) {
                (true, None) => break,
                (true, Some(first)) => {
                    let stuck: Vec<&str> = pending.iter().map(|step| step.get_ref().name.as_str()).collect();
                    return Err(blame(
                        first,
                        format!("it can never start, as there is a cycle among: {}", stuck.join(", ")),
                    ));
                }
                (false, _) => placed.extend(ready.into_iter().map(|step| WorkflowStep { stage, ..step.into_inner() })),
            }
        }
        Ok(Workflow { name, description, source: file.path.display().to_string(), steps: placed })
    }

    fn check_step(&self, step: &WorkflowStep, names: &[&str], index: usize) -> Result<(), String> {
        if names[..index].contains(&step.name.as_str()) {
            return Err("another step has this name".to_owned());
        }
        if let Some(unknown) = step.needs.iter().find(|need| !names.contains(&need.as_str())) {
            return Err(format!("it needs `{unknown}`, which is no step"));
        }
        if step.agent.is_some() && step.pane.is_some() {
            return Err("give `agent` or `pane`, not both".to_owned());
        }
        if step.launcher.is_some() && (step.agent.is_some() || step.pane.is_some()) {
            return Err("`launcher` starts a pane of its own, so leave out `agent` and `pane`".to_owned());
        }
        if (step.check || step.finish.is_some()) && step.launcher.is_none() && step.pane.is_none() {
            return Err("`check` and `finish` need a `launcher` or a `pane`".to_owned());
        }
        step.agent.as_deref().map(|agent| self.persona(agent)).transpose().map_err(|error| error.to_string())?;
        step.model.as_deref().map(|model| self.model(model)).transpose().map(drop).map_err(|error| error.to_string())
    }
}

//! Writes an extension's view as HTML.

use perch_protocol::{FormField, Part, Step, StepState, Tone};

use crate::{code, diff, escape, icon, markdown};

pub fn html(part: &Part) -> String {
    match part {
        Part::Text { text, tone } => paragraph(text, *tone),
        Part::Markdown { text } => markdown::render(text),
        Part::Code { text, language } => code::block(text, language.as_deref().unwrap_or_default()),
        Part::Diff { text } => diff::figure(text),
        Part::Table { columns, rows } => table(columns, rows),
        Part::List { items, ordered } => {
            let tag = if *ordered == Some(true) { "ol" } else { "ul" };
            element(tag, &elements("li", items.iter().map(html)))
        }
        Part::Steps { stages } => {
            let stages = stages.iter().map(|steps| steps.iter().map(step).collect());
            format!(r#"<ol class="steps">{}</ol>"#, elements("li", stages))
        }
        Part::Stack { parts } => parts.iter().map(html).collect(),
        Part::Columns { parts } => format!(r#"<div class="columns">{}</div>"#, elements("div", parts.iter().map(html))),
        Part::Form { fields, submit, action } => {
            form(fields, submit.as_deref().unwrap_or("Submit"), action.as_deref().unwrap_or("submit"))
        }
        Part::Button { label, action } => {
            let action = escape(action);
            format!(r#"<button type="button" class="button" data-action="{action}">{}</button>"#, escape(label))
        }
    }
}

fn element(tag: &str, inner_html: &str) -> String {
    format!("<{tag}>{inner_html}</{tag}>")
}

fn elements(tag: &str, inner_html: impl Iterator<Item = String>) -> String {
    inner_html.map(|inner| element(tag, &inner)).collect()
}

fn paragraph(text: &str, tone: Option<Tone>) -> String {
    let class = match tone {
        Some(Tone::Heading) => return element("h3", &escape(text)),
        Some(Tone::Good) => "plain good",
        Some(Tone::Bad) => "plain bad",
        Some(_) => "plain meta",
        None => "plain",
    };
    format!(r#"<p class="{class}">{}</p>"#, escape(text))
}

fn table(columns: &[String], rows: &[Vec<String>]) -> String {
    let row = |tag: &str, cells: &[String]| element("tr", &elements(tag, cells.iter().map(|cell| escape(cell))));
    let head = if columns.is_empty() { String::new() } else { element("thead", &row("th", columns)) };
    let body: String = rows.iter().map(|cells| row("td", cells)).collect();
    format!(r#"<table tabindex="0">{head}<tbody>{body}</tbody></table>"#)
}

pub(crate) fn state_word(state: StepState) -> &'static str {
    match state {
        StepState::Waiting => "waiting",
        StepState::Running => "running",
        StepState::Done => "done",
        StepState::Failed => "failed",
        StepState::Skipped => "skipped",
    }
}

fn step(step: &Step) -> String {
    let word = state_word(step.state);
    let icon = icon(match step.state {
        StepState::Waiting => "todo",
        StepState::Skipped => "refused",
        StepState::Running | StepState::Done | StepState::Failed => word,
    });
    let link = match (&step.child, &step.pane) {
        (Some(child), _) => format!(r#" href="/chats/{}""#, escape(child.as_str())),
        (None, Some(pane)) => format!(r#" href="/panes/{}""#, escape(pane.as_str())),
        (None, None) => String::new(),
    };
    let name = escape(&step.name);
    let note = step.note.as_deref().map(|note| element("small", &escape(note))).unwrap_or_default();
    format!(
        r#"<a class="step is-{word}"{link}>{icon}<span class="hidden-label">{word}: </span><span>{name}{note}</span></a>"#
    )
}

fn form(fields: &[FormField], label: &str, action: &str) -> String {
    let fields: String = fields.iter().map(field).collect();
    let action = escape(action);
    let button = format!(r#"<button class="button is-primary" data-action="{action}">{}</button>"#, escape(label));
    format!(r#"<form class="form">{fields}{button}</form>"#)
}

fn field(field: &FormField) -> String {
    // The prefix keeps a field's name from shadowing a property of its form.
    let name = format!(r#"name="field:{}""#, escape(&field.name));
    let value = escape(&field.value);
    let option = |option: &String| {
        let selected = if *option == field.value { " selected" } else { "" };
        format!("<option{selected}>{}</option>", escape(option))
    };
    let control = if !field.options.is_empty() {
        format!("<select {name}>{}</select>", field.options.iter().map(option).collect::<String>())
    } else if field.multiline {
        // A browser drops the first line break of a text area, which must not be the value's own.
        format!("<textarea {name} rows=\"5\">\n{value}</textarea>")
    } else {
        format!(r#"<input {name} value="{value}">"#)
    };
    let label = if field.label.is_empty() { &field.name } else { &field.label };
    format!(r#"<label>{}<span class="field">{control}</span></label>"#, escape(label))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_of_any_part_becomes_markup() {
        let x = "\"><script>x</script>";
        let field = |more: &str, value| json!({"name": x, "label": x, "value": x, more: value});
        let parts = json!([
            {"type": "text", "text": x}, {"type": "text", "text": x, "tone": "heading"}, {"type": "markdown", "text": x},
            {"type": "code", "text": x, "language": x}, {"type": "diff", "text": x},
            {"type": "table", "columns": [x], "rows": [[x]]}, {"type": "button", "label": x, "action": x},
            {"type": "steps", "stages": [[{"name": x, "state": "done", "note": x, "child": x}]]},
            {"type": "form", "submit": x, "action": x, "fields": [field("multiline", json!(true)), field("multiline", json!(false)), field("options", json!([x]))]},
        ]);
        let html = html(&serde_json::from_value(json!({"type": "list", "items": parts})).unwrap());
        assert!(!html.contains("<script") && html.matches("&lt;script").count() > 20, "{html}");
    }
}

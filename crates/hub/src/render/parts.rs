//! An extension's view, as HTML and as Markdown.

use perch_protocol::{FormField, Part, Step, StepState, Tone};

use super::{code, escape, icon, markdown};

pub(crate) fn html(part: &Part) -> String {
    let each = |tag: &str, texts: &[String]| {
        texts.iter().map(|text| format!("<{tag}>{}</{tag}>", escape(text))).collect::<String>()
    };
    match part {
        Part::Text { text, tone: Some(Tone::Heading) } => format!("<h3>{}</h3>", escape(text)),
        Part::Text { text, tone } => {
            let class = tone.map_or("", |tone| {
                [(Tone::Good, " good"), (Tone::Bad, " bad")]
                    .iter()
                    .find(|(own, _)| *own == tone)
                    .map_or(" meta", |(_, class)| class)
            });
            format!(r#"<p class="plain{class}">{}</p>"#, escape(text))
        }
        Part::Markdown { text } => markdown::render(text),
        Part::Code { text, language } => code::block(text, language.as_deref().unwrap_or_default()),
        Part::Diff { text } => super::diff::figure(text),
        Part::Table { columns, rows } => {
            let head = if columns.is_empty() {
                String::new()
            } else {
                format!("<thead><tr>{}</tr></thead>", each("th", columns))
            };
            let body: String = rows.iter().map(|row| format!("<tr>{}</tr>", each("td", row))).collect();
            format!(r#"<table tabindex="0">{head}<tbody>{body}</tbody></table>"#)
        }
        Part::List { items, ordered } => {
            let tag = if *ordered == Some(true) { "ol" } else { "ul" };
            format!(
                "<{tag}>{}</{tag}>",
                items.iter().map(|item| format!("<li>{}</li>", html(item))).collect::<String>()
            )
        }
        Part::Steps { stages } => {
            let stages = stages.iter().map(|steps| format!("<li>{}</li>", steps.iter().map(step).collect::<String>()));
            format!(r#"<ol class="steps">{}</ol>"#, stages.collect::<String>())
        }
        Part::Stack { parts } => parts.iter().map(html).collect(),
        Part::Form { fields, submit, action } => {
            let (label, action) =
                (escape(submit.as_deref().unwrap_or("Submit")), escape(action.as_deref().unwrap_or("submit")));
            let fields: String = fields.iter().map(field).collect();
            format!(
                r#"<form class="form">{fields}<button class="button is-primary" data-action="{action}">{label}</button></form>"#
            )
        }
        Part::Button { label, action } => {
            format!(
                r#"<button type="button" class="button" data-action="{}">{}</button>"#,
                escape(action),
                escape(label)
            )
        }
    }
}

fn word(state: StepState) -> (&'static str, &'static str) {
    match state {
        StepState::Waiting => ("waiting", "todo"),
        StepState::Running => ("running", "running"),
        StepState::Done => ("done", "done"),
        StepState::Failed => ("failed", "failed"),
        StepState::Skipped => ("skipped", "refused"),
    }
}

fn step(step: &Step) -> String {
    let (word, sign) = word(step.state);
    let link =
        step.child.as_ref().map(|child| format!(r#" href="/chats/{}""#, escape(child.as_str()))).unwrap_or_default();
    let note = step.note.as_deref().map(|note| format!("<small>{}</small>", escape(note))).unwrap_or_default();
    format!(
        r#"<a class="step is-{word}"{link}>{}<span class="hidden-label">{word}: </span><span>{}{note}</span></a>"#,
        icon(sign),
        escape(&step.name)
    )
}

fn field(field: &FormField) -> String {
    // The prefix keeps a field's name from shadowing a property of its form.
    let (name, value) = (format!(r#"name="field:{}""#, escape(&field.name)), escape(&field.value));
    let option = |option: &String| {
        format!("<option{}>{}</option>", if *option == field.value { " selected" } else { "" }, escape(option))
    };
    let control = match field {
        FormField { options, .. } if !options.is_empty() => {
            format!("<select {name}>{}</select>", options.iter().map(option).collect::<String>())
        }
        FormField { multiline: true, .. } => format!("<textarea {name} rows=\"5\">\n{value}</textarea>"),
        _ => format!(r#"<input {name} value="{value}">"#),
    };
    let label = if field.label.is_empty() { &field.name } else { &field.label };
    format!(r#"<label>{}<span class="field">{control}</span></label>"#, escape(label))
}

pub(crate) fn to_markdown(part: &Part) -> String {
    let row = |cells: &[String]| {
        format!(
            "| {} |",
            cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect::<Vec<_>>().join(" | ")
        )
    };
    let lines = |lines: Vec<String>| lines.join("\n");
    match part {
        Part::Text { text, tone: Some(Tone::Heading) } => format!("### {text}"),
        Part::Text { text, .. } | Part::Markdown { text } => text.clone(),
        Part::Code { text, language } => fenced(text, language.as_deref().unwrap_or_default()),
        Part::Diff { text } => fenced(text, "diff"),
        Part::Table { columns, rows } if columns.is_empty() => {
            lines(rows.iter().map(|row| format!("- {}", row.join(": "))).collect())
        }
        Part::Table { columns, rows } => lines(
            [columns.clone(), vec!["---".to_owned(); columns.len()]]
                .iter()
                .chain(rows)
                .map(|cells| row(cells))
                .collect(),
        ),
        Part::List { items, .. } => lines(items.iter().map(|item| format!("- {}", to_markdown(item))).collect()),
        Part::Steps { stages } => {
            let note = |step: &Step| step.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
            lines(
                stages
                    .iter()
                    .flatten()
                    .map(|step| format!("- {}: {}{}", step.name, word(step.state).0, note(step)))
                    .collect(),
            )
        }
        Part::Stack { parts } => {
            parts.iter().map(to_markdown).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
        }
        Part::Form { .. } | Part::Button { .. } => String::new(),
    }
}

/// In a fence that nothing in `text` can close.
pub(crate) fn fenced(text: &str, language: &str) -> String {
    let fence = "`".repeat(text.split(|ch| ch != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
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

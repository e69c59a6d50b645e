//! Formats what people see. Only this module writes tags, and all other text passes through [`escape`].

mod code;
pub(crate) mod diff;
pub(crate) mod markdown;
pub(crate) mod parts;
pub(crate) mod rows;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn icon(name: &str) -> String {
    format!(r##"<svg class="icon icon-{name}" aria-hidden="true"><use href="#i-{name}"></use></svg>"##)
}

//! Turns Markdown, code, diffs, views and a chat's events into what people see. It does no I/O.
//!
//! Only this crate writes tags, and all other text passes through [`escape`].

mod code;
pub mod diff;
mod draft;
pub mod file;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod markdown;
pub mod parts;
pub mod rows;
pub mod text;

pub use draft::Draft;

/// Makes text safe both between tags and in an attribute with double quotes.
fn escape(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(text).into_owned()
}

fn icon(name: &str) -> String {
    format!(r##"<svg class="icon icon-{name}" aria-hidden="true"><use href="#i-{name}"></use></svg>"##)
}

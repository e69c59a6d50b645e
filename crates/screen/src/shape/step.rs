//! Recognises the open step of a wizard that draws its own cursor: `◆ Question`, a field, and a closing corner.

use super::Page;
use super::dialog::{Dialog, Layout};
use super::input::typed;

pub(super) fn find(page: &Page) -> Option<Dialog> {
    let used = page.rows.iter().rposition(|row| !row.is_blank())?;
    let [above @ .., question, field, corner] = &page.rows[..=used] else { return None };
    let prompt = question.text.strip_prefix('◆')?.trim();
    if field.border != Some(question.indent()) || corner.text != "└" || page.facts.line_mode() {
        return None;
    }
    let dialog = Dialog::new(Layout::Line, prompt.to_owned(), String::new(), Vec::new());
    let typed = typed(&field.cells).trim_end_matches(['█', '_']).to_owned();
    Some(Dialog { typed, certain: true, ..dialog }.seal(above, 0))
}

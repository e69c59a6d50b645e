//! A review's comments on lines. They stay in the browser, through reloads, until they are sent as one message.

use leptos::ev::KeyboardEvent;
use leptos::html::Textarea;
use leptos::prelude::*;
use perch_protocol::{Delivery, DiffLine, LineComment, LineKind, ProblemCode, Workplace, plural};

use crate::state::use_live;
use crate::ui::{Status, icon};
use crate::{api, browser};

#[derive(Clone, Copy)]
pub struct Review {
    of: StoredValue<Workplace>,
    comments: RwSignal<Vec<LineComment>>,
    /// The line whose comment is being written.
    editing: RwSignal<Option<LineComment>>,
}

fn same_line(a: &LineComment, b: &LineComment) -> bool {
    (a.line, a.removed, &a.path, &a.code) == (b.line, b.removed, &b.path, &b.code)
}

impl Review {
    pub fn load(of: StoredValue<Workplace>) -> Self {
        let review = Self { of, comments: RwSignal::default(), editing: RwSignal::default() };
        Effect::new(move || review.comments.set(browser::load_json(&review.key())));
        review
    }

    fn key(self) -> String {
        format!("review:{}", self.of.get_value())
    }

    /// Moves a file's comments to where their lines are in its whole diff.
    pub fn follow(self, path: &str, lines: &[DiffLine]) {
        let follow = |comment: &mut LineComment| {
            let is_removed = comment.removed;
            let on_its_side = lines.iter().filter(|line| (line.kind == LineKind::Removed) == is_removed);
            comment.follow(on_its_side.filter_map(|line| Some((line.new.or(line.old)?, line.text.as_str()))));
        };
        let mut comments = self.comments.get_untracked();
        comments.iter_mut().filter(|comment| comment.path == path).for_each(follow);
        if comments != *self.comments.read_untracked() {
            browser::store_json(&self.key(), &comments);
            self.comments.set(comments);
        }
        let mut editing = self.editing.get_untracked();
        editing.iter_mut().filter(|comment| comment.path == path).for_each(follow);
        if editing != *self.editing.read_untracked() {
            self.editing.set(editing);
        }
    }

    pub fn begin(self, line: LineComment) {
        self.editing.set(Some(line));
    }

    /// An empty text removes the comment.
    fn write(self, comment: LineComment) {
        self.comments.update(|comments| {
            match comments.iter_mut().find(|own| same_line(own, &comment)) {
                Some(own) => *own = comment,
                None => comments.push(comment),
            }
            comments.retain(|own| !own.text.trim().is_empty());
            browser::store_json(&self.key(), comments);
        });
    }

    fn text_at(self, line: &LineComment) -> Option<String> {
        self.comments.read().iter().find(|own| same_line(own, line)).map(|own| own.text.clone())
    }

    /// Shows a line's comment, or the field for writing it.
    pub fn under(self, line: StoredValue<LineComment>) -> impl IntoView {
        let is_editing =
            Memo::new(move |_| self.editing.read().as_ref().is_some_and(|own| same_line(own, &line.read_value())));
        move || match is_editing.get() {
            true => self.editor(line),
            false => self
                .text_at(&line.read_value())
                .map(|text| view! { <p class="comment">{icon("chat")}<span>{text}</span></p> })
                .into_any(),
        }
    }

    /// Shows the field for a comment. What is typed is stored at once, so closing the field loses nothing.
    fn editor(self, line: StoredValue<LineComment>) -> AnyView {
        let node = NodeRef::<Textarea>::new();
        Effect::new(move || _ = node.get().map(|node| node.focus()));
        let write = move |text: String| self.write(LineComment { text, ..line.get_value() });
        let key_down = move |event: KeyboardEvent| {
            if !event.is_composing()
                && (event.key() == "Escape" || event.key() == "Enter" && (event.ctrl_key() || event.meta_key()))
            {
                event.stop_propagation();
                self.editing.set(None);
            }
        };
        let delete = move |_| {
            write(String::new());
            self.editing.set(None);
        };
        view! {
            <div class="comment is-editing">
                <span class="field">
                    <textarea node_ref=node rows="2" aria-label=format!("Comment on line {}", line.read_value().line) prop:value=untrack(|| self.text_at(&line.read_value())).unwrap_or_default() on:input=move |event| write(event_target_value(&event)) on:keydown=key_down></textarea>
                </span>
                <div class="actions">
                    <button class="button is-quiet" on:click=delete>"Delete"</button>
                    <button class="button" on:click=move |_| self.editing.set(None)>"Done"</button>
                </div>
            </div>
        }
        .into_any()
    }
}

#[component]
pub fn ReviewBar(review: Review) -> impl IntoView {
    let live = use_live();
    let status = Status::default();
    // This holds a send that got no answer. Sending the same comments again reuses its id, so they arrive once at most.
    let unanswered = StoredValue::new(None::<(Vec<LineComment>, String)>);
    let send = move |_| {
        let comments = review.comments.get();
        let key = review.key();
        let earlier = unanswered.get_value().filter(|(earlier, _)| *earlier == comments);
        let client_id = earlier.map_or_else(browser::client_id, |(_, id)| id);
        unanswered.set_value(Some((comments.clone(), client_id.clone())));
        review.editing.set(None);
        let sending = api::changes::review(review.of.get_value(), comments.clone(), client_id);
        status.attempt(async move {
            let sent = sending.await;
            if !sent.as_ref().is_err_and(|error| error.code == ProblemCode::Offline) {
                unanswered.try_set_value(None);
            }
            let delivery = sent?.delivery;
            let mut left: Vec<LineComment> = browser::load_json(&key);
            left.retain(|own| !comments.contains(own));
            browser::store_json(&key, &left);
            review.comments.try_set(left);
            Ok(if delivery == Delivery::Held {
                "The review is held until the agent rests."
            } else {
                "The review was sent."
            }
            .to_owned())
        });
    };
    let row = move |comment: LineComment| {
        let place = format!("{}:{}", comment.path, comment.line);
        let text = comment.text.clone();
        let remove = move |_| review.write(LineComment { text: String::new(), ..comment.clone() });
        view! {
            <li class="held">
                <span class="grow"><code class="meta clip">{place.clone()}</code><span class="clip">{text}</span></span>
                <button class="icon-button" aria-label=format!("Delete the comment on {place}") on:click=remove>{icon("close")}</button>
            </li>
        }
    };
    let count = Memo::new(move |_| review.comments.read().len());
    view! {
        <div class="review">
            {status.view()}
            <Show when=move || { count.get() > 0 }>
                <div class="review-bar">
                    <details><summary>{move || plural(count.get(), "comment")}</summary><ul>{move || review.comments.get().into_iter().map(row).collect_view()}</ul></details>
                    <button class="button is-primary" disabled=move || status.is_working() || live.is_offline() on:click=send>{icon("send")}"Send review"</button>
                </div>
            </Show>
        </div>
    }
}

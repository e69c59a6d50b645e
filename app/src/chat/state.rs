//! What the parts of the chats page share, and what they can do.

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_navigate;
use perch_protocol::{
    Ask, Choice, Completions, EntryId, ExportFormat, FileToPutBack, Image, Reaction, Removal, SessionId, Switch,
    Upload, is_command,
};

use super::attach::{keep_held_files, upload};
use super::fork::Forking;
use super::history::History;
use crate::api::{self, ApiError};
use crate::browser;
use crate::routes::chat_href;
use crate::state::{Link, Live, Outbox, Palette, Preferences, use_live};
use crate::ui::Draft;

#[derive(Clone, PartialEq)]
pub enum Sheet {
    Menu,
    Switches,
    Show {
        title: String,
        html: String,
    },
    Pick {
        title: String,
        choices: Vec<Choice>,
    },
    Export(ExportFormat),
    Editor,
    /// It has the message's whole text.
    EditWaiting(EntryId, String),
    PutBack(Forking, Vec<FileToPutBack>),
    Rename,
    Delete,
}

#[derive(Clone, Copy)]
pub struct Chat {
    pub live: Live,
    pub preferences: Preferences,
    pub palette: Palette,
    pub outbox: Outbox,
    /// This is `None` until a new chat's first message.
    pub id: Memo<Option<SessionId>>,
    /// A new chat is created with this folder, and with the `agent` and `branch` below.
    pub folder: RwSignal<Option<String>>,
    pub agent: RwSignal<Option<String>>,
    pub branch: RwSignal<Option<String>>,
    pub creating: RwSignal<bool>,
    pub is_forking: RwSignal<bool>,
    /// A new chat's attachments wait here for its first message, so that its folder can still be chosen.
    pub held_files: RwSignal<Vec<web_sys::File>, LocalStorage>,
    pub uploads: RwSignal<usize>,
    pub draft: Draft,
    pub images: RwSignal<Vec<Image>>,
    pub history: History,
    /// The completions that are on offer for the draft.
    pub offers: RwSignal<Option<Completions>>,
    pub sheet: RwSignal<Option<Sheet>>,
    pub queue_is_open: RwSignal<bool>,
    /// A passing message or a failure, which is shown above the composer.
    pub notice: RwSignal<Option<Result<String, String>>>,
    /// Rows up to this event are out of view.
    pub cleared: RwSignal<u64>,
    /// The open asks of this chat and of its children.
    pub asks: Memo<Vec<Ask>>,
    /// Whether there is anything to stop.
    pub is_busy: Memo<bool>,
    /// This fires when the user has done something whose result will be at the end of the transcript.
    pub acted: Trigger,
    destination: RwSignal<Option<String>>,
}

pub fn draft_key(id: Option<SessionId>) -> String {
    format!("chat-{}", id.unwrap_or_default())
}

fn images_key(id: &SessionId) -> String {
    format!("images:{id}")
}

impl Chat {
    pub fn new(id: Memo<Option<SessionId>>) -> Self {
        let live = use_live();
        let transcript = use_live().transcript;
        let is_here = move |ask: &&Ask| {
            ask.agent
                .as_ref()
                .is_some_and(|agent| id.read().is_some() && [&agent.session, &agent.child_session].contains(&&id.get()))
        };
        let chat = Self {
            live,
            preferences: expect_context(),
            palette: expect_context(),
            outbox: expect_context(),
            id,
            folder: RwSignal::default(),
            branch: RwSignal::default(),
            agent: RwSignal::default(),
            creating: RwSignal::default(),
            is_forking: RwSignal::default(),
            held_files: RwSignal::new_local(Vec::new()),
            uploads: RwSignal::default(),
            draft: Draft::new(move || draft_key(id.get())),
            images: RwSignal::default(),
            history: History::default(),
            offers: RwSignal::default(),
            sheet: RwSignal::default(),
            queue_is_open: RwSignal::default(),
            notice: RwSignal::default(),
            cleared: RwSignal::default(),
            asks: Memo::new(move |_| live.inbox.read().asks.iter().filter(is_here).cloned().collect()),
            is_busy: Memo::new(move |_| {
                !transcript.work.read().running.is_empty() || !transcript.activities.read().is_empty()
            }),
            acted: Trigger::new(),
            destination: RwSignal::default(),
        };
        chat.keep_in_step();
        keep_held_files(chat);
        chat
    }

    fn keep_in_step(self) {
        let navigate = use_navigate();
        let transcript = self.live.transcript;
        Effect::new(move || _ = self.destination.get().map(|path| navigate(&path, Default::default())));
        Effect::new(move |before: Option<Option<SessionId>>| {
            let id = self.id.get();
            self.images.set(id.as_ref().map(|id| browser::load_json(&images_key(id))).unwrap_or_default());
            self.cleared.set(0);
            self.creating.set(false);
            // A new chat keeps its notice when it gets an id, since its first command may have set one already.
            if before.flatten().is_some() {
                self.notice.set(None);
            }
            id
        });
        Effect::new(move || {
            let folder = self.folder.get();
            if self.id.read().is_none() && self.live.link.get() == Link::Live {
                spawn_local(async move {
                    if let Ok(controls) = api::sessions::controls(None, folder).await
                        && self.id.try_get_untracked() == Some(None)
                    {
                        transcript.controls.set(controls);
                    }
                });
            }
        });
        Effect::new(move || {
            let unread = transcript
                .status
                .read()
                .as_ref()
                .filter(|status| status.chat.unread)
                .map(|status| status.chat.id.clone());
            if let Some(id) = unread
                && self.live.is_attended()
                && browser::is_visible()
            {
                spawn_local(async move { _ = api::sessions::mark_read(id).await });
            }
        });
        Effect::new(move || {
            if let Some(command) = self.palette.command.get() {
                self.palette.command.set(None);
                untrack(|| self.offer(&command));
            }
        });
    }

    pub fn go(self, path: String) {
        self.destination.try_set(Some(path));
    }

    pub fn say(self, text: impl Into<String>) {
        self.notice.try_set(Some(Ok(text.into())));
    }

    pub fn fail(self, text: impl Into<String>) {
        self.notice.try_set(Some(Err(text.into())));
    }

    /// Does something with the chat, which is created first if it is new. A failure is shown.
    pub fn with<F: Future<Output = Result<(), ApiError>> + 'static>(self, deed: impl FnOnce(SessionId) -> F + 'static) {
        let known = self.id.get_untracked();
        if known.is_none() && std::mem::replace(&mut *self.creating.write(), true) {
            return;
        }
        let agent = self.agent.get_untracked();
        let folder = self.folder.get_untracked();
        let branch = self.branch.get_untracked();
        spawn_local(async move {
            let done = async {
                let Some(id) = known else {
                    let id = api::sessions::create(agent, folder, None, branch)
                        .await
                        .inspect_err(|_| _ = self.creating.try_set(false))?
                        .id;
                    self.branch.try_set(None);
                    // `deed` starts while the draft is still the new chat's. What it leaves of the draft moves to the
                    // created chat.
                    let doing = deed(id.clone());
                    self.draft.hand_to(&draft_key(Some(id.clone())));
                    self.go(chat_href(&id));
                    return doing.await;
                };
                deed(id).await
            };
            if let Err(error) = done.await {
                self.fail(error.message.clone());
            }
        });
    }

    /// Sends the draft, or runs it if it is a command.
    pub fn submit(self, steer: bool) {
        if self.id.get_untracked().is_none() && !self.held_files.read_untracked().is_empty() {
            return self.submit_with_held_files();
        }
        let text = self.draft.text();
        let images = self.images.get_untracked();
        let remove_sent = self.draft.remover();
        if text.trim().is_empty() && images.is_empty() {
            return;
        }
        self.notice.set(None);
        self.offers.set(None);
        self.history.add(&text);
        self.acted.notify();
        // The text leaves the draft only once there is a chat to keep it for.
        self.with(move |id| {
            remove_sent();
            let is_command = is_command(&text, &self.live.transcript.controls.read_untracked().commands);
            if !is_command {
                self.set_images(&id, Vec::new());
                self.outbox.send(id.clone(), perch_protocol::Draft { text: text.clone(), images }, steer);
            }
            async move {
                if is_command {
                    let reaction = api::sessions::command(id.clone(), text.clone(), None).await.inspect_err(|error| {
                        use perch_protocol::ProblemCode::{BadRequest, NotFound, Offline};
                        if matches!(error.code, BadRequest | NotFound | Offline)
                            && self.id.try_get_untracked() == Some(Some(id))
                            && self.draft.text().is_empty()
                        {
                            self.draft.set(text);
                        }
                    });
                    self.react(reaction?);
                }
                Ok(())
            }
        });
    }

    /// If an upload fails, the text stays in the new chat's draft.
    fn submit_with_held_files(self) {
        let mut draft = perch_protocol::Draft { text: self.draft.text(), images: Vec::new() };
        let remove_sent = self.draft.remover();
        self.history.add(&draft.text);
        self.with(move |id| {
            let files = std::mem::take(&mut *self.held_files.write());
            remove_sent();
            async move {
                for file in files {
                    match upload(self, &id, &file).await.inspect_err(|_| self.take_back(draft.clone()))? {
                        Upload::Image(image) => draft.images.push(image),
                        Upload::Path(path) => draft.text = format!("{} {path}", draft.text).trim().to_owned(),
                    }
                }
                self.outbox.send(id, draft, false);
                Ok(())
            }
        });
    }

    /// Whether the composer of a chat holds anything that has not been sent.
    pub fn has_draft_for(id: &SessionId) -> bool {
        Draft::is_stored_for(&draft_key(Some(id.clone())))
            || !browser::load_json::<Vec<Image>>(&images_key(id)).is_empty()
    }

    pub fn run(self, command: &str) {
        let command = command.to_owned();
        self.notice.set(None);
        let draft = Some(self.draft.text());
        self.with(async move |id| {
            api::sessions::command(id, command, draft).await.map(|reaction| self.react(reaction))
        });
    }

    /// Runs a command that was chosen by name, unless it needs arguments, for which it goes into the draft.
    pub fn offer(self, command: &str) {
        let controls = self.live.transcript.controls.get_untracked();
        let usage = controls.commands.iter().find(|own| own.answers_to(&command[1..])).map(|own| own.usage.as_str());
        if usage.and_then(|usage| usage.split(' ').nth(1)).is_some_and(|first| !first.starts_with('[')) {
            self.history.add(&self.draft.text());
            self.draft.set(format!("{command} "));
        } else {
            self.run(command);
        }
    }

    pub fn react(self, reaction: Reaction) {
        let open = |sheet| _ = self.sheet.try_set(Some(sheet));
        match reaction {
            Reaction::Nothing => {}
            Reaction::Say(text) => self.say(text),
            Reaction::Show { title, html } => open(Sheet::Show { title, html }),
            Reaction::Pick { title, choices } => open(Sheet::Pick { title, choices }),
            Reaction::Export(format) => open(Sheet::Export(format)),
            Reaction::Open(id) => self.go(id.as_ref().map_or_else(|| "/chats".to_owned(), chat_href)),
            Reaction::Queue => _ = self.queue_is_open.try_set(true),
            Reaction::Removed(removal) => self.removed(removal),
            Reaction::Draft(text) if !self.sheet.is_disposed() => {
                // The user may have typed on meanwhile, and Up brings that back.
                self.history.add(&self.draft.text());
                self.draft.set(text);
            }
            Reaction::Draft(_) => {}
            Reaction::Theme(theme) => self.preferences.set_theme(theme),
            Reaction::Switch(None) => open(Sheet::Switches),
            Reaction::Switch(Some((switch, on))) => self.switch(switch, on),
        }
    }

    fn switch(self, switch: Switch, on: bool) {
        self.preferences.set(switch, on);
        let (command, name) = switch.words();
        self.say(format!("/{command} {name} is {}.", if on { "on" } else { "off" }));
    }

    pub fn removed(self, removal: Removal) {
        match removal.returned {
            Some(returned) if !self.draft.text().is_empty() => {
                self.history.add(&returned.text);
                self.say("Removed. Your draft is as it was.");
            }
            returned => {
                self.say(removal.message);
                returned.into_iter().for_each(|draft| self.take_back(draft));
            }
        }
    }

    /// Puts a message before whatever is in the composer.
    pub fn take_back(self, returned: perch_protocol::Draft) {
        let Some(id) = self.id.try_get_untracked().flatten() else { return };
        let typed = self.draft.text();
        self.draft.set(if typed.is_empty() { returned.text } else { format!("{}\n\n{typed}", returned.text) });
        self.set_images(&id, [returned.images, self.images.get_untracked()].concat());
    }

    pub fn set_images(self, id: &SessionId, images: Vec<Image>) {
        browser::store_json(&images_key(id), &images);
        if self.id.try_get_untracked().flatten().as_ref() == Some(id) {
            self.images.set(images);
        }
    }

    pub fn add_image(self, id: &SessionId, image: Image) {
        self.set_images(id, [browser::load_json(&images_key(id)), vec![image]].concat());
    }

    pub fn stop(self) {
        self.with(api::sessions::stop);
    }

    pub fn edit_waiting(self, entry: EntryId) {
        self.with(async move |id| {
            let text = api::sessions::edit(id, entry.clone(), None).await?;
            self.sheet.try_set(Some(Sheet::EditWaiting(entry, text)));
            Ok(())
        });
    }
}

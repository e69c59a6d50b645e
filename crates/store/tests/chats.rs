#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use perch_protocol::{
    ActivityKind, ChatHeader, Entry, EntryId, Event, EventBody, HitPlace, Note, NoteBody, PaneId, Reply, SessionId,
    Timestamp,
};
use perch_store::{ChatLog, Store, StoreError};
use tempfile::TempDir;

async fn open() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).await.unwrap();
    (folder, store)
}

fn header(id: &str) -> ChatHeader {
    ChatHeader { id: SessionId::new(id), project: "/a".into(), ..ChatHeader::default() }
}

fn entry(id: &str, text: &str) -> Entry {
    Entry { id: EntryId::new(id), text: text.into(), ..Entry::default() }
}

/// A chat in which the user said `texts`, all at the time `at`.
async fn create(store: &Store, header: ChatHeader, at: i64, texts: &[&str]) -> SessionId {
    let (id, at) = (header.id.clone(), Timestamp(at));
    let events =
        texts.iter().zip(1..).map(|(text, seq)| Event { seq, at, body: EventBody::User(entry("e", text)) }).collect();
    store.log.create_chats(vec![ChatLog { header, created_at: at, events }]).await.unwrap();
    id
}

async fn found(store: &Store, query: &str) -> Vec<String> {
    store.search.find(query, 10).await.unwrap().into_iter().map(|hit| hit.excerpt).collect()
}

async fn recalled(store: &Store, agent: &str, message: &str) -> Vec<String> {
    store.memory.recall(agent, message, 10).await.unwrap().into_iter().map(|(note, _)| note.name).collect()
}

async fn listed(store: &Store, project: Option<&str>) -> Vec<String> {
    store.chats.list(project, 10).await.unwrap().iter().map(|chat| chat.header.id.to_string()).collect()
}

#[tokio::test]
async fn a_search_needs_every_word_and_keeps_those_in_quotes_together() {
    let (_folder, store) = open().await;
    create(&store, header("a"), 1, &["the red fox", "a fox that is Red", "a red hen"]).await;
    assert_eq!(found(&store, "red fo").await, ["a fox that is Red · the red fox"]);
    assert_eq!(found(&store, "\"red fox\"").await, ["the red fox"]);
    assert_eq!(found(&store, "\"red fox").await, ["the red fox"]);
}

#[tokio::test]
async fn the_syntax_of_fts_is_only_text_in_a_search() {
    let (_folder, store) = open().await;
    create(&store, header("a"), 1, &["cats or dogs", "cats alone", "don't run src/main.rs"]).await;
    assert_eq!(found(&store, "cats OR dogs").await, ["cats or dogs"]);
    assert_eq!(found(&store, "^cats* -(alone)").await, ["cats alone"]);
    assert_eq!(found(&store, "don't main.rs").await, ["don't run src/main.rs"]);
    for query in ["", " ", "\"", "\"\"", "*", "NEAR(cats dogs)", "text:cats", "cats NOT", "AND", "'; --", "\0"] {
        assert_eq!(found(&store, query).await, Vec::<String>::new(), "{query:?}");
    }
}

#[tokio::test]
async fn text_without_spaces_is_found_by_any_run_of_its_characters() {
    let (_folder, store) = open().await;
    create(&store, header("a"), 1, &["東京都のRust勉強会", "京の都", "데이터베이스를 고쳤다"]).await;
    assert_eq!(found(&store, "京都").await, ["東京都のRust勉強会"]);
    assert_eq!(found(&store, "rust 勉強").await, ["東京都のRust勉強会"]);
    assert_eq!(found(&store, "베이스").await, ["데이터베이스를 고쳤다"]);
}

#[tokio::test]
async fn a_hit_names_its_event_or_its_pane() {
    let (_folder, store) = open().await;
    let (session, pane) = (create(&store, header("a"), 1, &["hello"]).await, PaneId::new("p"));
    store
        .log
        .append(&session, &[EventBody::Assistant(Reply { text: "a walrus".into(), ..Reply::default() })])
        .await
        .unwrap();
    let body = NoteBody::Activity { kind: ActivityKind::Step, text: "fed the walrus".into() };
    store.panes.add_notes(&pane, &[Note { at: Timestamp(1), body }]).await.unwrap();
    let places: Vec<HitPlace> =
        store.search.find("walrus", 10).await.unwrap().into_iter().map(|hit| hit.place).collect();
    assert_eq!(places, [HitPlace::Pane { pane }, HitPlace::Chat { session, seq: 2 }]);

    store.panes.prune_notes(Timestamp(2)).await.unwrap();
    assert_eq!(found(&store, "walrus").await, ["a walrus"]);
}

#[tokio::test]
async fn a_deleted_chat_and_its_children_leave_no_hits() {
    let (_folder, store) = open().await;
    create(&store, header("kept"), 1, &["walrus kept"]).await;
    let parent = create(&store, header("parent"), 2, &["walrus one"]).await;
    let child =
        create(&store, ChatHeader { parent: Some(parent.clone()), ..header("child") }, 3, &["walrus two"]).await;
    store.chats.delete(&parent).await.unwrap();
    assert!(matches!(store.chats.get(&child).await, Err(StoreError::NoSuchSession)));
    // These take the freed row ids, and must not be found by the words that had them.
    create(&store, header("later"), 4, &["other", "another"]).await;
    assert_eq!(found(&store, "walrus").await, ["walrus kept"]);
}

#[tokio::test]
async fn a_note_is_recalled_by_what_it_says_now_until_it_is_deleted() {
    let (_folder, store) = open().await;
    store.memory.save("default", "habit", "Deploys happen on Friday.").await.unwrap();
    assert_eq!(recalled(&store, "default", "When do we deploy?").await, ["habit"]);

    store.memory.save("default", "habit", "Releases happen on Monday.").await.unwrap();
    let notes = store.memory.list("default").await.unwrap();
    assert_eq!((notes.len(), notes[0].text.as_str()), (1, "Releases happen on Monday."));
    assert!(recalled(&store, "default", "friday").await.is_empty());
    assert_eq!(recalled(&store, "default", "monday").await, ["habit"]);

    assert!(store.memory.delete("default", "habit").await.unwrap());
    assert!(!store.memory.delete("default", "habit").await.unwrap());
    store.memory.save("default", "next", "Something else.").await.unwrap();
    assert!(recalled(&store, "default", "monday").await.is_empty());
}

#[tokio::test]
async fn each_agent_has_its_own_notes() {
    let (_folder, store) = open().await;
    store.memory.save("one", "drink", "Likes tea.").await.unwrap();
    store.memory.save("two", "drink", "Likes coffee.").await.unwrap();
    assert!(recalled(&store, "two", "tea").await.is_empty());
    store.memory.delete("two", "drink").await.unwrap();
    assert_eq!(recalled(&store, "one", "tea").await, ["drink"]);
    assert!(store.memory.list("two").await.unwrap().is_empty());
}

#[tokio::test]
async fn recall_puts_the_best_note_first_and_takes_any_message() {
    let (_folder, store) = open().await;
    for (name, text) in
        [("weak", "The staging server."), ("best", "The staging database."), ("tokyo", "東京に住んでいる")]
    {
        store.memory.save("default", name, text).await.unwrap();
    }
    assert_eq!(recalled(&store, "default", "\"staging AND (database*").await, ["best", "weak"]);
    assert_eq!(recalled(&store, "default", "東京の天気は？").await, ["tokyo"]);
    assert!(recalled(&store, "default", "What is the...?").await.is_empty());
}

#[tokio::test]
async fn a_short_id_has_eight_characters_or_more_and_names_one_chat_of_any_project() {
    let (_folder, store) = open().await;
    let first = create(&store, header("0197c2a4-11aa"), 1, &[]).await;
    let alone = create(&store, header("0197d000-0000"), 1, &[]).await;
    assert_eq!(store.chats.short_id(&first).await.unwrap(), "0197c2a4");

    create(&store, ChatHeader { project: "/b".into(), ..header("0197c2a4-12bb") }, 1, &[]).await;
    assert_eq!(store.chats.short_id(&first).await.unwrap(), "0197c2a4-11");
    assert_eq!(store.chats.short_id(&alone).await.unwrap(), "0197d000");
    for (prefix, count) in [("0197c2a4", 2), ("0197c2a4-11", 1), ("0197c2a4-11aa", 1), ("%", 0)] {
        assert_eq!(store.chats.starting_with(prefix, 10).await.unwrap().len(), count, "{prefix}");
    }
}

#[tokio::test]
async fn the_latest_chat_is_the_last_modified_and_never_a_child() {
    let (_folder, store) = open().await;
    let old = create(&store, header("a-old"), 1, &[]).await;
    create(&store, header("b-new"), 2, &[]).await;
    create(&store, ChatHeader { project: "/b".into(), ..header("c-elsewhere") }, 3, &[]).await;
    create(&store, ChatHeader { parent: Some(old.clone()), ..header("d-child") }, 4, &[]).await;
    assert_eq!(listed(&store, Some("/a")).await, ["b-new", "a-old"]);

    store.queue.enqueue(&old, "client", entry("e", "again")).await.unwrap();
    assert_eq!(listed(&store, Some("/a")).await, ["a-old", "b-new"]);
    assert_eq!(listed(&store, None).await, ["a-old", "c-elsewhere", "b-new"]);
}

#[tokio::test]
async fn a_message_that_is_sent_again_is_queued_once_even_through_another_connection_or_after_its_end() {
    let (folder, store) = open().await;
    let other = Store::open(folder.path()).await.unwrap();
    let chat = create(&store, header("a"), 1, &[]).await;
    let (one, two) = tokio::join!(
        store.queue.enqueue(&chat, "same", entry("e1", "hi")),
        other.queue.enqueue(&chat, "same", entry("e2", "hi"))
    );
    let id = one.unwrap();
    assert_eq!(two.unwrap(), id);
    assert_eq!(store.log.events(&chat, 0, 10).await.unwrap().len(), 1);

    assert!(store.queue.remove_entry(&chat, &entry(id.as_str(), "hi")).await.unwrap());
    assert_eq!(store.queue.enqueue(&chat, "same", entry("e3", "hi")).await.unwrap(), id);
    assert!(store.queue.open_entries(&chat).await.unwrap().is_empty());
    assert_eq!(store.queue.enqueue(&chat, "new", entry("e4", "hi")).await.unwrap(), EntryId::new("e4"));
}

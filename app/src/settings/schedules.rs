//! The settings page for schedules, which are prompts that a clock or a pane sets off.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use perch_protocol::{PaneEvent, Schedule, ScheduleSpec};

use crate::routes::chat_href;
use crate::state::use_live;
use crate::ui::{Fetched, Status, kept, replace_dialog, second_tap, select_input, text_area, text_input};
use crate::{api, browser};

/// The kinds of schedule, each with the label of its field and an example value.
const KINDS: [(&str, &str, &str); 5] = [
    ("By cron", "Cron line", "0 9 * * 1-5"),
    ("At an interval", "Interval", "30m"),
    ("Once", "Date and time", "2027-01-31 09:00"),
    ("When a pane finishes", "The pane's label", "api"),
    ("When a pane fails", "The pane's label", "api"),
];

#[component]
pub fn Schedules() -> impl IntoView {
    let status = Status::default();
    let chats = use_live().chats;
    let schedules = Fetched::new(move || {
        chats.track();
        api::agent::schedules()
    });
    let [name, when, zone, folder, prompt] =
        ["name", "when", "zone", "folder", "prompt"].map(|field| *kept(format!("schedule-{field}"), String::new()));
    let kind = *kept("schedule-kind", KINDS[0].0.to_owned());
    let index = Memo::new(move |_| KINDS.iter().position(|own| own.0 == *kind.read()).unwrap_or(0));
    let taken = RwSignal::new(None);
    let edited = RwSignal::new(None::<Schedule>);
    let form = NodeRef::<leptos::html::Form>::new();
    let edit = Callback::new(move |schedule: Schedule| {
        let spec = schedule.spec.clone();
        let on_failure = spec.pane.clone().filter(|_| spec.on == PaneEvent::Failed);
        let whens = [spec.cron, spec.every, spec.at, spec.pane, on_failure];
        if let Some((own_kind, Some(own_when))) = KINDS.iter().zip(whens).rfind(|(_, when)| when.is_some()) {
            kind.set(own_kind.0.to_owned());
            when.set(own_when);
        }
        name.set(schedule.name.clone());
        zone.set(spec.time_zone.unwrap_or_default());
        folder.set(spec.cwd.unwrap_or_default());
        prompt.set(spec.prompt);
        edited.set(Some(schedule));
        form.get().inspect(|form| form.scroll_into_view());
    });
    let clear = move || {
        edited.try_set(None);
        [name, when, prompt].iter().for_each(|field| _ = field.try_set(String::new()));
    };
    let list = move |all: &Vec<Schedule>| {
        match all.as_slice() {
        [] => view! { <p class="meta">"There are no schedules yet."</p> }.into_any(),
        all => view! { <ul class="card rows">{all.iter().map(|one| row(one.clone(), schedules, edit)).collect_view()}</ul> }.into_any(),
    }
    };
    let add = move |may_replace: bool| {
        let given = |field: RwSignal<String>| Some(field.get()).filter(|text| !text.trim().is_empty());
        let of = |kinds: &[usize]| kinds.contains(&index.get()).then(|| when.get());
        let on = if index.get() == 4 { PaneEvent::Failed } else { PaneEvent::Finished };
        let time_zone = given(zone);
        let cwd = given(folder);
        let title = name.get().trim().to_owned();
        let old = edited.get();
        let old_name = old.as_ref().map(|old| old.name.clone());
        let may_replace = may_replace || old_name.as_ref() == Some(&title);
        let Schedule { spec: old_spec, session, paused, .. } = old.unwrap_or_default();
        // It keeps its chat, unless it now runs in another folder.
        let session = session.filter(|_| old_spec.cwd == cwd);
        let spec = ScheduleSpec {
            prompt: prompt.get(),
            cron: of(&[0]),
            every: of(&[1]),
            at: of(&[2]),
            pane: of(&[3, 4]),
            on,
            time_zone,
            cwd,
            ..old_spec
        };
        status.attempt(async move {
            if !may_replace && api::agent::schedules().await?.iter().any(|schedule| schedule.name == title) {
                taken.try_set(Some(format!("There is a schedule called “{title}” already. Its prompt would be lost.")));
                return Ok(String::new());
            }
            api::agent::add_schedule(title.clone(), spec, session).await?;
            let was_edited = old_name.is_some();
            if let Some(old_name) = old_name.filter(|old_name| *old_name != title) {
                api::agent::pause_schedule(title, paused).await?;
                api::agent::remove_schedule(old_name).await?;
            }
            clear();
            schedules.refresh();
            Ok(if was_edited { "Saved." } else { "Added." }.to_owned())
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        add(false);
    };
    view! {
        <p>"A schedule sends its prompt to a chat of its own, for as long as Perch runs."</p>
        {schedules.view("the schedules", list)}
        <h2 class="section-title">{move || if edited.read().is_some() { "Edit the schedule" } else { "Add a schedule" }}</h2>
        <form class="card form" node_ref=form on:submit=submit>
            {text_input("Name", "morning-triage", name)}
            {select_input("When", KINDS.map(|own| own.0.to_owned()).to_vec(), kind)}
            {move || text_input(KINDS[index.get()].1, KINDS[index.get()].2, when)}
            {move || matches!(index.get(), 0 | 2).then(|| text_input("Time zone", "That of Perch's machine, or such as Europe/Berlin", zone))}
            {text_input("Folder", "Perch's own", folder)}
            {text_area("Prompt", prompt)}
            <button class="button is-primary">{move || if edited.read().is_some() { "Save" } else { "Add" }}</button>
            <Show when=move || edited.read().is_some()><button type="button" class="button" on:click=move |_| clear()>"Cancel"</button></Show>
            {status.view()}
        </form>
        {replace_dialog(taken, Callback::new(move |()| add(true)))}
    }
}

fn row(schedule: Schedule, all: Fetched<Vec<Schedule>>, edit: Callback<Schedule>) -> AnyView {
    let status = Status::default();
    let Schedule { name, spec, from_config, session, last, paused, upcoming, results, .. } = schedule.clone();
    let verb = if spec.on == PaneEvent::Failed { "fails" } else { "finishes" };
    let about = [
        spec.cron,
        spec.every.map(|every| format!("Every {every}")),
        spec.at,
        spec.pane.map(|pane| format!("When {pane} {verb}")),
        spec.time_zone,
        paused.then(|| "Paused".to_owned()),
        upcoming.first().map(|at| format!("Next: {}", browser::date_and_time(*at))),
        last.map(|last| format!("Last: {last}")),
    ];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let later = upcoming.iter().skip(1).map(|at| format!("Then: {}", browser::date_and_time(*at)));
    let earlier = results.iter().map(|result| format!("{}: {}", browser::date_and_time(result.at), result.text));
    let times = later.chain(earlier).map(|line| view! { <span class="meta">{line}</span> }).collect_view();

    let own = StoredValue::new(name.clone());
    let then_refresh =
        move |result: Result<(), api::ApiError>| result.inspect(|()| all.refresh()).map(|()| String::new());
    let pause = move |_| {
        status.attempt(async move { then_refresh(api::agent::pause_schedule(own.get_value(), !paused).await) })
    };
    let run = move |_| status.attempt(async move { then_refresh(api::agent::run_schedule(own.get_value()).await) });
    let remove =
        move |()| status.attempt(async move { then_refresh(api::agent::remove_schedule(own.get_value()).await) });
    let changes = match from_config {
        true => view! { <span class="meta">"In the config"</span> }.into_any(),
        false => view! {
            <button class="button is-quiet" aria-label=format!("Edit {name}") on:click=move |_| edit.run(schedule.clone())>"Edit"</button>
            {second_tap("Remove", name.clone(), Callback::new(remove))}
        }
        .into_any(),
    };
    let word = if paused { "Resume" } else { "Pause" };
    view! {
        <li class="row is-tall schedule">
            <a href=session.as_ref().map(chat_href)><b>{name.clone()}</b><span class="meta">{about}</span></a>
            <details><summary class="meta">"Prompt, times and results"</summary><p class="plain">{spec.prompt}</p>{times}</details>
            <div class="buttons">
                <button class="button" aria-label=format!("Run now: {name}") on:click=run>"Run now"</button>
                <button class="button" aria-label=format!("{word} {name}") on:click=pause>{word}</button>
                {changes}
            </div>
            {status.view()}
        </li>
    }
    .into_any()
}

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
    let list = move |all: &Vec<Schedule>| {
        match all.as_slice() {
        [] => view! { <p class="meta">"There are no schedules yet."</p> }.into_any(),
        all => view! { <ul class="card rows">{all.iter().map(|one| row(one.clone(), schedules, status)).collect_view()}</ul> }.into_any(),
    }
    };
    let [name, when, zone, folder, prompt] =
        ["name", "when", "zone", "folder", "prompt"].map(|field| *kept(format!("schedule-{field}"), String::new()));
    let kind = *kept("schedule-kind", KINDS[0].0.to_owned());
    let index = Memo::new(move |_| KINDS.iter().position(|own| own.0 == *kind.read()).unwrap_or(0));
    let taken = RwSignal::new(None);
    let add = move |may_replace: bool| {
        let given = |field: RwSignal<String>| Some(field.get()).filter(|text| !text.trim().is_empty());
        let of = |kinds: &[usize]| kinds.contains(&index.get()).then(|| when.get());
        let on = if index.get() == 4 { PaneEvent::Failed } else { PaneEvent::Finished };
        let time_zone = given(zone);
        let cwd = given(folder);
        let spec = ScheduleSpec {
            prompt: prompt.get(),
            cron: of(&[0]),
            every: of(&[1]),
            at: of(&[2]),
            pane: of(&[3, 4]),
            on,
            time_zone,
            cwd,
            ..Default::default()
        };
        let title = name.get().trim().to_owned();
        status.attempt(async move {
            if !may_replace && api::agent::schedules().await?.iter().any(|schedule| schedule.name == title) {
                taken.try_set(Some(format!("There is a schedule called “{title}” already. Its prompt would be lost.")));
                return Ok(String::new());
            }
            api::agent::add_schedule(title, spec, None).await?;
            [name, when, prompt].iter().for_each(|field| _ = field.try_set(String::new()));
            schedules.refresh();
            Ok("Added.".to_owned())
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        add(false);
    };
    view! {
        <p>"A schedule sends its prompt to a chat of its own, for as long as Perch runs."</p>
        {schedules.view("the schedules", list)}
        <h3>"Add a schedule"</h3>
        <form class="card form" on:submit=submit>
            {text_input("Name", "morning-triage", name)}
            {select_input("When", KINDS.map(|own| own.0.to_owned()).to_vec(), kind)}
            {move || text_input(KINDS[index.get()].1, KINDS[index.get()].2, when)}
            {move || matches!(index.get(), 0 | 2).then(|| text_input("Time zone", "That of Perch's machine, or such as Europe/Berlin", zone))}
            {text_input("Folder", "Perch's own", folder)}
            {text_area("Prompt", prompt)}
            <button class="button is-primary">"Add"</button>
            {status.view()}
        </form>
        {replace_dialog(taken, Callback::new(move |()| add(true)))}
    }
}

fn row(
    Schedule { name, spec, from_config, session, next_at, last }: Schedule,
    all: Fetched<Vec<Schedule>>,
    status: Status,
) -> AnyView {
    let verb = if spec.on == PaneEvent::Failed { "fails" } else { "finishes" };
    let when = [
        spec.cron,
        spec.every.map(|every| format!("Every {every}")),
        spec.at,
        spec.pane.map(|pane| format!("When {pane} {verb}")),
        spec.time_zone,
    ];
    let more =
        [next_at.map(|at| format!("Next: {}", browser::date_and_time(at))), last.map(|last| format!("Last: {last}"))];
    let about = when.into_iter().chain(more).flatten().collect::<Vec<_>>().join(" · ");
    let own = name.clone();
    let remove = move |()| {
        let removing = api::agent::remove_schedule(own.clone());
        status.attempt(async move { removing.await.inspect(|()| all.refresh()).map(|()| "Removed.".to_owned()) });
    };
    let control = if from_config {
        view! { <span class="meta">"In the config"</span> }.into_any()
    } else {
        second_tap("Remove", name.clone(), Callback::new(remove))
    };
    view! { <li class="row is-tall"><a class="grow" href=session.as_ref().map(chat_href)><b>{name}</b><span class="meta">{about}</span></a>{control}</li> }.into_any()
}

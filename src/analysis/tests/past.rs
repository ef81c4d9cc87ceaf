//! What one look finds in the offsets topic, about events that it did not see.

use super::scene::*;
use super::table::check;

/// A consumer that commits every 5s, but not from second 100 to 400, and then goes on from the log end.
fn stopped_for_five_minutes() -> Part {
    part(|t| if (100..400).contains(&t) { 1000 } else { t / 5 * 50 }, |t| 10 * t + 1)
        .owned(|t| (!(101..400).contains(&t)).then_some("a"))
}

#[test]
fn retention_that_overtook_a_stopped_consumer_is_a_skip() {
    let overtaken = stopped_for_five_minutes().starting(|t| (10 * (t - 120)).max(0));
    let events = after(430, [overtaken]).retaining(120, None, "delete").events();
    assert!(events.contains(&(400, "skipped")), "{events:?}");
    // This one comes back in time, and commits on its way through the backlog.
    let catching_up = part(
        |t| if (100..400).contains(&t) { 1000 } else { (10 * t).min(1000 + 200 * (t - 399).abs()) },
        |t| 10 * t + 1,
    );
    let events = after(430, [catching_up.owned(|t| (!(101..400).contains(&t)).then_some("a"))]).events();
    assert_eq!(Vec::from_iter(events.iter().map(|it| it.1)), ["stalled", "resumed"]);
}

#[test]
fn records_that_expired_after_they_were_consumed_are_no_skip() {
    let skips = |scene: Scene| scene.events().iter().filter(|(_, kind)| *kind == "skipped").count();
    // The log keeps its last 2,000 records.
    let by_size =
        |part: Part| after(630, [part.starting(|t| (10 * t - 2000).max(0))]).retaining(604_800, Some(1), "delete");
    assert_eq!(skips(by_size(part(|t| t / 60 * 600, |t| 10 * t))), 0);
    assert_eq!(skips(by_size(part(|t| if t < 600 { 10 * t.min(200) } else { 10 * t }, |t| 10 * t))), 1);
    // The topic is idle for longer than its retention.
    let end = |t: i64| 10 * t.min(10) + if t < 300 { 0 } else { 50 };
    let idle = part(end, end).starting(move |t| end((t - 120).max(0)));
    assert_eq!(skips(after(600, [idle]).retaining(120, None, "delete")), 0);
}

#[test]
fn retention_goes_by_the_timestamps() {
    let behind = |age| scene(60, [part(|t| 10 * t, |t| 500 + 10 * t).aged(age)]).retaining(3600, None, "delete");
    check([(behind(4000.0), "warning retention-risk"), (behind(50.0), "")]);
}

#[test]
fn each_reset_of_an_empty_group_is_an_event() {
    let commit = |t| [50, 50, 51, 50, 51, 52, 51, 51, 51][t as usize / 10];
    let events = after(79, [part(commit, |_| 100).owned(|t| (t < 10).then_some("a"))]).events();
    let resets = Vec::from_iter(events.into_iter().filter(|it| ["skipped", "rewound"].contains(&it.1)));
    assert_eq!(resets, [(20, "skipped"), (30, "rewound"), (40, "skipped"), (50, "skipped"), (60, "rewound")]);
}

#[test]
fn the_time_between_the_runs_of_a_job_is_no_stall() {
    let job = |last_run: i64| {
        part(move |t| t.min(last_run) / 900 * 900, |t| t + 1)
            .owned(move |t| (t % 900 < 3 && t < last_run + 3).then_some("a"))
    };
    assert_eq!(after(4000, [job(3600)]).events(), []);
    assert_eq!(after(5000, [job(2700)]).events(), [(2700, "stalled")]);
}

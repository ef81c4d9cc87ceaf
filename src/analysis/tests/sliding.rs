//! Histories that run on, and forget.

use std::time::Duration;

use super::scene::*;
use super::table::committing;
use crate::analysis::{Criteria, Observations, Report, Row, Status, Window};

/// Gives the observations and the first row after looks at these seconds, each with its questions.
fn follow(scene: Scene, window: Window, seconds: impl IntoIterator<Item = i64>) -> (Observations, Row) {
    let mut seconds = seconds.into_iter();
    let mut observed = Observations::new(scene.snapshot(seconds.next().unwrap()), window);
    scene.answer(&mut observed);
    for second in seconds {
        observed.push(scene.snapshot(second));
        scene.answer(&mut observed);
    }
    let row = Report::new(&observed, &Criteria::default()).groups.remove(0).rows.remove(0);
    (observed, row)
}

fn watch(scene: Scene, last: i64) -> Row {
    follow(scene, Window::None, 0..=last).1
}

fn stops_at(second: i64) -> Part {
    part(move |t| t.min(second), |t| t + 5)
}

#[test]
fn a_freeze_keeps_its_length_while_the_lists_stay_short() {
    let (observed, row) = follow(scene(0, [stops_at(60), keeping_up()]), Window::None, (0..=20_000).step_by(10));
    assert_eq!((row.frozen_seconds(), row.status), (Some(19_940.0), Status::Critical));
    let (commits, ends) =
        (&observed.activity.groups["g"].topics["t"].partitions[1], &observed.activity.topics["t"].partitions[1]);
    assert!(commits.moves.len() <= 256 && ends.points.len() <= 256 && observed.probes.reads.len() <= 2);
}

#[test]
fn with_a_window_a_commit_is_frozen_once_it_has_rested_for_that_long() {
    let at =
        |last| follow(scene(0, [stops_at(60)]), Window::Last(Duration::from_secs(30)), 0..=last).1.frozen_seconds();
    assert_eq!((at(89), at(90)), (None, Some(30.0)));
}

#[test]
fn two_runs_with_the_same_commit_are_enough() {
    let runs = |last| follow(scene(0, [stops_at(120), keeping_up()]), Window::None, (0..=last).step_by(60)).1;
    assert_eq!(runs(120).frozen_seconds(), None);
    assert_eq!((runs(180).frozen_seconds(), runs(180).status), (Some(60.0), Status::Ok));
    assert_eq!(runs(240).status, Status::Critical);
}

#[test]
fn resting_on_a_marker_is_not_time_spent_frozen() {
    let late = || part(|_| 10, |t| if t < 500 { 11 } else { 12 }).markers(10..11);
    for is_named in [true, false] {
        let scene = || if is_named { scene(0, [late()]) } else { scene(0, [late()]).unnamed() };
        assert_eq!([499, 510, 600].map(|last| watch(scene(), last).frozen_seconds()), [None, None, Some(100.0)]);
    }
}

#[test]
fn an_outage_does_not_end_a_freeze_but_a_new_topic_does() {
    let with_outage = scene(0, [still(5, 10).measured(|t| !(100..200).contains(&t))]);
    assert_eq!(watch(with_outage, 201).frozen_seconds(), Some(201.0));
    assert_eq!(watch(scene(0, [still(5, 10)]).made_anew_at(100), 200).frozen_seconds(), Some(100.0));
}

#[test]
fn a_long_window_keeps_a_rewind() {
    let scene = scene(2_000, [part(|t| if t == 101 { 0 } else { t }, |t| t)]);
    assert_eq!((scene.observed().sampled_seconds(), &*scene.verdict()), (Some(2_000.0), "warning rewound"));
}

#[test]
fn a_jobs_habit_outlasts_the_thinning_of_its_commits() {
    // Every ten minutes it works for five, with a commit each second.
    let job = part(|t| t / 600 * 600 + 2 * (t % 600).min(299), |t| 2000 + t);
    assert_eq!(watch(scene(0, [job]), 2990).facts().unwrap().interval.map(f64::round), Some(300.0));
    let statuses = [290, 326, 421].map(|last| watch(scene(0, [committing(60, 240)]), last).status);
    assert_eq!(statuses, [Status::Ok, Status::Warning, Status::Critical]);
}

#[test]
fn slow_growth_shows_in_a_run_as_it_does_in_the_past() {
    let overloaded = || part(|t| 10 * (t / 5 * 5), |t| 12 * t + t * t % 11);
    assert_eq!(watch(scene(0, [overloaded()]), 420).status, Status::Warning);
    assert_eq!(after(420, [overloaded()]).diagnosis(), "warning under-capacity");
}

//! Histories that run on, and forget.

use std::time::Duration;

use super::scene::*;
use super::table::committing;
use crate::analysis::{Criteria, Flag, History, Horizon, Report, Row, Status};

/// The history and the first row after samples at these seconds, each with its reads.
fn follow(scene: Scene, span: u64, least: usize, seconds: impl IntoIterator<Item = i64>) -> (History, Row) {
    let mut seconds = seconds.into_iter();
    let horizon = Horizon { span: Duration::from_secs(span), least };
    let mut history = History::new(scene.snapshot(seconds.next().unwrap()), Some(horizon));
    scene.answer(&mut history);
    for second in seconds {
        history.push(scene.snapshot(second));
        scene.answer(&mut history);
    }
    let row = Report::new(&history, Criteria::default()).groups.remove(0).rows.remove(0);
    (history, row)
}

fn stops_at(second: i64) -> Part {
    part(move |t| t.min(second), |t| t + 5)
}

#[test]
fn frozen_outlasts_the_samples() {
    let (history, row) = follow(scene(0, [stops_at(60), keeping_up()]), 30, 0, 0..=900);
    assert_eq!((row.frozen_seconds(), row.status), (Some(840.0), Status::Critical));
    assert!(history.samples().count() == 31 && history.probes.reads.len() <= 2);
    assert_eq!(follow(scene(0, [stops_at(60)]), 30, 0, 0..=89).1.frozen_seconds(), None);
    assert_eq!(follow(scene(0, [stops_at(60)]), 30, 0, 0..=90).1.frozen_seconds(), Some(30.0));
}

#[test]
fn two_runs_with_the_same_commit_are_enough() {
    let runs = |last| follow(scene(0, [stops_at(120), keeping_up()]), 0, 5, (0..=last).step_by(60)).1;
    assert_eq!(runs(120).frozen_seconds(), None);
    // Commits that moved before it froze say nothing against a slow committer.
    assert_eq!((runs(180).frozen_seconds(), runs(180).status), (Some(60.0), Status::Warning));
    assert_eq!(runs(240).status, Status::Critical);
}

#[test]
fn resting_on_a_marker_is_not_time_spent_frozen() {
    let late = || part(|_| 10, |t| if t < 500 { 11 } else { 12 }).markers(10..11);
    assert_eq!(follow(scene(0, [late()]), 30, 0, 0..=510).1.frozen_seconds(), None);
    assert_eq!(follow(scene(0, [late()]), 30, 0, 0..=600).1.frozen_seconds(), Some(100.0));
}

#[test]
fn an_outage_does_not_end_a_freeze_but_a_new_topic_does() {
    let with_outage = scene(0, [still(5, 10).measured(|t| !(100..200).contains(&t))]);
    assert_eq!(follow(with_outage, 30, 0, 0..=201).1.frozen_seconds(), Some(201.0));
    assert_eq!(follow(scene(0, [still(5, 10)]).made_anew_at(100), 30, 0, 0..=150).1.frozen_seconds(), Some(50.0));
}

#[test]
fn a_long_fixed_window_is_thinned() {
    let scene = scene(2_000, [part(|t| if t == 101 { 0 } else { t }, |t| t)]);
    let history = scene.history();
    assert!(history.samples().count() <= 601 && history.window_seconds() == Some(2_000.0));
    assert_eq!(scene.verdict(), "warning rewound");
}

#[test]
fn a_rhythm_longer_than_the_window_is_learnt() {
    let at = |second| follow(scene(0, [committing(60, 240)]), 30, 0, 0..=second).1;
    let verdicts = [50, 110, 290, 326, 421].map(|second| (at(second).flags.has(Flag::Frozen), at(second).status));
    let expected = [Status::Warning, Status::Ok, Status::Ok, Status::Warning, Status::Critical];
    assert_eq!(verdicts, expected.map(|status| (true, status)));
}

#[test]
fn one_outage_is_no_rhythm_and_two_runs_of_a_job_are() {
    let pausing = |pauses: &'static [(i64, i64)]| {
        let worked = move |t: i64| pauses.iter().find(|(from, to)| (*from..*to).contains(&t)).map_or(t, |it| it.0);
        scene(0, [part(worked, |t| t + 1)])
    };
    assert_eq!(follow(pausing(&[(10, 250), (260, 999)]), 30, 0, 0..=400).1.status, Status::Critical);
    assert_eq!(follow(pausing(&[(10, 250), (260, 700), (710, 999)]), 30, 0, 0..=850).1.status, Status::Critical);
    assert_eq!(follow(pausing(&[(10, 250), (260, 500), (510, 999)]), 30, 0, 0..=700).1.status, Status::Ok);
}

#[test]
fn a_partition_stays_passed_over_when_its_consumer_restarts() {
    let owner = |t: i64| Some(["a", "b", "c"][(t / 30 % 3) as usize]);
    let parts = || [still(5, 900), committing(5, i64::MAX)].map(|part| part.owned(owner));
    for second in [59, 61, 64, 92] {
        assert_eq!(follow(scene(0, parts()), 30, 0, 0..=second).1.status, Status::Critical, "{second}");
    }
}

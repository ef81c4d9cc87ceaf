//! `stale` for groups that are not named, from one search a partition and one read a group.

use super::scene::*;
use crate::analysis::questions::{KnownAges, reads};
use crate::analysis::{AgeBounds, Criteria, Flag, Observations, Window};
use crate::snapshot::{Fault, FaultKind};

/// The partitions that are stale, the number of reads, and whether a note owns up to a doubt.
fn outcome<const N: usize>(parts: [Part; N]) -> (Vec<i32>, usize, bool) {
    let scene = scene(0, parts).unnamed();
    let report = scene.report();
    let stale = report.rows().filter(|(_, row)| row.flags.contains(Flag::Stale)).map(|(_, row)| row.partition);
    let is_in_doubt = report.note_texts().iter().any(|note| note.starts_with("stale is not judged"));
    (stale.collect(), scene.observed().probes.reads.len(), is_in_doubt)
}

fn old(commit: i64, end: i64) -> Part {
    still(commit, end).old_before(end)
}

#[test]
fn old_records_are_stale_and_take_one_read() {
    assert_eq!(outcome([old(5, 10), old(0, 10), still(5, 10), old(10, 10)]), (vec![0, 1], 1, false));
    assert_eq!(outcome([old(9, 10)]), (vec![0], 1, false));
    assert_eq!(outcome([still(5, 10).old_before(6)]), (vec![0], 1, false));
}

#[test]
fn young_records_take_no_read() {
    assert_eq!(
        outcome([
            still(5, 10).aged(14.0),
            still(5, 10).aged(14.0).old_before(5),
            still(0, 10).uncommitted().old_before(10)
        ]),
        (vec![], 0, false)
    );
}

#[test]
fn old_offsets_that_hold_no_old_record_are_not_stale() {
    assert_eq!(outcome([old(9, 10).markers(9..10), old(9, 10).markers(9..10)]), (vec![], 1, false));
    assert_eq!(outcome([old(0, 10).markers(0..10), old(9, 10)]), (vec![], 1, true));
    assert_eq!(outcome([still(9, 20).old_before(10).markers(9..10)]), (vec![], 1, false));
    assert_eq!(outcome([old(0, 10).markers(0..10), old(5, 10).markers(5..10)]), (vec![], 1, true));
    assert_eq!(outcome([still(0, 10).aged(None), still(5, 10).aged(None)]), (vec![], 1, true));
}

#[test]
fn a_timestamp_in_the_future_leaves_it_to_a_read() {
    assert_eq!(outcome([still(5, 10).aged(-1800.0), still(5, 10).aged(-1800.0)]), (vec![], 1, true));
    assert_eq!(outcome([still(5, 10).aged(-2.0)]), (vec![], 0, false));
}

#[test]
fn without_the_read_right_one_old_offset_may_be_a_marker() {
    assert_eq!(outcome([old(8, 10).unreadable()]), (vec![0], 1, false));
    assert_eq!(outcome([old(9, 10).unreadable()]), (vec![], 1, true));
    assert_eq!(outcome([old(9, 10).unreadable().open_from(9)]), (vec![0], 1, false));
    assert_eq!(outcome([still(0, 10).aged(None).unreadable()]), (vec![], 1, false));
}

#[test]
fn named_or_not_the_status_is_the_same() {
    let parts: [fn() -> Part; 5] = [
        || old(5, 10),
        || still(5, 10),
        || still(5, 10).open_from(5),
        || old(5, 10).open_from(5),
        || old(5, 10).markers(5..10),
    ];
    for (index, part) in parts.into_iter().enumerate() {
        assert_eq!(scene(0, [part()]).unnamed().verdict(), scene(0, [part()]).verdict(), "case {index}");
    }
}

#[test]
fn old_timestamps_that_were_seen_to_arrive_are_not_stale() {
    let replayed = part(|t| 10 * t, |t| 10 * t + 15).old_before(1000);
    assert_eq!(scene(10, [replayed]).unnamed().verdict(), "ok");
}

#[test]
fn a_groups_age_is_that_of_its_oldest_row() {
    let age = |parts: Vec<Part>| scene(0, parts).unnamed().group().totals.age;
    let bounds = |at_least, at_most| AgeBounds { at_least, at_most };
    assert_eq!(age(vec![old(5, 10), still(5, 10)]).exact(), Some(3600.0));
    assert_eq!(age(vec![old(5, 10), old(6, 10)]), bounds(Some(3600.0), None));
    assert_eq!(age(vec![still(10, 10), still(5, 10).aged(10.0)]), bounds(None, Some(10.0)));
    assert_eq!(age(vec![still(10, 10), still(0, 5).uncommitted()]).exact(), Some(0.0));
    assert_eq!(age(vec![still(10, 10), still(5, 10).measured(|_| false)]), bounds(None, None));
}

#[test]
fn a_search_that_the_broker_refuses_gives_way_to_a_read() {
    for (kind, count) in [(FaultKind::Broker, 1), (FaultKind::Timeout, 0)] {
        let mut observed = Observations::new(scene(0, [old(5, 10)]).snapshot(0), Window::None);
        let now = observed.latest().taken_at;
        observed.probes.search.insert(("t".into(), 0, now), Err(Fault::new(kind, "no.")));
        let group = &observed.latest().groups[0];
        let known = KnownAges::of(&observed, group, &Criteria::default().of("g"));
        assert_eq!(reads::few(&observed, &known).len(), count);
    }
}

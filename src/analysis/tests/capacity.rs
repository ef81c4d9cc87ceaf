//! Lag that grows or falls while commits move.

use super::scene::*;
use super::table::*;
use crate::analysis::Trend;

/// Two partitions of one member, which get 100 offsets a second in turns of 20 seconds.
fn taking_turns(written: i64) -> [Part; 2] {
    let worked = |t: i64| t / 40 * 20 + (t % 40).min(20);
    let end = move |t| 9000 + written * t;
    [part(move |t| 100 * worked(t), end), part(move |t| 100 * (t - worked(t)), end)]
}

#[test]
fn a_member_whose_partitions_take_turns_is_judged_on_their_sum() {
    for (written, trend, seconds) in
        [(25, Trend::Draining, Some(345.0)), (50, Trend::Steady, None), (75, Trend::Growing, None)]
    {
        let group = scene(15, taking_turns(written)).group();
        assert!(group.rows.iter().all(|row| (row.trend(), row.drain_seconds()) == (Some(trend), seconds)), "{written}");
        assert_eq!(group.drain_seconds(), seconds);
    }
}

#[test]
fn draining() {
    check([
        (scene(30, [paced(10, 20)]), "info draining"),
        (scene(30, [part(|t| (100 * t).min(1000), |_| 1000)]), ""),
        (scene(30, [paced(10, 20), of("b", paced(25, 20))]), "warning under-capacity"),
    ]);
    says(scene(30, [paced(10, 20), of("b", keeping_up())]), &["gone in about 1m10s", "a handles 20 offsets a second"]);
    says(scene(30, [paced(10, 20), of("b", paced(10, 10))]), &["no time for the whole", "!gone in"]);
}

#[test]
fn under_capacity() {
    check([
        (scene(150, [paced(100, 95), paced(100, 95)]), "warning under-capacity"),
        (scene(30, [paced(100, 100), paced(100, 100)]), ""),
        // A rise by a few records may be chance.
        (scene(30, [part(|t| t, |t| 20 + 3 * t)]), "warning under-capacity"),
        // No record has waited for long yet.
        (scene(30, [paced(100, 95).aged(14.0)]), ""),
        (scene(30, [part(|t| t, |t| 20 + t + t / 3)]), ""),
    ]);
    let four = |consumed| scene(30, ["a", "a", "b", "b"].map(|owner| of(owner, paced(100, consumed))));
    says(
        four(50),
        &["400 offsets a second are written and 200 consumed", "Scale the group to at least 4", "!Add partitions"],
    );
    says(four(49), &["about 5 consumers", "no more than 4 can be at work", "Add partitions only if"]);
    says(scene(30, [paced(100, 50)]).with_idle(2), &["2 of the 3 members are idle"]);
}

#[test]
fn consumers_for_a_backlog() {
    // Each of two members handles 5 offsets a second, and has two partitions that get 3 each.
    let group = |seconds| {
        let parts = ["a", "a", "b", "b"].map(|owner| of(owner, part(|t| 5 * t / 2, |t| 1000 + 3 * t).aged(20.0)));
        scene(100, parts).draining_within(seconds)
    };
    let needed = |seconds| group(seconds).group().findings[0].consumers_needed.map(|it| (it.to_keep_up, it.to_drain));
    assert_eq!([needed(600), needed(60), needed(100_000)], [Some((3, 4)), Some((3, 17)), Some((3, 3))]);
    says(group(600), &["about 4 consumers to clear the backlog within 10m", "!cannot do it"]);
    says(group(60), &["more consumers alone cannot do it"]);
}

#[test]
fn slow_member() {
    let many = ["a", "b", "c", "d"]
        .map(|owner| of(owner, paced(100, 50)))
        .into_iter()
        .chain([of("e", part(|t| 100 * t, |t| 100 * t))]);
    says(scene(30, many), &["4 members are slower"]);
    let level = |rate: i64| part(move |t| rate * t, move |t| rate * t);
    check([
        (scene(30, [paced(100, 80), of("b", level(97))]), "warning slow-member"),
        (scene(30, [paced(100, 80), of("b", level(96))]), "warning under-capacity"),
        (scene(30, [paced(100, 40), of("b", paced(100, 81))]), "warning slow-member, warning under-capacity"),
        (scene(30, [paced(100, 40), of("b", paced(100, 80))]), "warning under-capacity"),
        (scene(30, [paced(50, 50), of("b", paced(100, 100))]), ""),
    ]);
    says(scene(30, [paced(100, 50), of("b", level(100))]), &["The member a", "a handles 50", "b handles 100"]);
}

#[test]
fn uneven_assignment() {
    let behind = || paced(100, 50);
    check([
        (scene(30, [behind(), behind()]).with_idle(1), "warning uneven-assignment"),
        (scene(30, [behind()]).with_idle(1), "warning under-capacity"),
        (scene(30, [behind(), behind(), behind(), of("b", paced(100, 100))]), "warning uneven-assignment"),
        (scene(30, [behind(), behind(), of("b", paced(100, 100))]), "warning under-capacity"),
        (scene(30, [keeping_up(), keeping_up()]).with_idle(1), ""),
    ]);
    says(
        scene(30, [behind(), behind()]).with_idle(3),
        &["3 of the 4 members are idle", "partition.assignment.strategy", "!Add partitions"],
    );
}

#[test]
fn hot_partition() {
    check([
        (scene(30, [paced(30, 20), keeping_up(), keeping_up()]), "warning hot-partition"),
        (scene(30, [paced(29, 20), keeping_up(), keeping_up()]), "warning under-capacity"),
        (scene(30, [paced(30, 30), keeping_up(), keeping_up()]), ""),
        (scene(30, [paced(30, 20)]), "warning under-capacity"),
    ]);
    says(
        scene(30, [paced(80, 20), keeping_up(), keeping_up()]),
        &["80% of the traffic", "also reads other busy partitions"],
    );
    says(scene(30, [of("b", paced(80, 20)), keeping_up(), keeping_up()]), &["More consumers will not help"]);
    says(scene(30, [paced(80, 20), keeping_up(), keeping_up()].map(Part::unowned)), &["Its owner is unknown"]);
}

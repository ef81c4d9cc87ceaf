//! A table of histories for each rule. Cases come in pairs, one on each side of a boundary.

use super::scene::*;
use crate::analysis::diagnose::Step;

#[track_caller]
fn check<const N: usize>(cases: [(Scene, &str); N]) {
    for (index, (scene, diagnosis)) in cases.into_iter().enumerate() {
        assert_eq!(scene.diagnosis(), diagnosis, "case {index}");
    }
}

/// All that the first finding says.
#[track_caller]
fn says(scene: Scene, words: &[&str]) {
    let finding = scene.group().findings.remove(0);
    let steps = finding.next_steps.iter().map(|step| match step {
        Step::Say(text) => text.clone(),
        Step::Run(command, arguments) => format!("{command} {}", arguments.join(" ")),
    });
    let text = [finding.summary, finding.cause]
        .into_iter()
        .chain(finding.evidence)
        .chain(steps)
        .collect::<Vec<_>>()
        .join("\n");
    words.iter().for_each(|word| assert!(text.contains(word), "no {word:?} in\n{text}"));
}

fn stuck() -> Part {
    part(|_| 50, |t| 100 + 10 * t)
}

fn of(owner: &'static str, part: Part) -> Part {
    part.owned(move |_| Some(owner))
}

/// Offsets a second, with 1000 behind at first.
fn paced(written: i64, consumed: i64) -> Part {
    part(move |t| consumed * t, move |t| 1000 + written * t)
}

#[test]
fn healthy_groups_have_no_finding() {
    check([
        (scene(30, [keeping_up(), still(5, 5)]), ""),
        (scene(30, [paced(10, 10)]), ""),
        (scene(30, [part(|t| t / 5 * 500, |t| 100 * t)]), ""),
        (scene(30, [still(10, 11).markers(10..11), still(10, 11).markers(10..11)]), ""),
        (scene(30, [paced(10, 10).unowned()]), ""),
        (scene(30, [paced(10, 10).aged(-900.0), paced(10, 10).aged(None)]), ""),
    ]);
}

#[test]
fn stuck_partition() {
    let stops_at = |second: i64| part(move |t| 10 * t.min(second), |t| 10 * t);
    check([
        (scene(30, [stuck(), keeping_up()]), "critical stuck-partition"),
        (scene(30, [stuck(), part(|t| t / 20, |_| 1)]), "warning stuck-partition"),
        (scene(30, [stuck(), stuck(), keeping_up()]), "critical stuck-partition"),
        (scene(30, [stops_at(19), keeping_up()]), "warning stuck-partition"),
        (scene(30, [stops_at(20), keeping_up()]), ""),
    ]);
    says(
        scene(30, [stuck(), keeping_up()]),
        &["a on /10.0.0.1", "offset 50, written", "20s old, 90 bytes", "--topic t:0 --skip-record --execute"],
    );
    says(scene(30, [of("b", stuck()), keeping_up()]), &["a hung consumer looks the same"]);
    says(scene(30, [stuck().unreadable(), keeping_up()]), &["No read has confirmed"]);
}

#[test]
fn stuck_member() {
    check([
        (scene(30, [of("b", stuck()), of("b", stuck()), keeping_up()]), "critical stuck-member"),
        (scene(30, [of("b", stuck()), of("b", stuck()), of("b", still(5, 5)), keeping_up()]), "critical stuck-member"),
        (
            scene(30, [of("b", stuck()), of("b", stuck()), of("b", keeping_up()), keeping_up()]),
            "critical stuck-partition",
        ),
        (scene(30, [of("b", stuck()), of("c", stuck()), keeping_up()]), "critical stuck-partition"),
    ]);
}

#[test]
fn consumer_stopped() {
    let commits_once_at = |second: i64| part(move |t| if t < second { 0 } else { 10 * second }, |t| 10 * t);
    check([
        (scene(30, [stuck(), stuck()]), "warning consumer-stopped"),
        (scene(30, [stuck().aged(301.0), stuck()]), "critical consumer-stopped"),
        (scene(30, [stuck().unowned(), keeping_up()]), "critical consumer-stopped"),
        (scene(30, [stuck().unowned(), keeping_up().unowned()]), "critical stuck-partition"),
        (scene(0, [stuck(), stuck()]), ""),
        (scene(70, [commits_once_at(8)]), "warning consumer-stopped"),
        (scene(70, [commits_once_at(9)]), ""),
        (scene(40, [commits_once_at(8).owned(|t| (t < 20).then_some("a"))]), "warning consumer-stopped"),
        (scene(40, [commits_once_at(9).owned(|t| (t < 20).then_some("a"))]), ""),
    ]);
    says(
        scene(10, [stuck(), stuck()]),
        &["present but silent", "oldest is 20s old", "less often than every 10s looks the same"],
    );
    says(scene(10, [stuck().unowned(), stuck().unowned()]), &["members are gone"]);
    says(scene(10, [stuck(), still(5, 5)]), &["a poison pill there looks the same", "--skip-record"]);
}

#[test]
fn under_capacity() {
    check([
        (scene(30, [paced(100, 95), paced(100, 95)]), "warning under-capacity"),
        (scene(30, [paced(100, 100), paced(100, 100)]), ""),
    ]);
    let four = |consumed| scene(30, ["a", "a", "b", "b"].map(|owner| of(owner, paced(100, consumed))));
    says(four(50), &["400 offsets a second are written and 200 consumed", "Scale the group to at least 4"]);
    says(four(49), &["about 5 consumers", "exceeds the 4 partitions"]);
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

#[test]
fn draining() {
    check([(scene(30, [paced(10, 20)]), "info draining"), (scene(30, [part(|t| (100 * t).min(1000), |_| 1000)]), "")]);
    says(scene(30, [paced(10, 20)]), &["gone in about 1m10s", "falls by 10 a second"]);
}

#[test]
fn negative_lag() {
    check([(scene(0, [still(11, 10), still(12, 10)]), "critical negative-lag"), (scene(0, [still(10, 10)]), "")]);
    says(
        scene(0, [still(11, 10), still(5, 5), still(12, 10)]),
        &["may be skipped", "re-created", "truncated", "mirrored", "--topic t:0,2 --only negative"],
    );
}

#[test]
fn data_expired() {
    let cut = |commit| still(commit, 100).starting(|_| 100);
    check([(scene(0, [cut(98)]), "critical data-expired"), (scene(0, [cut(99)]), "")]);
    says(scene(0, [cut(10)]), &["90 offsets lost", "retention of t is 7d"]);
}

#[test]
fn retention_risk() {
    let stopped = |seconds, bytes, policy| scene(30, [stuck().aged(100.0)]).retaining(seconds, bytes, policy);
    let (with, without) = ("warning consumer-stopped, warning retention-risk", "warning consumer-stopped");
    check([
        (stopped(86_500, None, "delete"), with),
        (stopped(86_501, None, "delete"), without),
        (stopped(200, None, "compact,delete"), with),
        (stopped(200, Some(1), "compact"), without),
        // 100 bytes a record, 10 a second, and 350 waiting.
        (stopped(604_800, Some(86_435_000), "delete"), with),
        (stopped(604_800, Some(86_436_000), "delete"), without),
        (scene(30, [paced(10, 10).aged(100.0)]).retaining(200, None, "delete"), ""),
        (scene(30, [paced(10, 10).aged(100.0)]).retaining(100, None, "delete"), "warning retention-risk"),
    ]);
    let left = |scene: Scene| scene.group().rows[0].risk().unwrap().seconds_left.round();
    assert_eq!(left(stopped(700, None, "delete")), 600.0);
    assert_eq!(left(scene(30, [paced(100, 50).aged(25.0)]).retaining(625, None, "delete")), 1200.0);
}

#[test]
fn retention_takes_only_whole_segments() {
    // Each record takes 100 bytes, 10 come in a second, and the log holds 400 from the last two minutes.
    let stopped = |seconds, bytes| scene(30, [stuck().aged(100.0)]).retaining(seconds, bytes, "delete");
    let left = |scene: Scene| scene.group().rows[0].risk().map(|risk| risk.seconds_left.round());
    let (week, gigabyte) = (604_800, 1 << 30);
    assert_eq!(left(stopped(week, Some(1000)).rolling(week, gigabyte)), None);
    assert_eq!(left(stopped(week, Some(1000)).rolling(week, 100_000)), Some(61.0));
    assert_eq!(left(stopped(week, Some(1000)).rolling(3600, gigabyte)), Some(3487.0));
    assert_eq!(left(stopped(600, None).rolling(week, gigabyte)), None);
    assert_eq!(left(stopped(600, None).rolling(3600, gigabyte)), Some(4086.0));
    // Where the log may have several segments, the commit may be at the end of one.
    assert_eq!(left(stopped(week, Some(1000)).rolling(week, 10_000)), Some(5.0));
    assert_eq!(left(stopped(600, None).rolling(60, gigabyte)), Some(500.0));
}

#[test]
fn a_finding_sets_the_groups_status() {
    let status = |scene: Scene| scene.group().totals.status.name();
    assert_eq!(status(scene(30, [still(50, 60).open_from(50)])), "ok");
    assert_eq!(status(scene(0, [still(5, 5).behind_on(2)])), "warning");
    assert_eq!(status(scene(0, [still(5, 5).measured(|_| false)])), "unknown");
    assert_eq!(status(scene(30, [keeping_up().owned(|t| Some(["a", "b"][t as usize / 10 % 2]))])), "warning");
    assert_eq!(scene(30, [still(9, 10).aged(301.0), still(4, 5)]).diagnosis(), "critical commit-off-by-one");
}

#[test]
fn offsets_skipped() {
    let leap = |end: i64| part(move |t| if t < 15 { 0 } else { end }, move |_| end);
    let after_creeping = |end: i64| part(move |t| if t < 15 { 10 * t } else { end }, move |_| end);
    let skipped = "warning offsets-skipped";
    check([
        (scene(30, [leap(100).unowned()]), skipped),
        (scene(30, [leap(99).unowned()]), ""),
        (scene(30, [leap(100_000)]), ""),
        // A checkpoint of a minute's traffic.
        (scene(30, [part(|t| if t < 15 { 0 } else { 6000 }, |t| 4500 + 100 * t).unowned()]), ""),
        (scene(30, [after_creeping(241)]), skipped),
        (scene(30, [after_creeping(240)]), ""),
        // A burst, committed whole.
        (scene(30, [part(|t| if t < 15 { t } else { 9000 }, |t| if t < 14 { t } else { 9000 })]), ""),
        (scene(30, [leap(50).starting(|_| 40)]), skipped),
    ]);
    says(scene(30, [leap(500).unowned()]), &["from 0 to 500", "--to-offset 0"]);
    says(scene(30, [leap(50).starting(|_| 40)]), &["40 of them are no longer in the log", "--to-offset 40"]);
}

#[test]
fn offsets_rewound_and_log_shrank() {
    let step = |from, to| move |t| if t < 15 { from } else { to };
    check([
        (scene(30, [part(step(100, 99), |_| 100)]), "warning offsets-rewound"),
        (scene(30, [part(step(99, 100), |_| 100)]), ""),
        (scene(30, [part(step(100, 20), step(100, 20))]), "critical log-shrank"),
        (scene(30, [part(|_| 100, step(100, 99))]), "critical log-shrank, critical negative-lag"),
        (scene(30, [keeping_up()]).made_anew_at(15), "critical log-shrank"),
    ]);
    says(scene(30, [part(step(100, 20), |_| 100)]), &["from 100 to 20"]);
    says(scene(30, [part(step(100, 20), step(100, 20))]), &["from 100 to 20", "truncated"]);
}

#[test]
fn open_transaction() {
    check([
        (scene(30, [still(50, 60).open_from(50)]), "info open-transaction"),
        (scene(30, [still(50, 60).open_from(50).unreadable()]), "warning open-transaction"),
        (scene(30, [still(50, 60).open_from(50).aged(301.0)]), "critical open-transaction"),
        (scene(30, [part(|t| (40 + t).min(69), |t| 40 + t).open_from(69)]), ""),
        (scene(0, [still(50, 60).open_from(50)]), ""),
    ]);
    says(scene(30, [still(50, 60).open_from(50)]), &["from offset 50 since 2027-01-15T08:00:10Z, for 20s"]);
}

#[test]
fn rebalancing() {
    let handed_over = |part: Part, period: i64| part.owned(move |t| Some(["a", "b", "c"][(t / period % 3) as usize]));
    check([
        (scene(30, [handed_over(keeping_up(), 16)]), ""),
        (scene(30, [handed_over(keeping_up(), 15)]), "warning rebalancing"),
        (scene(30, [handed_over(stuck(), 1)]), "warning rebalancing"),
        (scene(2, [handed_over(keeping_up(), 1)]), ""),
    ]);
    says(scene(30, [handed_over(keeping_up(), 15)]), &["2 members joined: b and c", "2 members left: a and b"]);
}

#[test]
fn commit_off_by_one() {
    check([
        (scene(30, [still(9, 10), still(4, 5), still(0, 0).uncommitted()]), "warning commit-off-by-one"),
        (scene(30, [part(|t| t / 7, |t| t / 7 + 1), still(4, 5)]), "critical commit-off-by-one"),
        (scene(30, [part(|t| t, |t| t + 1), part(|t| t, |t| t + 1)]), ""),
        (scene(30, [still(9, 10), part(|_| 0, |t| 1 + t / 10)]), "warning consumer-stopped"),
        (scene(30, [still(9, 10), still(3, 5)]), "warning consumer-stopped"),
        (scene(30, [still(9, 10), still(5, 5)]), "warning consumer-stopped"),
        (scene(30, [still(9, 10), still(4, 5).unreadable()]), "warning consumer-stopped"),
    ]);
}

#[test]
fn replicas_behind() {
    check([
        (scene(0, [still(5, 5).behind_on(2)]), "warning replicas-behind"),
        (scene(0, [still(5, 5).measured(|_| false)]), "warning replicas-behind"),
        (scene(0, [still(5, 5)]), ""),
    ]);
    says(scene(0, [still(5, 5).behind_on(2)]), &["out of sync on broker 2", "replication lag, not the group's"]);
}

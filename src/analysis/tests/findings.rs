//! A table of histories for each rule. Cases come in pairs, one on each side of a boundary.

use super::scene::*;
use super::table::*;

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
fn a_finding_sets_the_groups_status() {
    let status = |scene: Scene| scene.group().totals.status.name();
    assert_eq!(status(scene(30, [still(50, 60).open_from(50)])), "ok");
    assert_eq!(status(scene(0, [still(5, 5).behind_on(2)])), "ok");
    assert_eq!(status(scene(0, [still(5, 5).measured(|_| false)])), "critical");
    assert_eq!(after(301, [still(9, 10), still(4, 5)].map(Part::unowned)).diagnosis(), "critical commit-off-by-one");
}

#[test]
fn offsets_skipped() {
    let leap = |end: i64| part(move |t| if t < 15 { 0 } else { end }, move |_| end);
    let after_creeping = |end: i64| part(move |t| if t < 15 { 10 * t } else { end }, move |_| end);
    let skipped = "warning offsets-skipped";
    check([
        (scene(30, [leap(100).unowned()]), skipped),
        (scene(30, [leap(99).unowned()]), ""),
        // The last commit of a job that left just as the window began.
        (scene(30, [part(|t| if t < 1 { 0 } else { 900 }, |_| 900).unowned()]), ""),
        (scene(30, [part(|t| if t < 2 { 0 } else { 900 }, |_| 900).unowned()]), skipped),
        // One poll of a consumer that crashes before it is seen.
        (scene(30, [leap(500).unowned()]), ""),
        (scene(30, [leap(501).unowned()]), skipped),
        (scene(30, [leap(300).owned(|t| (t == 3).then_some("a"))]), ""),
        (scene(30, [leap(100_000)]), ""),
        // A checkpoint of a minute's traffic.
        (scene(30, [part(|t| if t < 15 { 0 } else { 6000 }, |t| 4500 + 100 * t).unowned()]), ""),
        (scene(30, [after_creeping(241)]), skipped),
        (scene(30, [after_creeping(240)]), ""),
        // A burst, committed whole.
        (scene(30, [part(|t| if t < 15 { t } else { 9000 }, |t| if t < 14 { t } else { 9000 })]), ""),
        (scene(30, [leap(50).starting(|_| 40)]), skipped),
    ]);
    says(scene(30, [leap(600).unowned()]), &["from 0 to 600", "--to-offset 0"]);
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
    says(scene(30, [still(50, 60).open_from(50)]), &["from offset 50 since 2027-01-15T07:59:40Z, for 50s"]);
}

#[test]
fn commit_off_by_one() {
    check([
        (scene(30, [still(9, 10), still(4, 5), still(0, 0).uncommitted()]), "warning commit-off-by-one"),
        (scene(30, [part(|t| t / 7, |t| t / 7 + 1), still(4, 5)]), "warning commit-off-by-one"),
        (scene(30, [part(|t| t, |t| t + 1), part(|t| t, |t| t + 1)]), ""),
        (scene(30, [still(9, 10), part(|_| 0, |t| 1 + t / 10)]), "info undecided"),
        (scene(30, [still(9, 10), still(3, 5)]), "info undecided"),
        (scene(30, [still(9, 10), still(5, 5)]), "info undecided"),
        // Nothing dates what waits there, so it may have waited for long.
        (scene(30, [still(9, 10), still(4, 5).unreadable()]), "warning consumer-stopped"),
    ]);
}

#[test]
fn replicas_behind() {
    check([
        (scene(0, [still(5, 5).behind_on(2)]), "info replicas-behind"),
        (scene(0, [still(5, 5).measured(|_| false)]), "critical no-leader"),
        (scene(0, [still(5, 5)]), ""),
    ]);
    says(scene(0, [still(5, 5).behind_on(2)]), &["out of sync on broker 2", "replication lag, not the group's"]);
}

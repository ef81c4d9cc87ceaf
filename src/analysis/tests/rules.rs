//! Each rule of the table, beside the healthy group that looks most like it.

use strum::VariantArray;

use super::scene::*;
use super::table::*;
use crate::analysis::finding::Code;
use crate::analysis::rules::Rule;

const NEVER: i64 = i64::MAX;

/// Asserts the rule and status of each case's first partition.
#[track_caller]
fn decides<const N: usize>(cases: [(Scene, &str); N]) {
    let decided = |scene: &Scene| {
        let verdict = scene.group().rows[0].verdict().copied();
        verdict.map_or("not in doubt".to_owned(), |it| format!("{} {}", it.status.name(), it.rule.name()))
    };
    let wrong = cases.iter().enumerate().map(|(index, (scene, expected))| (index, decided(scene), expected));
    let wrong: Vec<_> = wrong.filter(|(_, found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "the case, what was found and what was expected: {wrong:?}");
}

#[test]
fn the_manual_has_the_same_table() {
    let manual = include_str!("../../../docs/verdicts.md");
    let rows = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Rule |"))
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let ours = Rule::VARIANTS.iter().map(|it| format!("| `{}` | {} |", it.name(), it.row().words.join(" | ")));
    assert_eq!(rows.collect::<Vec<_>>(), ours.collect::<Vec<_>>());

    // Every other finding is a rule by its own name.
    let schema: serde_json::Value = serde_json::from_str(include_str!("../../../docs/schema.json")).unwrap();
    let codes = schema["$defs"]["finding"]["properties"]["code"]["enum"].as_array().unwrap();
    let by_table = [
        Code::StuckPartition,
        Code::StuckMember,
        Code::ConsumerStopped,
        Code::UnderCapacity,
        Code::HotPartition,
        Code::SlowMember,
        Code::UnevenAssignment,
        Code::NeverCommits,
        Code::Undecided,
    ];
    for code in
        codes.iter().map(|code| code.as_str().unwrap()).filter(|code| by_table.iter().all(|it| it.name() != *code))
    {
        assert!(manual.contains(&format!("`{code}`")), "{code}");
    }
}

#[test]
fn a_silence_is_held_against_the_commit_interval() {
    let stops = |interval, last, silence: i64| after(last + 1 + silence, [committing(interval, last)]);
    decides([
        (stops(5, 100, 15), "ok within-habit"),
        (stops(5, 100, 16), "ok late"),
        (stops(5, 100, 54), "ok late"),
        (stops(5, 100, 55), "warning silent-member"),
        (stops(5, 100, 84), "warning silent-member"),
        (stops(5, 100, 85), "critical silent-member"),
        (stops(60, 180, 84), "ok within-habit"),
        (stops(60, 180, 85), "warning silent-member"),
        (stops(60, 180, 179), "warning silent-member"),
        (stops(60, 180, 180), "critical silent-member"),
        // One commit shows no interval, so it may be a minute.
        (stops(60, 60, 84), "ok within-habit"),
        (stops(60, 60, 180), "critical silent-member"),
    ]);
    assert_eq!(stops(5, 100, 95).verdict(), "critical frozen");
    assert_eq!(stops(5, 100, 95).unnamed().group().rows[0].frozen_seconds(), Some(96.0));
}

#[test]
fn long_gaps_are_a_habit_only_if_they_recur_and_records_waited() {
    let pausing = |pauses: &'static [(i64, i64)]| {
        part(move |t| pauses.iter().find(|(from, to)| (*from..*to).contains(&t)).map_or(t, |it| it.0), |t| t + 1)
    };
    // A record comes every four minutes, and is handled at once until the consumer hangs.
    let quiet = part(|t| t.min(900) / 240, |t| t / 240);
    decides([
        (after(450, [pausing(&[(10, 250), (260, NEVER)])]), "critical silent-member"),
        (after(700, [pausing(&[(10, 250), (260, 500), (510, NEVER)])]), "ok within-habit"),
        (after(900, [pausing(&[(10, 250), (260, 500), (510, NEVER)])]), "warning silent-member"),
        (after(1250, [pausing(&[(10, 250), (260, 500), (510, NEVER)])]), "critical silent-member"),
        // These were two outages of a service.
        (after(1700, [pausing(&[(10, 250), (700, 940), (1500, NEVER)])]), "critical silent-member"),
        (after(1150, [quiet]), "critical silent-member"),
    ]);
}

#[test]
fn a_group_whose_members_have_left_has_only_the_habit_of_its_runs() {
    let service = || committing(60, 180).owned(|t| (t <= 180).then_some("a"));
    let job = committing(60, NEVER).owned(|t| (t % 60 >= 57 || t % 60 == 0).then_some("a"));
    decides([
        (after(237, [service()]), "warning silent-member"),
        (after(362, [service()]), "critical silent-member"),
        (after(236, [job]), "ok within-habit"),
        (after(237, [committing(60, NEVER).unowned()]), "ok within-habit"),
    ]);
}

#[test]
fn a_slow_members_own_pace_predicts_its_next_commit() {
    // Six records come in a second. It takes 0.4s over each, and commits once a poll.
    let polls = [(100, 600), (108, 620), (130, 648), (184, 780), (321, 1104)];
    let slow = || {
        part(
            move |t| polls.iter().rfind(|(at, _)| *at <= t).map_or(6 * t, |it| it.1),
            |t| 6 * t + 20 * i64::from(t >= 100),
        )
    };
    decides([
        (after(320, [slow()]), "warning growing"),
        (after(520, [slow()]), "warning growing"),
        (after(1100, [slow()]), "critical silent-member"),
    ]);
}

#[test]
fn a_partition_that_its_member_passes_over() {
    let beside = |seconds: i64, other: Part| after(100 + seconds, [committing(5, 100), other]);
    // The consumer stops too, a minute after the first.
    let pausing = || committing(5, 160);
    // After four minutes it gets one poll.
    let starved = || part(|t| if t < 340 { 10 * t.min(100) } else { 1500 }, |t| 10 * t + 1);
    decides([
        (beside(15, committing(5, NEVER)), "ok within-habit"),
        (beside(30, committing(5, NEVER)), "warning passed-over"),
        (beside(96, committing(5, NEVER)), "critical passed-over"),
        (beside(96, pausing()), "critical passed-over"),
        (beside(130, pausing()), "critical passed-over"),
        (beside(245, starved()), "critical silent-member"),
    ]);
    let words =
        ["Owned by a on /10.0.0.1", "has not moved for 1m36s", "paused", "later record", "--topic t:0 --skip-record"];
    says(beside(96, committing(5, NEVER)), &words);
    says(beside(60, committing(5, NEVER)), &["!--skip-record"]);
    says(after(196, [of("b", committing(5, 100)), keeping_up()]), &["A hung consumer looks the same"]);
    says(
        after(196, [committing(5, 100).unreadable().old_before(1500), keeping_up()]),
        &["No read has confirmed", "!--skip-record"],
    );
}

#[test]
fn a_sink_that_commits_whole_files_is_never_critical() {
    let files = |size: i64| part(move |t| (7 * t + 90) / size * size, |t| 7 * t + 90);
    let left = |records| part(|_| 0, move |t| records * t.min(20) / 20);
    decides([
        (after(80, [left(99), files(100)]), "ok less-than-a-commit"),
        (after(900, [left(99), files(100)]), "ok less-than-a-commit"),
        (after(900, [left(99), part(|t| 7 * (t / 15 * 15), |t| 7 * t)]), "warning less-than-a-commit"),
        (after(900, [left(100), files(100)]), "critical passed-over"),
        // The consumer also stores a file once that is 200s old, and has done so once before.
        (after(590, [part(|t| t / 200 * 400, |t| 2 * t), files(100)]), "warning passed-over"),
        (after(670, [part(|t| t.min(400) / 200 * 400, |t| 2 * t), files(100)]), "critical passed-over"),
        // A slow partition fills a file every 200s.
        (after(790, [part(|t| t / 200 * 100, |t| t / 2), files(100)]), "ok within-habit"),
    ]);
    says(after(900, [left(37), files(100)]), &["buffering sink", "!--skip-record"]);
}

#[test]
fn partitions_take_turns_until_one_misses_a_whole_round() {
    let in_turn = |first: bool, seconds: i64, rate: i64| {
        let worked = move |t: i64| {
            t / (2 * seconds) * seconds
                + if first { (t % (2 * seconds)).min(seconds) } else { (t % (2 * seconds) - seconds).max(0) }
        };
        part(move |t| 1000 + rate * worked(t), |t| 1_000_000 + t)
    };
    let waiting = || part(|_| 1000, |t| 1_000_000 + t);
    let beside =
        |now, seconds, rate| after(now, [waiting(), in_turn(true, seconds, rate), in_turn(false, seconds, rate)]);
    let alone = |now| after(now, [waiting(), part(|t| 1000 + 1000 * t, |t| 1_000_000 + t)]);
    decides([
        (beside(190, 60, 10), "ok taking-turns"),
        (beside(240, 25, 10), "critical missed-its-turn"),
        // The records have 90 bytes each.
        (alone(60), "ok taking-turns"),
        // The member was never seen to change partitions.
        (alone(180), "warning unproven"),
        (alone(190), "critical missed-its-turn"),
        // Its member does not gain on what is written.
        (beside(190, 60, 3), "warning taking-turns"),
    ]);
    assert_eq!(beside(190, 60, 10).verdict(), "ok queued");
    says(beside(240, 25, 10), &["no turn", "!--skip-record"]);
}

/// A new member comes every `period` seconds, and stays for `life` of them.
fn restarting(part: Part, period: i64, life: i64) -> Part {
    part.owned(move |t| (t % period >= period - life).then(|| ["a", "b", "c", "d", "e"][(t / period % 5) as usize]))
}

#[test]
fn owners_that_come_and_go() {
    let handed_over =
        |part: Part, period: i64| part.owned(move |t| Some(["a", "b", "c", "d", "e"][(t / period % 5) as usize]));
    // The only broker is away for 100s, and the consumer then joins again under a new id.
    let rejoined = committing(5, 100).owned(|t| Some(if t < 200 { "a" } else { "b" }));
    decides([
        (after(26, [restarting(stuck(), 13, 3)]), "critical crash-loop"),
        (after(25, [restarting(stuck(), 13, 3)]), "ok within-habit"),
        (after(100, [handed_over(stuck(), 45)]), "critical crash-loop"),
        (after(200, [restarting(stuck(), 25, 20)]), "critical rebalancing"),
        (after(70, [restarting(committing(13, NEVER), 13, 3)]), "not in doubt"),
        (after(203, [rejoined]), "warning unproven"),
        // The consumer commits a little on another partition at each restart.
        (after(100, [stuck(), committing(13, NEVER)].map(|part| restarting(part, 13, 3))), "critical crash-loop"),
    ]);
    says(after(26, [restarting(stuck(), 13, 3)]), &["2 joined (a and b), and 2 left", "--skip-record"]);
    says(after(26, [stuck(), stuck()].map(|part| restarting(part, 13, 3))), &["!--skip-record"]);
    says(after(100, [handed_over(stuck(), 45)]), &["its heartbeats stopped"]);
    says(after(200, [restarting(stuck(), 25, 20)]), &["max.poll.interval.ms", "!--skip-record"]);
    // Its owner stays, while others keep joining.
    let crowd =
        |every: i64| after(200, [committing(5, 100), still(0, 0).owned(move |t| (t / every % 2 == 0).then_some("b"))]);
    says(crowd(5), &["does not settle", "the members changed 20 times", "!paused"]);
    says(crowd(70), &["!does not settle"]);
    check([
        (scene(30, [handed_over(keeping_up(), 16)]), ""),
        (scene(30, [handed_over(keeping_up(), 15)]), "info rebalancing"),
        (scene(30, [handed_over(paced(10, 5), 15)]), "warning rebalancing, warning under-capacity"),
    ]);
}

#[test]
fn a_timestamp_alone_does_not_prove_a_wait() {
    // One batch comes at second 400, stamped ten minutes before.
    let captured = || part(|t| t.min(3), |t| if t < 400 { t.min(3) } else { 50 }).aged(600.0).old_before(3);
    let batch = || part(|t| t.min(3), |t| if t < 100 { t.min(3) } else { 50 });
    decides([
        (after(401, [captured()]), "warning unproven"),
        (after(401, [batch()]), "critical silent-member"),
        // A consumer that still polls may be holding them back, or they may have come just now.
        (after(401, [batch().repeating()]), "warning unproven"),
        (after(401, [batch().repeating().stamped_by_the_broker()]), "critical silent-member"),
        (after(401, [committing(5, 100).repeating()]), "critical silent-member"),
    ]);
    says(after(401, [captured()]), &["nothing shows that they have waited"]);
}

#[test]
fn without_a_past_a_long_wait_is_never_ok() {
    decides([
        (scene(0, [stuck().aged(85.0)]), "ok within-habit"),
        (scene(0, [stuck().aged(86.0)]), "warning unproven"),
        (scene(27, [stuck().aged(7200.0)]), "warning unproven"),
        (scene(28, [stuck().aged(7200.0)]), "warning silent-member"),
        (scene(28, [stuck().aged(80.0)]), "ok within-habit"),
        (scene(28, [part(|t| t / 20, |t| 100 + 10 * t).aged(7200.0)]), "warning behind"),
        (scene(20, [restarting(stuck().aged(7200.0), 13, 3)]), "warning crash-loop"),
        (scene(180, [stuck().aged(7200.0)]), "warning silent-member"),
        (scene(181, [stuck().aged(7200.0)]), "critical silent-member"),
        // The member is seen to pass it over.
        (scene(5, [stuck().old_before(60), keeping_up()]), "critical passed-over"),
        (scene(20, [stuck().aged(100.0), keeping_up()]), "warning passed-over"),
    ]);
    says(scene(20, [stuck().aged(100.0), keeping_up()]), &["has not moved for at least 20s", "!Scale"]);
}

#[test]
fn a_cluster_too_busy_to_answer_leaves_no_wait_ok() {
    let busy = |part| after(400, [part]).timing_out();
    check([
        (busy(committing(5, 100)), "warning undecided"),
        (busy(committing(5, 100)).unnamed(), "warning undecided"),
        (busy(still(5, 5)).unnamed(), ""),
    ]);
    says(busy(committing(5, 100)), &["Records of unknown age"]);
}

#[test]
fn the_last_commit_is_told_apart_from_its_last_move() {
    says(after(200, [committing(5, 100)]), &["The last commit there came at", "1m40s ago"]);
    says(after(200, [committing(5, 100).repeating()]), &["a consumer still polls", "!The last commit"]);
}

#[test]
fn an_open_transaction_is_held_against_the_habit_too() {
    let held = || part(|t| 10 * t.min(100), |t| 10 * t).open_from(1000);
    decides([
        (after(110, [held()]), "not in doubt"),
        (after(130, [held()]), "ok open-transaction"),
        (after(160, [held()]), "warning open-transaction"),
        (after(190, [held()]), "critical open-transaction"),
        (scene(0, [still(200, 250).open_from(200).aged(301.0)]), "critical open-transaction"),
    ]);
}

#[test]
fn a_partition_without_a_commit() {
    let unknown = || keeping_up().uncommitted();
    check([
        (after(120, [unknown()]), "warning never-commits"),
        (after(120, [unknown(), keeping_up()]), "warning never-commits"),
        (after(50, [unknown()]), ""),
        (after(120, [still(0, 17_000).uncommitted().aged(21_600.0)]), "warning never-commits"),
        (after(120, [still(0, 100).uncommitted(), keeping_up()]), "warning never-commits"),
        (after(120, [still(0, 0).uncommitted(), keeping_up()]), ""),
        (after(120, [unknown().owned(|t| (t > 110).then_some("a"))]), "warning undecided"),
    ]);
    says(after(120, [unknown()]), &["enable.auto.commit=false"]);
}

#[test]
fn the_finding_names_who_is_stuck() {
    let stopped = || committing(5, 100);
    check([
        (after(200, [stopped(), stopped()]), "critical consumer-stopped"),
        (after(200, [of("b", stopped()), of("b", stopped()), keeping_up()]), "critical stuck-member"),
        (after(200, [of("b", stopped()), of("c", stopped()), keeping_up()]), "critical stuck-partition"),
        (after(200, [of("b", stopped()), of("b", stopped()), of("b", keeping_up())]), "critical stuck-partition"),
        (after(300, [stopped().unowned(), keeping_up()]), "critical not-assigned"),
        (after(130, [stopped(), stopped()]), "info undecided"),
    ]);
    let many =
        ["b", "b", "c", "c", "d", "d", "e", "e"].map(|owner| of(owner, stopped())).into_iter().chain([keeping_up()]);
    says(after(200, many), &["4 of the group's 5 members", "thread dump", "restart it", "!--skip-record"]);
    says(after(170, [of("b", stopped()), of("b", stopped()), keeping_up()]), &["thread dump", "!restart it"]);
    says(after(200, [stopped(), stopped()]), &["present but silent", "max.poll.interval.ms", "!--skip-record"]);
    says(after(200, [stopped(), stopped()].map(Part::unowned)), &["members are gone", "!oldest unread record"]);
    says(after(200, [stopped(), still(5, 5)]), &["a poison pill all look the same", "--skip-record"]);
    says(after(130, [stopped(), stopped()]), &["too short to tell", "diagnose g --window 1m"]);
}

#[test]
fn the_suspect_is_the_oldest_record_and_never_the_largest_lag() {
    let two = |age, end| after(200, [still(0, 9000).aged(190.0), still(7, end).aged(age), keeping_up()]);
    says(two(191.1, 8000), &["on t/1: offset 7", "--topic t:1 --skip-record", "!on t/0: offset"]);
    says(two(190.1, 4000), &["--topic t:1 --skip-record"]);
    says(two(190.0, 4000), &["No one record stands out", "!--skip-record"]);
    says(two(190.9, 8000), &["t/1 at offset 7", "t/0 at offset 0", "!--skip-record"]);
}

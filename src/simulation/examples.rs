//! Cases with an exact answer, where the judge asks only that no good answer is false.

use std::collections::BTreeMap;

use super::cluster::{Requests, Simulated};
use super::commands::{self, Outcome};
use super::offsets_topic::GROUP;
use super::story::{Choice, Command, Condition, Consumer, Hindrances, Kind, Neighbour, SecondTopic, Story, Trouble};
use super::traffic::{Stamps, Traffic};
use super::world::World;
use super::{MINUTE, SECOND, timestamp};
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, Flag, Observations, Report, Trend, Window};
use crate::budget::ReadBudget;
use crate::kafka::offsets_topic::read_pasts;
use crate::sampling::{AskedSpan, Questions};
use crate::snapshot::Reach;

/// One member keeps up with 20 records a second on each of two partitions, and commits every 5s.
pub fn service() -> Consumer {
    Consumer {
        kind: Kind::Service { members: 1 },
        is_classic: true,
        commit_interval: 5 * SECOND,
        repeats: false,
        is_transactional: false,
        started_at: -40 * MINUTE,
        backlog: 0,
        speed: 10.0,
        restarted_at: None,
        trouble: None,
        partitions: 2,
        traffic: Traffic {
            spacing: 50,
            bursts: 1,
            quiet: None,
            stamps: Stamps::True,
            retention: None,
            surges_at: None,
        },
        second_topic: None,
        site: 0,
    }
}

fn with_stamps(stamps: Stamps) -> Consumer {
    Consumer { traffic: Traffic { stamps, ..service().traffic }, ..service() }
}

fn beside(neighbour: Neighbour) -> Hindrances {
    Hindrances { neighbour: Some(neighbour), ..Hindrances::default() }
}

fn run(consumer: &Consumer, hindrances: Hindrances, command: Command, choice: Choice) -> Outcome {
    let story = Story { consumer: consumer.clone(), hindrances, command, choice, limit: None };
    commands::run(&story, &World::of(consumer))
}

fn check(consumer: &Consumer, condition: Condition) -> Outcome {
    run(consumer, Hindrances::default(), Command::Check(condition), Choice::Named)
}

/// Runs `history --since 20m`. Gives the names of the events, and for how many points the lag is known.
fn history(consumer: &Consumer, hindrances: Hindrances) -> (Vec<&'static str>, usize) {
    let world = World::of(consumer);
    let mut cluster = Simulated::new(&world, hindrances);
    let mut history = Observations::new(cluster.look(), Window::None);
    let asked = Some(AskedSpan { length: super::duration(20 * MINUTE), until: None, is_chart: true });
    Questions { asked, ..Questions::default() }.ask(&mut cluster, &mut history);
    let mut builder = TimelineBuilder::new(Span::default(), Criteria::default());
    builder.add_latest(&history);
    let past = HistoryReport::new(&history, Report::new(&history, &Criteria::default()), builder, false);
    let timeline = past.timeline(&past.report.groups[0]).unwrap();
    (
        timeline.events.iter().map(|it| it.kind.name()).collect(),
        timeline.points.all().iter().filter(|point| point.is_complete).count(),
    )
}

#[test]
fn a_group_that_keeps_up_costs_one_round_beyond_the_look() {
    let between_commits = Consumer { started_at: -40 * MINUTE - 2 * SECOND, ..service() };
    let outcome = run(&between_commits, Hindrances::default(), Command::Groups, Choice::AllGroups);
    assert_eq!(
        (outcome.status, outcome.requests),
        (Some("ok"), Requests { rounds: 1, searches: 2, most_searches: 1, ..Requests::default() })
    );
}

#[test]
fn a_neighbours_usual_gap_excuses_no_hang() {
    let neighbour = beside(Neighbour::CommitsEvery(40 * SECOND));
    for seconds in (90..240).step_by(7) {
        let hung = Consumer { trouble: Some((Trouble::Hang, -seconds * SECOND)), ..service() };
        assert_eq!(run(&hung, neighbour, Command::Groups, Choice::AllGroups).status, Some("critical"), "{seconds}s");
        assert!(history(&hung, neighbour).0.contains(&"stalled"), "{seconds}s");
    }
}

#[test]
fn a_neighbours_open_transaction_does_not_cut_the_chart() {
    let alone = history(&service(), Hindrances::default());
    assert!(alone.1 > 50);
    assert_eq!(history(&service(), beside(Neighbour::HasTransactionOpenFrom(-15 * MINUTE))), alone);
}

#[test]
fn a_hang_that_began_before_all_that_was_read_is_critical() {
    let hung = Consumer { trouble: Some((Trouble::Hang, -10 * MINUTE)), ..service() };
    let busy = beside(Neighbour::BusyFrom(-9 * MINUTE));
    assert_eq!(run(&hung, busy, Command::Groups, Choice::AllGroups).status, Some("critical"));
}

#[test]
fn a_group_that_keeps_up_with_old_timestamps_is_ok_and_has_no_false_rate() {
    let outcome = run(&with_stamps(Stamps::HoursOld), Hindrances::default(), Command::Groups, Choice::Named);
    assert_eq!(outcome.status, Some("ok"));
    for row in &outcome.group.unwrap().rows {
        let written = row.produce_rate();
        assert!(written.is_none_or(|rate| (18.0..22.0).contains(&rate)), "{written:?}");
        assert_ne!(row.trend(), Some(Trend::Draining));
    }
}

#[test]
fn timestamps_that_slip_hide_no_growth_and_show_no_skip() {
    let keeping_up = with_stamps(Stamps::SlipFrom(-5 * MINUTE));
    let crawling = Consumer { trouble: Some((Trouble::Crawl, -5 * MINUTE)), ..keeping_up.clone() };
    for condition in [Condition::Growing, Condition::MaxDrainTime(10 * MINUTE)] {
        assert_eq!(check(&crawling, condition).exit_code, Some(1), "{condition:?}");
    }
    let outcome = check(&keeping_up, Condition::Growing);
    assert_eq!(outcome.exit_code, Some(0));
    assert!(!outcome.group.unwrap().totals.flags.contains(Flag::Skipped));
}

#[test]
fn a_topic_filter_changes_no_verdict() {
    let job = Consumer { kind: Kind::WithoutMembers, second_topic: Some(SecondTopic::ReadsNoMore), ..service() };
    let [whole, filtered] = [Choice::AllGroups, Choice::SecondTopicOnly].map(|choice| {
        let outcome = run(&job, Hindrances::default(), Command::Groups, choice);
        assert_ne!(outcome.status, Some("abandoned"));
        let rows = outcome.group.unwrap().rows.into_iter().filter(|row| *row.topic == *super::world::TOPICS[1]);
        Vec::from_iter(rows.map(|row| (row.status, row.rule())))
    });
    assert!(!whole.is_empty() && whole == filtered, "{whole:?} {filtered:?}");
}

#[test]
fn a_past_that_outgrows_its_memory_is_thinned_and_not_lost() {
    let world = World::of(&Consumer { trouble: Some((Trouble::Hang, -MINUTE)), ..service() });
    let mut cluster = Simulated::new(&world, Hindrances::default());
    let (look, since) = (cluster.look(), timestamp(-30 * MINUTE));
    let reaches = BTreeMap::from([(GROUP.into(), Reach { needed: since, wanted: since, ..Reach::default() })]);
    let [whole, thinned] = [usize::MAX, 100].map(|most_kept_bytes| {
        let budget = ReadBudget { first_run: 20, longest_run: 40, most_kept_bytes, ..ReadBudget::USUAL };
        let mut pasts = read_pasts(&mut cluster, &[&look.groups[0]], &look, &reaches, budget).unwrap();
        let past = pasts.remove(GROUP).unwrap().unwrap();
        (past.last_commit_at(), past.commits.values().map(|it| it.changes.len()).sum::<usize>())
    });
    assert!(whole.0.is_some() && thinned.0 == whole.0 && thinned.1 < whole.1 / 4, "{whole:?} {thinned:?}");
}

#[test]
fn a_hung_member_is_critical_also_if_it_joined_in_the_compacted_part() {
    for is_classic in [true, false] {
        let hung =
            Consumer { is_classic, started_at: -8 * MINUTE, trouble: Some((Trouble::Hang, -2 * MINUTE)), ..service() };
        let hindrances = Hindrances { compacted_before: Some(-6 * MINUTE), ..Hindrances::default() };
        assert_eq!(run(&hung, hindrances, Command::Groups, Choice::Named).status, Some("critical"), "{is_classic}");
    }
}

#[test]
fn lag_that_grows_in_bursts_does_not_pass_for_draining() {
    for seconds in 500..505 {
        let draining = Consumer {
            started_at: -seconds * SECOND,
            backlog: 5 * MINUTE,
            speed: 1.5,
            traffic: Traffic { bursts: 20 * SECOND, ..service().traffic },
            ..service()
        };
        let crawling = Consumer { trouble: Some((Trouble::Crawl, -230 * SECOND)), ..draining.clone() };
        let exit_code = |consumer| check(consumer, Condition::MaxDrainTime(20 * MINUTE)).exit_code;
        assert_eq!((exit_code(&draining), exit_code(&crawling)), (Some(0), Some(1)), "{seconds}s");
    }
}

#[test]
fn a_trickle_passes_no_check_where_its_start_is_hidden() {
    let trickling = Consumer { trouble: Some((Trouble::Trickle, -4 * MINUTE)), ..service() };
    let compacted = Hindrances { compacted_before: Some(-4 * MINUTE), ..Hindrances::default() };
    for hindrances in [compacted, Hindrances { denies_records: true, ..compacted }] {
        let exit_code =
            |consumer| run(consumer, hindrances, Command::Check(Condition::None), Choice::AllGroups).exit_code;
        assert_eq!((exit_code(&service()), exit_code(&trickling)), (Some(0), Some(3)));
    }
}

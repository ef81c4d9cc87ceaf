//! What a verdict costs the brokers, and that nothing which saves cost changes it.

use std::time::Duration;

use super::cluster::{Requests, Simulated};
use super::commands::{self, Outcome};
use super::examples::service;
use super::story::{Choice, Command, Consumer, Hindrances, Neighbour, SecondTopic, Story, Trouble};
use super::traffic::Traffic;
use super::world::World;
use super::{DAY, MINUTE, SECOND};
use crate::analysis::{Criteria, Kept, Observations, Report, Window, coverage};
use crate::render::{self, Invocation, Screen, Subject, View};
use crate::sampling::{AskedSpan, ExactAges, Questions};

fn groups(consumer: Consumer, choice: Choice) -> Outcome {
    // Without any recent commit, one more search would check this machine's clock.
    let hindrances = Hindrances { neighbour: Some(Neighbour::CommitsEvery(5 * SECOND)), ..Hindrances::default() };
    let story = Story { consumer, hindrances, command: Command::Groups, choice, limit: None };
    commands::run(&story, &World::of(&story.consumer))
}

#[test]
fn a_stopped_partition_is_searched_twice() {
    // From three to five minutes, a third search tells whether a wait is critical yet.
    let cases = [(30 * SECOND, 3), (100 * SECOND, 2), (4 * MINUTE, 3), (6 * MINUTE, 2), (7 * MINUTE, 2)];
    for (ago, most) in cases {
        let Outcome { status, requests, .. } =
            groups(Consumer { trouble: Some((Trouble::Stop, -ago)), ..service() }, Choice::AllGroups);
        assert!(
            status == Some(if ago > 3 * MINUTE { "critical" } else { "warning" }) || ago < MINUTE,
            "{ago}: {status:?}"
        );
        assert!(requests.most_searches <= most && requests.reads == 1, "{ago}: {requests:?}");
    }
    let junk = Consumer { trouble: Some((Trouble::Stop, -2 * DAY)), ..service() };
    let Outcome { status, requests, .. } = groups(junk, Choice::AllGroups);
    assert_eq!((status, requests.reads, requests.most_searches), (Some("abandoned"), 1, 2));
}

#[test]
fn a_look_takes_few_rounds() {
    for (seed, choice) in (0..1000).flat_map(|seed| [(seed, Choice::Named), (seed, Choice::AllGroups)]) {
        let requests = groups(Story::of(seed).consumer, choice).requests;
        let Requests { rounds, runs, searches, reads, .. } = requests;
        assert!(rounds - runs <= 9 && runs <= 30 && searches <= 120 && reads <= 5, "seed {seed} takes {requests:?}");
    }
}

#[test]
fn a_table_of_groups_is_the_same_from_totals_as_from_all_rows() {
    for seed in 0..1000 {
        let story = Story::of(seed);
        let world = World::of(&story.consumer);
        let mut cluster = Simulated::new(&world, story.hindrances);
        let mut observed = Observations::new(cluster.look(), Window::None);
        Questions { ages: ExactAges::Of([].into()), ..Questions::default() }.ask(&mut cluster, &mut observed);
        let [of_totals, of_rows] = [Kept::Totals, Kept::Rows].map(|kept| {
            let report = Report::new(&observed, &Criteria { kept, ..Criteria::default() });
            let (view, mut text) =
                (View { subject: Subject::Groups, last_commits: true, ..View::default() }, Vec::new());
            render::table::write(&mut text, Screen::default(), &report, view, &Invocation::default()).unwrap();
            render::messages::hints(&mut text, Screen::default(), &report, view, &Invocation::default()).unwrap();
            let notes = [report.note_texts(), coverage::notes(&observed, &report.groups)];
            (String::from_utf8(text).unwrap(), notes, report.groups[0].urgency(), report.problems)
        });
        assert!(of_totals == of_rows, "seed {seed}: {:?} and {:?}", of_totals.0, of_rows.0);
    }
}

/// The record that is read is too young to tell, and the neighbour hides the group's last commit.
#[test]
fn old_records_that_only_a_search_finds_still_make_a_group_abandoned() {
    let traffic = Traffic { quiet: Some((-31 * MINUTE, -8 * MINUTE)), ..service().traffic };
    let (trouble, second_topic) = (Some((Trouble::Stop, -30 * MINUTE)), Some(SecondTopic::ReadsNoMore));
    let consumer = Consumer { started_at: -55 * MINUTE, traffic, trouble, second_topic, ..service() };
    let hindrances = Hindrances { neighbour: Some(Neighbour::BusyFrom(-DAY)), ..Hindrances::default() };
    let story = Story { consumer, hindrances, command: Command::Groups, choice: Choice::AllGroups, limit: None };
    let Outcome { status, requests, .. } = commands::run(&story, &World::of(&story.consumer));
    assert_eq!((status, requests.reads), (Some("abandoned"), 1), "{requests:?}");
}

#[test]
fn history_waits_for_a_quiet_log_to_grow_unless_a_commit_shows_it_at_rest() {
    let traffic = Traffic { quiet: Some((-2 * MINUTE, DAY)), ..service().traffic };
    for (trouble, wait) in [(None, 0), (Some((Trouble::Stop, -3 * MINUTE)), SECOND)] {
        let world = World::of(&Consumer { traffic, trouble, ..service() });
        let mut cluster = Simulated::new(&world, Hindrances::default());
        let mut observed = Observations::new(cluster.look(), Window::None);
        let asked = Some(AskedSpan { length: Duration::from_mins(10), until: None, is_chart: true });
        Questions { asked, ..Questions::default() }.ask(&mut cluster, &mut observed);
        assert_eq!(cluster.now, wait, "{trouble:?}");
    }
}

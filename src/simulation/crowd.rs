//! A thousand groups whose faults have nothing to do with each other, with or without one cause that some of them share.

use std::sync::LazyLock;

use fastrand::Rng;

use super::cluster::Simulated;
use super::commands;
use super::examples::service;
use super::story::{Choice, Command, Consumer, Hindrances, Story, Trouble};
use super::world::World;
use super::{MINUTE, SECOND};
use crate::analysis::incidents::{self, Incident};
use crate::analysis::{GroupReport, Kept};
use crate::parallel;
use crate::snapshot::Snapshot;

const GROUPS: usize = 1000;
const LOOKS: u64 = 400;
/// How many of the groups have a fault. Half of all faults begin within the last four minutes, which is far denser than
/// on a real cluster.
const FAULTS: [usize; 5] = [3, 10, 30, 100, 300];

/// What `groups` made of each of many stories.
struct Pool {
    faulty: Vec<GroupReport>,
    sound: Vec<GroupReport>,
    look: Snapshot,
}

fn judged(name: String, consumer: Consumer, hindrances: Hindrances) -> GroupReport {
    let story = Story { consumer, hindrances, command: Command::Groups, choice: Choice::AllGroups, limit: None };
    let mut group = commands::run(&story, &World::of(&story.consumer)).group.unwrap();
    group.name = name.into();
    group
}

static POOL: LazyLock<Pool> = LazyLock::new(|| {
    // A surge is an incident even with one group.
    let stories =
        (0..4000).map(|seed| (seed, Story::of(seed))).filter(|(_, it)| it.consumer.traffic.surges_at.is_none());
    let judge = |(seed, story): &(u64, Story)| {
        let hindrances = Hindrances { hides_past: false, clock_ahead_by: 0, ..story.hindrances };
        (story.consumer.trouble.is_some(), judged(format!("group-{seed}"), story.consumer.clone(), hindrances))
    };
    let (mut faulty, mut sound, stories) = (Vec::new(), Vec::new(), Vec::from_iter(stories));
    for (has_fault, group) in parallel::map_runs(&stories, 50, |run| Vec::from_iter(run.iter().map(judge))).flatten() {
        if has_fault { &mut faulty } else { &mut sound }.push(group);
    }
    // The topics that some of these have lost are faults too, and are drawn like the others.
    faulty.extend(sound.extract_if(.., |group| group.symptoms.is_some()));
    let look = Simulated::new(&World::of(&service()), Hindrances::default()).look();
    Pool { faulty, sound, look }
});

fn incidents(seed: u64, faults: usize, shared: &[GroupReport]) -> Vec<Incident> {
    let Pool { faulty, sound, look } = &*POOL;
    let drawn = Rng::with_seed(seed).choose_multiple(faulty, faults);
    let mut groups = Vec::from_iter(drawn.into_iter().chain(shared).cloned());
    let others = &sound[..GROUPS - groups.len()];
    incidents::find(look, &mut groups, others, Kept::Totals)
}

#[test]
fn unrelated_faults_are_no_incident() {
    for faults in FAULTS {
        let alarms = (0..LOOKS).filter(|seed| !incidents(*seed, faults, &[]).is_empty()).count();
        println!("{faults} faults: an incident in {alarms} of {LOOKS} looks");
        assert!(100 * alarms < LOOKS as usize, "{faults} faults: {alarms}");
    }
}

#[test]
fn a_shared_stop_is_found_among_unrelated_faults() {
    let stopped = |number: i32| {
        let trouble = Some((Trouble::Hang, -2 * MINUTE + i64::from(number) * SECOND / 4));
        judged(format!("shared-{number}"), Consumer { trouble, site: 10 * number, ..service() }, Hindrances::default())
    };
    let shared = Vec::from_iter((0..12).map(stopped));
    for (count, faults, least_percent) in [(3, 0, 100), (3, 3, 50), (5, 10, 50), (12, 30, 95)] {
        let has_all = |it: &Incident| shared[..count].iter().all(|group| it.has(&group.name));
        let found = (0..100).filter(|seed| incidents(*seed, faults, &shared[..count]).iter().any(has_all)).count();
        println!("{count} groups among {faults} faults: found in {found} of 100 looks");
        assert!(found >= least_percent, "{count} groups among {faults} faults: {found}");
    }
}

//! Looks at a scripted cluster. Each must give the truth or say that it does not know, and end on time.

mod cluster;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;

use super::{Cache, Dispatcher};
use crate::config::{Scope, Timeout};
use crate::interrupt::Interrupt;
use crate::kafka::deadline::Deadline;
use crate::snapshot::{FaultKind, Name, Snapshot};
use crate::trace::Trace;
use cluster::{BROKERS, Cluster, Leadership, Millis, NEVER, Reader, Script, Silence};

const TIMEOUT: Millis = 10_000;

struct Outcome {
    snapshot: Snapshot,
    took: Millis,
    requests: usize,
}

fn look(script: &Script, scope: &Scope) -> Outcome {
    let (mut cluster, timeout) =
        (Cluster::new(script), Timeout { length: Duration::from_millis(TIMEOUT), elastic: false });
    let mut deadline = Deadline::on(cluster.clock.clone(), timeout, Interrupt::default());
    let mut dispatcher = Dispatcher::new(&mut cluster, &mut deadline, Trace::default());
    let snapshot = super::look(&mut dispatcher, &mut Cache::default(), scope, &[]);
    Outcome { snapshot, took: cluster.clock.millis(), requests: cluster.requests }
}

/// Panics on anything that is false or left out in silence. Returns whether everything was measured.
fn is_whole(script: &Script, scope: &Scope, Outcome { snapshot, took, .. }: &Outcome) -> bool {
    assert!(*took <= TIMEOUT, "it took {took} ms");
    let mut is_whole = snapshot.problems.is_empty();
    for (name, Reader { topic, lag, .. }) in script.groups.iter().filter(|(name, _)| scope.has_group(name)) {
        let Some(group) = snapshot.group(name) else {
            let is_told = snapshot.problems.iter().any(|it| it.group.is_none());
            assert!(is_told, "{name} is left out: {:?}", snapshot.problems);
            continue;
        };
        assert!(group.membership.iter().all(|membership| *membership == script.membership(name)));
        is_whole &= group.membership.is_ok();
        let Ok(commits) = &group.commits else { continue };
        assert_eq!(commits.count(), script.topics[topic].len());
        is_whole &= snapshot.topics[topic].partitions.is_ok();
        for (number, partition) in (0..).zip(snapshot.topics[topic].partitions.iter().flatten()) {
            is_whole &= partition.log.is_ok();
            let (Some(Ok(commit)), Ok(log)) = (commits.get(topic, number), &partition.log) else { continue };
            // Records that come between the two readings add to the lag, and nothing takes from it.
            let (measured, most) = (log.high_watermark - commit, lag + script.rate * *took as i64);
            assert!((*lag..=most).contains(&measured), "{name} has a lag of {lag}, and not {measured}");
            assert_eq!((log.start, log.stable), (0, log.high_watermark));
        }
    }
    is_whole
}

fn all_groups() -> Scope {
    Scope { all_groups: true, ..Scope::default() }
}

/// The groups read three topics of four partitions, and nothing goes wrong.
fn calm(groups: usize) -> Script {
    let spread = |count| BROKERS.into_iter().cycle().take(count).map(Leadership::steady).collect::<Vec<_>>();
    let topic = |number| Name::from(format!("topic-{}", number % 3));
    let reader = |number| Reader { topic: topic(number), lag: number as i64 % 7, is_live: number % 2 == 0 };
    Script {
        topics: (0..3).map(|number| (topic(number), spread(4))).collect(),
        groups: (0..groups).map(|number| (format!("group-{number}").into(), reader(number))).collect(),
        coordinators: spread(6),
        longest_delay: 5,
        ..Script::default()
    }
}

/// Where it is mild, every trouble is over within 150 ms, and no request is lost.
fn troubled(seed: u64, is_mild: bool) -> (Script, Scope) {
    let mut random = Rng::with_seed(seed);
    let (rate, longest_delay) = (random.i64(0..3), if is_mild { 20 } else { random.choice([1, 50, 900]).unwrap() });
    let mut script = Script { rate, longest_delay, declined: random.f64(), seed, ..calm(random.usize(1..14)) };
    let period = |random: &mut Rng| {
        let start = random.u64(0..70).saturating_sub(20);
        let longest = if is_mild { 100 } else { random.choice([100, 3_000, 20_000]).unwrap() };
        start..start + random.u64(0..longest)
    };
    for leadership in script.topics.values_mut().flatten().chain(&mut script.coordinators) {
        if random.u8(0..8) == 0 {
            (leadership.after, leadership.handover) = (random.choice(BROKERS).unwrap(), period(&mut random));
        }
    }
    for _ in 0..random.u8(0..3) {
        let (broker, answers_late) = (random.choice(BROKERS).unwrap(), is_mild || random.bool());
        script.silences.push(Silence { broker, during: period(&mut random), answers_late });
    }
    let named = Scope { named: script.groups.keys().cloned().collect(), ..Scope::default() };
    (script, if random.bool() { named } else { all_groups() })
}

#[test]
fn ten_thousand_troubled_looks_are_true_and_on_time() {
    let mut whole = 0;
    for seed in 0..10_000 {
        let is_mild = seed % 2 == 0;
        let (script, scope) = troubled(seed, is_mild);
        let judged = catch_unwind(AssertUnwindSafe(|| is_whole(&script, &scope, &look(&script, &scope))));
        assert!(
            judged.as_ref().is_ok_and(|is_whole| *is_whole || !is_mild),
            "seed {seed}: {:?}",
            look(&script, &scope).snapshot
        );
        whole += usize::from(judged.unwrap());
    }
    assert!((5_500..9_500).contains(&whole), "{whole} were whole, so the troubles are too few or too many");
}

/// Both clients then answer about the same partitions at once, in any order.
#[test]
fn troubled_looks_at_many_partitions_invent_no_flag() {
    let (mut whole, mut fewest_requests) = (0, usize::MAX);
    for seed in 0..100 {
        let (mut script, scope) = troubled(seed, seed % 2 == 0);
        let wide = script.topics.get_mut("topic-0").unwrap();
        wide.extend(BROKERS.into_iter().cycle().take(1500).map(Leadership::steady));
        let outcome = look(&script, &scope);
        whole += usize::from(is_whole(&script, &scope, &outcome));
        fewest_requests = fewest_requests.min(outcome.requests);
    }
    // Without the direct client, the offsets alone would take over 45 requests.
    assert!(whole >= 50 && fewest_requests < 45, "{whole} were whole, in {fewest_requests} requests or more");
}

#[test]
fn a_restarted_brokers_list_is_waited_for_or_called_incomplete() {
    for (loaded_at, is_complete) in [(500, true), (NEVER, false)] {
        let mut script = calm(12);
        script.coordinators.iter_mut().filter(|it| it.before == 2).for_each(|it| it.handover = 0..loaded_at);
        let outcome = look(&script, &all_groups());
        assert_eq!(is_whole(&script, &all_groups(), &outcome), is_complete);
        assert_eq!(outcome.snapshot.groups.len(), if is_complete { 12 } else { script.groups_without(2) });
        let kinds: Vec<_> = outcome.snapshot.problems.iter().map(|problem| problem.fault.kind).collect();
        assert_eq!(kinds, Vec::from_iter((!is_complete).then_some(FaultKind::NoCoordinator)));
    }
}

#[test]
fn a_search_that_meets_a_moved_leader_is_asked_again() {
    // At one of these moments, the leader moves between the metadata and the search.
    for moved_at in 0..12 {
        let mut script = calm(0);
        script.topics.get_mut("topic-0").unwrap()[0] = Leadership { before: 1, after: 2, handover: moved_at..moved_at };
        let (mut cluster, timeout) =
            (Cluster::new(&script), Timeout { length: Duration::from_millis(TIMEOUT), elastic: false });
        let mut deadline = Deadline::on(cluster.clock.clone(), timeout, Interrupt::default());
        let mut dispatcher = Dispatcher::new(&mut cluster, &mut deadline, Trace::default());
        let (wanted, mut known) =
            ([(jiff::Timestamp::UNIX_EPOCH, [("topic-0".into(), 0)].into())].into(), Default::default());
        let found = super::Searching::start(&mut dispatcher, &mut known, &wanted).finish(&mut dispatcher, &mut known);
        assert!(found.len() == 1 && found.values().all(Result::is_ok), "moved at {moved_at} ms: {found:?}");
    }
}

#[test]
fn a_cluster_without_groups_is_complete_at_once() {
    let Outcome { snapshot, took, .. } = look(&calm(0), &all_groups());
    assert!(snapshot.problems.is_empty() && took < 50, "{took} ms: {:?}", snapshot.problems);
}

#[test]
fn a_silent_broker_costs_only_its_own_groups_and_partitions() {
    let silences = vec![Silence { broker: 3, during: 0..NEVER, answers_late: false }];
    let script = Script { silences, ..calm(12) };
    let Outcome { snapshot, .. } = look(&script, &all_groups());
    assert_eq!(
        snapshot.groups.iter().filter(|it| it.commits.is_ok() && it.membership.is_ok()).count(),
        script.groups_without(3)
    );
    assert_eq!(snapshot.problems.iter().map(|problem| problem.fault.broker).collect::<Vec<_>>(), [Some(3)]);
    for partition in snapshot.topics.values().flat_map(|topic| topic.partitions.as_ref().unwrap()) {
        assert_eq!(partition.log.is_ok(), partition.placement.leader != Some(3));
    }
}

#[test]
fn many_groups_take_few_requests_unless_the_direct_client_declines() {
    for (declined, requests) in [(0.0, 0..40), (1.0, 1_500..1_540)] {
        let script = Script { declined, ..calm(1_000) };
        let outcome = look(&script, &all_groups());
        assert!(
            is_whole(&script, &all_groups(), &outcome) && requests.contains(&outcome.requests),
            "{}",
            outcome.requests
        );
    }
}

#[test]
fn a_broker_that_is_too_slow_for_the_direct_client_keeps_its_groups() {
    let script = Script { slow_listing: 2_000, ..calm(60) };
    assert!(is_whole(&script, &all_groups(), &look(&script, &all_groups())));
}

#[test]
fn waiting_for_a_restarted_broker_adds_no_lag_to_the_groups_of_others() {
    let mut script = Script { rate: 1, ..calm(12) };
    script.coordinators.iter_mut().filter(|it| it.before == 2).for_each(|it| it.handover = 0..NEVER);
    let Outcome { snapshot, took, .. } = look(&script, &all_groups());
    let (group, topic) = (&snapshot.groups[0], &script.groups[&snapshot.groups[0].name].topic);
    let commit = group.commits.as_ref().unwrap().get(topic, 0).unwrap().as_ref().unwrap();
    let lag = snapshot.topics[topic].log(0).unwrap().high_watermark - commit;
    assert!(took > 2_000 && lag < 30, "a lag of {lag} after {took} ms");
}

#[test]
fn a_silent_follower_is_unknown_on_time_and_adds_no_lag_to_the_others() {
    let silences = vec![Silence { broker: 3, during: 0..NEVER, answers_late: false }];
    let script = Script { rate: 1, follower_lag: Some(40), silences, ..calm(0) };
    let scope = Scope { topics: script.topics.keys().cloned().collect(), replicas: true, ..Scope::default() };
    let Outcome { snapshot, took, .. } = look(&script, &scope);
    assert!(took < TIMEOUT / 2 && snapshot.replicas.followers.len() == 24, "{took} ms: {:?}", snapshot.replicas);
    for follower in &snapshot.replicas.followers {
        match follower.ends() {
            Some((leader, own)) => assert!((40..=50).contains(&(leader - own)), "{follower:?}"),
            None => assert!(follower.broker == 3 || follower.leader == Some(3), "{follower:?}"),
        }
    }
}

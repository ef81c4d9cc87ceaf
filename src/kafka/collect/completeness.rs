//! Whether a list of groups is complete.
//!
//! A broker that has just become the leader of a partition of the offsets topic, as after a restart,
//! leaves that partition's groups out of its list and reports no error. One listed group shows that
//! its partition is loaded. Each other partition is probed: a coordinator answers for a made-up group
//! only once it has loaded the partition that would hold it. The groups are then listed again.

use std::collections::{BTreeMap, BTreeSet};

use super::Cache;
use super::coordinators::Coordinators;
use super::denials::Operation;
use super::dispatcher::{Calls, Dispatcher};
use super::groups::fetch_commits;
use super::listing::{GroupList, list_groups};
use super::metadata::{self, Topics};
use crate::config::Scope;
use crate::kafka::api::{Error, ErrorCode, OFFSETS_TOPIC, OffsetFetch, partition_of};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, FaultKind, Name};

const PROBE: &str = "laglens-probe-0";

/// A check whose first requests are on their way, so that a large cluster's look does not wait for them.
pub struct Check {
    offsets_topic: Option<Topics>,
    /// One probe goes ahead, so that an authorizer logs one denial and not fifty.
    first_probe: Calls<OffsetFetch>,
}

impl Check {
    pub fn start(dispatcher: &mut Dispatcher, cache: &Cache, scope: &Scope) -> Self {
        let first_probe = dispatcher.calls(Patience::new(true));
        let may_describe = scope.catalog.is_none() && !cache.denials.has(Operation::Describe, &OFFSETS_TOPIC.into());
        let broker = if may_describe { dispatcher.healthy_broker() } else { None };
        if let Some(broker) = broker
            && !cache.denials.has(Operation::Describe, &PROBE.into())
        {
            dispatcher.send(&first_probe, broker, OffsetFetch { groups: vec![PROBE.into()], partitions: None });
        }
        let offsets_topic = may_describe.then(|| Topics::start(dispatcher, vec![OFFSETS_TOPIC.into()]));
        Self { offsets_topic, first_probe }
    }

    /// Gives the list with any groups that it lacked, and why it may still lack some.
    pub fn finish(
        mut self,
        dispatcher: &mut Dispatcher,
        cache: &mut Cache,
        scope: &Scope,
        mut list: GroupList,
    ) -> (GroupList, Vec<Fault>) {
        let leaders = match self.leaders(dispatcher, cache) {
            Ok(leaders) => leaders,
            Err(error) if list.errors.is_empty() => return (list, vec![incomplete(error.fault())]),
            Err(_) => None,
        };
        let known = gaps(&list, leaders.as_deref());
        let (true, Some(leaders)) = (known.is_empty(), leaders) else { return (list, known) };
        let probes = probes(&list, &leaders);
        if probes.is_empty() || self.is_probe_denied(dispatcher, cache) {
            return (list, Vec::new());
        }
        let names = Vec::from_iter(probes.keys().cloned());
        let answers = fetch_commits(
            dispatcher,
            &mut Cache { coordinators: Coordinators::from_iter(probes), ..Cache::default() },
            &list,
            &names,
            None,
            !list.groups.is_empty(),
        );
        dispatcher.trace.step(format_args!("partitions of the offsets topic probed: {}", names.len()));
        let unloaded = answers.into_values().filter_map(Result::err).find_map(unloaded);
        let mut again = list_groups(dispatcher, &mut cache.coordinators, scope);
        list.groups.append(&mut again.groups);
        let gaps = gaps(&again, Some(&leaders));
        (list, if gaps.is_empty() { Vec::from_iter(unloaded.map(incomplete)) } else { gaps })
    }

    /// Gives the leader of each partition of the offsets topic, or `None` where the cluster does not show it.
    fn leaders(&mut self, dispatcher: &mut Dispatcher, cache: &mut Cache) -> Result<Option<Vec<Option<i32>>>, Error> {
        let Some(asked) = self.offsets_topic.take() else { return Ok(None) };
        let topic = match asked.finish(dispatcher).remove(OFFSETS_TOPIC) {
            Some(Err(Error::Unanswered(_))) | None => metadata::offsets_topic(dispatcher),
            Some(topic) => topic,
        };
        match topic {
            Ok(topic) => {
                let leaders = topic.partitions.iter().map(|placement| placement.leader).collect();
                cache.topics.insert(OFFSETS_TOPIC.into(), Ok(topic));
                Ok(Some(leaders))
            }
            Err(error @ Error::Unanswered(_)) => Err(error),
            Err(error) => {
                if error.code() == Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED) {
                    cache.denials.note(Operation::Describe, &OFFSETS_TOPIC.into());
                    self.is_probe_denied(dispatcher, cache);
                }
                Ok(None)
            }
        }
    }

    fn is_probe_denied(&mut self, dispatcher: &mut Dispatcher, cache: &mut Cache) -> bool {
        let error = dispatcher.next(&mut self.first_probe).and_then(|answer| answer.result.err());
        if error.and_then(|error| error.code()) == Some(ErrorCode::GROUP_AUTHORIZATION_FAILED) {
            cache.denials.note(Operation::Describe, &PROBE.into());
        }
        cache.denials.has(Operation::Describe, &PROBE.into())
    }
}

/// Gives what is missing for want of a broker.
fn gaps(list: &GroupList, leaders: Option<&[Option<i32>]>) -> Vec<Fault> {
    let has_share = |broker: i32| leaders.is_none_or(|all| all.contains(&Some(broker)));
    let failed = list.errors.iter().filter(|(broker, error)| error.code().is_some() || has_share(**broker));
    let mut gaps: Vec<_> = failed.map(|(_, error)| incomplete(error.fault())).collect();
    // A broker that the cluster has written off is never asked, so only this shows its share.
    if leaders.is_some_and(|all| all.contains(&None)) {
        let cause = "part of __consumer_offsets has no leader. Check that the brokers with its replicas are running.";
        gaps.push(incomplete(Fault::new(FaultKind::NoCoordinator, cause)));
    }
    if let Some(error) = list.others_error.as_ref()
        && gaps.is_empty()
    {
        let Fault { kind, message, .. } = error.fault();
        gaps.push(Fault::new(kind, format!("the list of groups may lack streams and share groups: {message}")));
    }
    gaps.dedup();
    gaps
}

/// Gives a made-up group, and its coordinator, for each partition that no listed group belongs to.
fn probes(list: &GroupList, leaders: &[Option<i32>]) -> BTreeMap<Name, i32> {
    let place = |group: &str| partition_of(group, leaders.len()).and_then(|number| usize::try_from(number).ok());
    let mut doubtful: BTreeSet<_> = (0..leaders.len()).collect();
    let (mut listed, mut probes) = (list.groups.keys(), BTreeMap::new());
    while let (false, Some(group)) = (doubtful.is_empty(), listed.next()) {
        place(group).map(|partition| doubtful.remove(&partition));
    }
    let mut names = (0..100 * leaders.len()).map(|number| format!("laglens-probe-{number}"));
    while let (false, Some(name)) = (doubtful.is_empty(), names.next()) {
        let leader = place(&name).filter(|partition| doubtful.remove(partition)).and_then(|it| leaders[it]);
        probes.extend(leader.map(|leader| (name.into(), leader)));
    }
    probes
}

/// A service that refuses a probe for a reason of its own shows nothing by that.
fn unloaded(error: Error) -> Option<Fault> {
    let cause = "a broker has not loaded its groups yet, as after a restart. Look again in a moment.";
    match error.code() {
        Some(code) => code.is_about_coordinator().then(|| Fault::new(FaultKind::NoCoordinator, cause)),
        None => Some(error.fault()),
    }
}

fn incomplete(fault: Fault) -> Fault {
    match fault.kind {
        FaultKind::Unsupported => {
            Fault::new(fault.kind, "this cluster does not list its groups. Name them, and their topics with --topic.")
        }
        _ => fault.within("the list of groups is incomplete"),
    }
}

//! One look, as phases that take values and return values. All requests go through a `Dispatcher`.

mod broker_queue;
mod completeness;
mod configs;
mod confirm;
mod coordinators;
mod denials;
mod dispatcher;
mod first_records;
mod groups;
mod high_watermarks;
mod last_writes;
mod leaders;
mod listing;
mod logs;
mod metadata;
mod outcome;
mod quotas;
mod ranges;
mod replicas;
mod retry;
mod search;
mod share_state;
mod slips;
#[cfg(test)]
mod tests;
mod transactions;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::config::Scope;
use crate::kafka::api::ErrorCode;
use crate::kafka::deadline::READINGS_KEEP;
use crate::snapshot::{Commits, FaultKind, Group, GroupState, KafkaRelease, Listing, Name, Problem, Snapshot, Topic};
use completeness::Check;
use coordinators::{ByGroup, Coordinators, FEW_GROUPS};
use denials::Denials;
use groups::{Members, fetch_commits};
use listing::{GroupList, list_groups};
use logs::Logs;
use outcome::Parts;

pub use configs::Configs;
pub use denials::Operation;
pub use dispatcher::Dispatcher;
pub use first_records::FirstRecords;
pub use last_writes::MaxTimestamps;
pub use metadata::{Topics, describe_unknown, names as topic_names};
pub use quotas::Quotas;
pub use ranges::{OpenRanges, read_ranges};
pub use search::{Searching, leader, search_backwards};
pub use transactions::transactions;
pub use writes::{send_once, stored_commits};

/// What one look learns for the next.
#[derive(Default)]
pub struct Cache {
    pub coordinators: Coordinators,
    /// These were last listed as something else than consumer groups.
    pub other_groups: BTreeMap<Name, Listing>,
    pub untyped_since: Option<Instant>,
    pub denials: Denials,
    /// The leaders that the latest look found, so that each search after it need not ask again.
    pub topics: metadata::ByTopic,
    /// All topics, to explain a name that does not exist. Listing them is costly, so a run does it once.
    pub topic_names: Option<Vec<Name>>,
}

/// A group that only librdkafka has listed has no type. By then the direct client may serve again.
const UNTYPED_GROUPS_KEEP: Duration = Duration::from_secs(60);

pub fn look(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope, external: &[Group]) -> Snapshot {
    cache.topics.clear();
    // Without a group to ask about, nothing else would show whether any broker answers.
    if !scope.has_kafka_groups()
        && (scope.unread_topics || !external.is_empty())
        && dispatcher.healthy_broker().is_none()
        && let Err(fault) = dispatcher.refresh_brokers()
    {
        return Snapshot::failed(Timestamp::now(), fault);
    }
    let mut snapshot = match scope.has_groups() {
        true => look_at_groups(dispatcher, cache, scope, external),
        false => Snapshot {
            taken_at: Timestamp::now(),
            cluster_id: dispatcher.transport.cluster_id(),
            notes: scope.hints([].iter()),
            ..Snapshot::default()
        },
    };
    snapshot.replicas = match scope.replicas {
        true => replicas::all(dispatcher, scope),
        false => replicas::out_of_sync(dispatcher, &snapshot.topics),
    };
    snapshot.replicas.stopped = high_watermarks::stopped(dispatcher, &mut cache.denials, &snapshot, scope.is_gate);
    if dispatcher.total_failure().is_none() {
        let transport = &dispatcher.transport;
        snapshot.brokers = transport.brokers().into_iter().map(|id| (id, transport.address(id))).collect();
        if scope.is_gate
            && snapshot
                .groups
                .iter()
                .any(|it| it.commits.is_ok() && !it.has_topics() && !scope.named.contains(&it.name))
        {
            snapshot.shows_every_topic = shows_every_topic(dispatcher);
        }
        if scope.unread_topics {
            add_unread_topics(dispatcher, scope, &mut snapshot);
        }
        if !scope.consumer_groups_only {
            slips::explain(dispatcher, cache, scope, &mut snapshot);
        }
    }
    cache.topics.append(&mut metadata::of_measured(&snapshot.topics));
    snapshot
}

/// They come last, so that they take no time from the groups.
fn add_unread_topics(dispatcher: &mut Dispatcher, scope: &Scope, snapshot: &mut Snapshot) {
    match metadata::in_scope(dispatcher, scope) {
        Ok(all) => {
            let unread = all.into_iter().filter(|(name, _)| !snapshot.topics.contains_key(name)).collect();
            snapshot.topics.append(&mut Logs::described(unread).measure(dispatcher).into_topics());
        }
        // A filter that matches nothing is a mistake, whatever else was measured.
        Err(fault) if fault.kind == FaultKind::NoMatch => {
            snapshot.problems.push(fault.clone().into());
            snapshot.unlisted_topics = Some(fault);
        }
        Err(fault) => snapshot.unlisted_topics = Some(fault),
    }
}

fn look_at_groups(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope, external: &[Group]) -> Snapshot {
    if scope.is_open() {
        cache.coordinators.clear();
    }
    let now = dispatcher.deadline.now();
    if now > *cache.untyped_since.get_or_insert(now) + UNTYPED_GROUPS_KEEP {
        cache.other_groups.retain(|_, it| it.protocol.is_some() || it.other_protocol_type.is_some());
        cache.untyped_since = Some(now);
    }
    // For many groups, one listing is cheaper than asking every broker about each.
    let needs_list =
        scope.is_open() || scope.named.iter().filter(|it| !cache.coordinators.contains_key(*it)).count() > FEW_GROUPS;
    let list = match needs_list {
        true => list_groups(dispatcher, &mut cache.coordinators, scope),
        false => GroupList { groups: cache.other_groups.clone(), ..GroupList::default() },
    };
    let mut parts = measure(dispatcher, cache, scope, list);
    // Only a listing tells a group's type, or that it does not exist.
    if !needs_list && scope.named.iter().any(|group| may_be_of_another_type(&parts, group)) {
        let list = list_groups(dispatcher, &mut cache.coordinators, scope);
        let (assumed, found) = (parts.list.others(), list.others());
        let has_news = scope.catalog.is_none() && scope.named.iter().any(|it| assumed.get(it) != found.get(it));
        parts = if has_news { measure(dispatcher, cache, scope, list) } else { Parts { list, ..parts } };
    }
    cache.other_groups = parts.list.others();
    let unmeasured = external.iter().flat_map(Group::topics).filter(|topic| !parts.topics.contains_key(*topic));
    parts.topics.append(&mut topics(dispatcher, &Vec::from_iter(unmeasured.cloned())));

    outcome::snapshot(dispatcher, &cache.coordinators, scope, parts, external)
}

/// Whether a group answered as one does that is not of the type which it was taken for.
fn may_be_of_another_type(Parts { list, commits, members, .. }: &Parts, group: &str) -> bool {
    match (commits.get(group), members.get(group)) {
        (Some(Err(error)), _) => error.code() == Some(ErrorCode::GROUP_ID_NOT_FOUND),
        (Some(Ok(commits)), Some(Ok(it))) if it.state == GroupState::Dead => {
            !list.groups.contains_key(group) || commits.count() == 0
        }
        (Some(Ok(commits)), Some(Err(error))) if error.fault().kind == FaultKind::Unsupported => commits.count() == 0,
        (_, Some(Ok(it))) => list.protocol_of(group).is_some_and(|assumed| Some(assumed) != it.protocol),
        _ => false,
    }
}

fn measure(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope, mut list: GroupList) -> Parts {
    let trace = dispatcher.trace;
    let check = scope.is_open().then(|| Check::start(dispatcher, cache, scope));
    let groups = chosen(scope, &list);
    trace.step(format_args!("groups chosen: {}", groups.len()));

    // Where the topics are known beforehand, a few groups are asked about their partitions alone.
    // Some clusters give commits in no other way.
    let catalog = scope
        .catalog
        .iter()
        .flat_map(|catalog| &catalog.topics)
        .filter(|topic| scope.keeps_other_topics || scope.has_topic(topic));
    let mut logs = Logs::default().with(scope.topics.iter().chain(catalog));
    if scope.catalog.is_some() || groups.len() <= FEW_GROUPS {
        logs.describe(dispatcher);
    }
    // That a group of unknown type has commits on any topic shows that it is no share group.
    let is_untyped =
        |group: &Name| scope.catalog.is_none() && list.groups.get(group).is_some_and(|it| it.protocol.is_none());
    let has_all_topics = scope.catalog.is_some() || scope.topic_patterns.is_empty();
    let partitions = if has_all_topics && !groups.iter().any(is_untyped) { logs.partition_names() } else { None };
    let fetch = |dispatcher: &mut Dispatcher, cache: &mut Cache, list: &GroupList, groups: &[Name], others_wait| {
        let mut commits = fetch_commits(dispatcher, cache, list, groups, partitions.as_ref(), others_wait);
        if scope.keeps_other_topics && scope.catalog.is_none() && partitions.is_some() {
            add_other_topics(dispatcher, cache, list, scope, &mut commits);
        }
        commits
    };
    let mut commits = fetch(dispatcher, cache, &list, &groups, false);
    let mut gaps = Vec::new();
    if let Some(check) = check {
        let outdated_at = dispatcher.deadline.now() + READINGS_KEEP;
        (list, gaps) = check.finish(dispatcher, cache, scope, list);
        let are_outdated = dispatcher.deadline.now() > outdated_at;
        let mut due = chosen(scope, &list);
        due.retain(|group| commits.get(group).is_none_or(|known| known.is_ok() && are_outdated));
        commits.extend(fetch(dispatcher, cache, &list, &due, !groups.is_empty()));
    }
    trace.step(format_args!("commits read"));

    // Log ends come only now. One that was read before its commit could be behind it, and look like negative lag.
    let taken_at = Timestamp::now();
    let answered = || commits.iter().filter_map(|(group, commits)| Some((group, commits.as_ref().ok()?)));
    let members = Members::start(dispatcher, &cache.coordinators, answered().map(|(group, _)| group), &list, scope);
    dispatcher.transport.expect_partitions(answered().map(|(_, commits)| commits.count()).max().unwrap_or(0));
    let committed = answered().flat_map(|(_, commits)| to_measure(scope, commits.topics().collect()));
    let logs = logs.with(committed).measure(dispatcher);
    trace.step(format_args!("log offsets read"));

    // Members may be assigned, or subscribe to, topics that have no commit yet.
    let members = members.finish(dispatcher, &mut cache.coordinators);
    let assigned = members.iter().flat_map(|(group, membership)| {
        let partitions = membership.iter().flat_map(|it| &it.members).flat_map(|member| &member.partitions);
        let committed = commits.get(group).into_iter().flatten().flat_map(Commits::topics);
        let unassigned = membership.iter().flat_map(|it| &it.unassigned_topics);
        to_measure(scope, partitions.map(|(topic, _)| topic).chain(committed).chain(unassigned).collect())
    });
    let logs = logs.with(assigned).measure(dispatcher);
    trace.step(format_args!("members read"));

    let (commits, logs) =
        confirm::confirm(dispatcher, commits, logs, |dispatcher, groups| fetch(dispatcher, cache, &list, groups, true));
    trace.step(format_args!("doubtful offsets read again"));
    Parts { taken_at, list, gaps, commits, members, topics: logs.into_topics() }
}

/// Gives those of one group's topics that the look needs.
fn to_measure<'a>(scope: &Scope, mut topics: Vec<&'a Name>) -> Vec<&'a Name> {
    topics.dedup();
    if !(scope.keeps_other_topics && topics.iter().any(|topic| scope.has_topic(topic))) {
        topics.retain(|topic| scope.has_topic(topic));
    }
    topics
}

/// Adds the commits on the topics that were not asked for by name.
fn add_other_topics(
    dispatcher: &mut Dispatcher,
    cache: &mut Cache,
    list: &GroupList,
    scope: &Scope,
    named: &mut ByGroup<Commits>,
) {
    let groups = Vec::from_iter(named.iter().filter(|(_, it)| it.is_ok()).map(|(group, _)| group.clone()));
    for (group, all) in fetch_commits(dispatcher, cache, list, &groups, None, true) {
        let (Some(Ok(known)), Ok(all)) = (named.get_mut(&group), all) else { continue };
        for topic in all.topics().filter(|topic| !scope.has_topic(topic)) {
            known.extend(topic, all.of_topic(topic).to_vec());
        }
    }
}

/// The groups in scope, sorted, without their offsets.
#[derive(Default)]
pub struct Listed {
    pub groups: Vec<Listing>,
    pub release: KafkaRelease,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

pub fn list(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope) -> Listed {
    let list = list_groups(dispatcher, &mut cache.coordinators, scope);
    if let Some(fault) = dispatcher.total_failure()
        && scope.catalog.is_none()
    {
        return Listed { problems: vec![fault.into()], ..Listed::default() };
    }
    let (list, mut faults) = Check::start(dispatcher, cache, scope).finish(dispatcher, cache, scope, list);
    faults.extend(scope.group_mismatch(list.readers()));
    Listed {
        release: list.release,
        notes: scope.hints(list.groups.keys()),
        groups: list.groups.into_values().filter(|listing| scope.has_listing(listing)).collect(),
        problems: faults.into_iter().map(Problem::from).collect(),
    }
}

/// Gives the topics' offsets, without any group.
pub fn topics(dispatcher: &mut Dispatcher, names: &[Name]) -> BTreeMap<Name, Topic> {
    Logs::default().with(names).measure(dispatcher).into_topics()
}

/// Kafka leaves the topics that we may not describe out of a group's commits, without a sign. Only a broker that says
/// that a made-up topic does not exist shows that nothing is hidden.
pub fn shows_every_topic(dispatcher: &mut Dispatcher) -> bool {
    let probed = topics(dispatcher, &["laglens-probe-of-rights".into()]);
    probed.values().any(|topic| topic.partitions.as_ref().err().is_none_or(|it| it.kind == FaultKind::UnknownTopic))
}

/// Measures some partitions of a topic that has been described. The leaders of the others may be down at no cost.
pub fn partitions_of(
    dispatcher: &mut Dispatcher,
    known: &mut metadata::ByTopic,
    name: &Name,
    chosen: &BTreeSet<i32>,
) -> Option<Topic> {
    let mut logs = Logs::described([(name.clone(), known.get(name)?.clone())].into());
    for (_, partition) in (0..).zip(logs.all_partitions()).filter(|(number, _)| !chosen.contains(number)) {
        partition.leave_out();
    }
    let topic = logs.measure(dispatcher).into_topics().remove(name)?;
    // Measuring follows leaders that have moved.
    if let (Some(Ok(described)), Ok(partitions)) = (known.get_mut(name), &topic.partitions) {
        described.partitions = partitions.iter().map(|it| it.placement.clone()).collect();
    }
    Some(topic)
}

fn chosen(scope: &Scope, list: &GroupList) -> Vec<Name> {
    let listed = list.groups.values().filter(|it| scope.has_listing(it)).map(|it| &it.name);
    listed.chain(&scope.named).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

//! Turns what the phases gathered into a snapshot, and names what was asked for and not found.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::Dispatcher;
use super::coordinators::{ByGroup, Coordinators};
use super::listing::GroupList;
use crate::config::Scope;
use crate::kafka::api::Error;
use crate::snapshot::{
    Cause, Commits, ExternalKind, Fault, FaultKind, Group, GroupState, Listing, Membership, Name, Problem, Protocol,
    Snapshot, Topic,
};
use crate::words;

pub struct Parts {
    pub taken_at: Timestamp,
    /// Where the groups were not listed, it holds what earlier looks have learnt.
    pub list: GroupList,
    /// Why the list may lack groups.
    pub gaps: Vec<Fault>,
    pub commits: ByGroup<Commits>,
    pub members: ByGroup<Membership>,
    pub topics: BTreeMap<Name, Topic>,
}

pub fn snapshot(
    dispatcher: &Dispatcher,
    coordinators: &Coordinators,
    scope: &Scope,
    parts: Parts,
    external: &[Group],
) -> Snapshot {
    let Parts { taken_at, list, gaps, commits, mut members, mut topics } = parts;
    if let Some(fault) = dispatcher.total_failure()
        && (scope.catalog.is_none() || !commits.is_empty())
    {
        return Snapshot::failed(taken_at, fault);
    }
    drop_absent_subscriptions(&mut members, &commits, &mut topics, scope);
    let other_type = |group: &Name| list.groups.get(group)?.other_protocol_type.clone();
    // Connect's workers and the Schema Registry never commit. A group of any other type may.
    let (without_offsets, commits): (Vec<_>, Vec<_>) = commits.into_iter().partition(|(group, commits)| {
        other_type(group)
            .is_some_and(|it| commits.as_ref().map_or(matches!(&*it, "connect" | "sr"), |it| it.count() == 0))
    });
    let unmatched = scope.group_mismatch(commits.iter().map(|(group, _)| group).chain(list.readers()));
    let missing_groups = if gaps.is_empty() { scope.missing_groups(list.groups.keys()) } else { Vec::new() };
    let mut problems: Vec<_> = gaps.into_iter().chain(unmatched).map(Problem::from).collect();
    let mut groups_without_offsets = Vec::new();
    for (group, protocol_type) in without_offsets.into_iter().filter_map(|(it, _)| Some((it.clone(), other_type(&it)?)))
    {
        match scope.named.contains(&group) {
            true => problems.push(Problem::of_group(&group, of_other_type(&protocol_type))),
            false => groups_without_offsets.extend((!scope.chooses_topics()).then_some((group, protocol_type))),
        }
    }
    let topics_exist = scope.topics.iter().all(|topic| topics.get(topic).is_some_and(|it| it.partitions.is_ok()));
    let (mut groups, mut is_any_emptied) = (Vec::with_capacity(commits.len()), false);
    let (mut unfiltered_topics, mut whole) = (BTreeSet::new(), Vec::new());
    for (name, commits) in commits {
        if let Err(error @ Error::NoOffsetsTopic) = &commits {
            problems.push(Problem::of_group(&name, error.fault()));
            continue;
        }
        let commits = commits.map_err(|error| error.fault());
        let cataloged = scope.catalog.as_ref().and_then(|catalog| catalog.groups.get(&name));
        let answer = cataloged.cloned().map(Ok).or_else(|| members.remove(&name));
        let membership =
            commits.as_ref().map_err(Fault::clone).and_then(|_| membership(answer, list.groups.get(&name), &topics));
        let coordinator = if commits.is_ok() { coordinators.get(&name).copied() } else { None };
        let mut group = Group { name, coordinator, commits, membership, brief_members: Vec::new(), external: None };
        if !scope.excluded_topics.is_empty() {
            unfiltered_topics.extend(group.topics().into_iter().cloned());
        }
        let is_emptied = scope.narrow_for_now(&mut group, &mut whole);
        is_any_emptied |= is_emptied;
        if group.commits.is_err() || group.has_topics() {
            groups.push(group);
            continue;
        }
        let is_named = scope.named.contains(&group.name);
        let is_undescribed = group.membership.as_ref().is_err_and(|fault| fault.kind == FaultKind::Unsupported);
        if is_undescribed && !is_emptied {
            let is_hidden = list.groups.get(&group.name).is_some_and(|it| !it.is_consumer_group());
            if is_hidden {
                groups.push(Group { commits: Err(undescribable()), ..group });
            } else if is_named {
                problems.push(Problem::of_group(&group.name, absence(&list, &group)));
            }
            continue;
        }
        let is_left_out = is_emptied || cataloged.is_some() || scope.chooses_topics();
        if is_left_out && is_named && topics_exist {
            problems.push(Problem::of_group(&group.name, Scope::no_partition_left()));
        }
        groups.extend((is_named || !is_left_out).then_some(group));
    }
    for group in external {
        match groups.binary_search_by(|it| it.name.cmp(&group.name)) {
            Err(place) => groups.insert(place, group.clone()),
            Ok(_) => {
                let why = "a consumer group has the same name, and is shown in its place. Look at the two apart.";
                problems.push(Problem::of_group(&group.name, Fault::new(FaultKind::Unmeasured, why)));
            }
        }
    }
    let cluster_id = dispatcher.transport.cluster_id();
    let mut snapshot = Snapshot {
        taken_at,
        cluster_id,
        groups,
        groups_without_offsets,
        topics,
        missing_groups,
        release: list.release,
        problems,
        ..Snapshot::default()
    };
    snapshot.notes = scope.hints(list.groups.keys());
    let listed = scope.is_open().then(|| list.groups.keys()).into_iter().flatten();
    snapshot.idle_exclusions = scope.excluded_groups.idle("--exclude-group", listed);
    snapshot.idle_exclusions.extend(scope.excluded_topics.idle("--exclude-topic", unfiltered_topics.iter()));
    check_topic_filters(scope, &mut snapshot, is_any_emptied);
    scope.restore(&mut snapshot, whole);
    snapshot
}

/// Members may subscribe to a topic that does not exist yet, or that we may not describe. No lag is missing there.
fn drop_absent_subscriptions(
    members: &mut ByGroup<Membership>,
    commits: &ByGroup<Commits>,
    topics: &mut BTreeMap<Name, Topic>,
    scope: &Scope,
) {
    let is_absent = |name: &mut Name| {
        let fault = topics.get(name).and_then(|topic| topic.partitions.as_ref().err());
        fault.is_some_and(|it| matches!(it.kind, FaultKind::UnknownTopic | FaultKind::Authorization))
    };
    let mut absent = BTreeSet::new();
    members.values_mut().flatten().for_each(|it| absent.extend(it.unassigned_topics.extract_if(.., is_absent)));
    for name in absent {
        let is_committed = commits.values().flatten().any(|it| !it.of_topic(&name).is_empty());
        let mut assigned = members.values().flatten().flat_map(|it| &it.members).flat_map(|it| &it.partitions);
        if !is_committed && !assigned.any(|(topic, _)| *topic == name) && !scope.topics.contains(&name) {
            topics.remove(&name);
        }
    }
}

fn membership(
    answer: Option<Result<Membership, Error>>,
    listing: Option<&Listing>,
    topics: &BTreeMap<Name, Topic>,
) -> Result<Membership, Fault> {
    let unknown = |why| Fault::new(FaultKind::Unsupported, why).within("members and owners are unknown");
    let why = match answer.unwrap_or(Err(Error::LeftOut)).map_err(|error| error.fault()) {
        // Kafka lists the group whose id is empty, and will not describe it.
        Ok(it) if it.state == GroupState::Dead => match listing {
            Some(Listing { state: GroupState::Empty, protocol: Some(Protocol::Classic), .. }) => {
                return Ok(Membership::without_members(GroupState::Empty, Some(Protocol::Classic)));
            }
            _ => {
                let why = "librdkafka cannot describe a group of its protocol. A streams or share group takes the direct client, which is off with --no-direct and with Kerberos.";
                return Err(unknown(why).because(Cause::OtherProtocol));
            }
        },
        // No stable group of Apache Kafka is without members, but some services do not give them.
        Ok(it) if it.state == GroupState::Stable && it.with_departed().next().is_none() => {
            "this cluster calls the group stable, and does not give its members."
        }
        Err(fault) if fault.kind == FaultKind::Unsupported => "this cluster does not describe its groups.",
        Ok(mut it) if it.topology.is_some() => {
            // Where a subtopology's topics differ in width, its last tasks have no partition of the narrower.
            let exists = |(topic, number): &(Name, i32)| {
                topics.get(topic).is_none_or(|topic| topic.partitions.is_err() || topic.partition(*number).is_some())
            };
            it.members.iter_mut().for_each(|member| Arc::make_mut(member).partitions.retain(exists));
            return Ok(it);
        }
        other => return other,
    };
    Err(unknown(why))
}

fn of_other_type(protocol_type: &str) -> Fault {
    let message = format!(
        "the name exists, but is no consumer group: its protocol type is {}, and it has no offsets to measure. A Connect sink reads as the group connect-NAME.",
        words::excerpt(protocol_type)
    );
    Fault::new(FaultKind::NotConsumerGroup, message)
}

fn undescribable() -> Fault {
    Fault::new(
        FaultKind::NotConsumerGroup,
        "it is a share group, or a streams group without commits, and librdkafka cannot measure it. That takes the direct client, which is off with --no-direct and with Kerberos; --verbose shows whether it failed. Kafka's kafka-share-groups also gives the lag.",
    )
}

/// Why a named group has neither commits nor members.
fn absence(list: &GroupList, Group { name: group, coordinator, .. }: &Group) -> Fault {
    let unlisted = coordinator.and_then(|it| list.errors.get(&it)).or(list.others_error.as_ref()).map(Error::fault);
    if let Some(fault) = unlisted.filter(|fault| fault.kind != FaultKind::Unsupported) {
        return fault.within("it has no commits, and whether it is a share group is unknown");
    }
    if let Some((kind, _)) = ExternalKind::of_group(group) {
        let option = kind.option();
        let why = format!("Kafka has no such group. To read the offsets, add {option}. laglens never changes them.");
        return Fault::new(FaultKind::UnknownGroup, why);
    }
    let near = words::near_names(group, list.groups.keys().map(|name| &**name).filter(|name| *name != &**group));
    let near: Vec<_> = near.iter().map(|name| words::shell(name)).collect();
    let offer = if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) };
    let message = format!(
        "no such group.{offer} If the name is right, its offsets may have expired (offsets.retention.minutes), or its consumers keep them outside Kafka."
    );
    Fault::new(FaultKind::UnknownGroup, message)
}

/// A filter that matches nothing is a failure, so that a typo cannot pass for no lag.
fn check_topic_filters(scope: &Scope, snapshot: &mut Snapshot, is_any_emptied: bool) {
    let is_explained = !snapshot.problems.is_empty() || snapshot.groups.iter().any(|group| group.commits.is_err());
    let may_be_unread = is_explained || scope.replicas || scope.unread_topics;
    for name in scope.named_topics_unread_by(&snapshot.groups) {
        let unread = "none of the chosen groups reads the topic. Run without --topic to see what they read.";
        let fault = match snapshot.topics.get(name).map(|topic| &topic.partitions) {
            Some(Err(fault)) => fault.clone(),
            _ if may_be_unread => continue,
            _ => Fault::new(FaultKind::NoMatch, unread),
        };
        snapshot.problems.push(Problem::of_topic(name, fault));
    }
    let is_asked = !may_be_unread && !scope.topic_patterns.is_empty();
    let read: BTreeSet<_> = snapshot.groups.iter().filter(|_| is_asked).flat_map(Group::topics).collect();
    if is_asked && let Some(pattern) = scope.unmatched_topic_pattern(read.iter().copied()) {
        let message = format!(
            "none of the chosen groups reads a topic that matches --topic-regex {pattern}. Run without it to see what they read."
        );
        snapshot.problems.push(Fault::new(FaultKind::NoMatch, message).into());
    }
    let is_any_emptied = is_any_emptied && !(scope.chooses_topics() && may_be_unread);
    let excluded_all = is_any_emptied || !scope.excluded_topics.is_empty() && scope.catalog.is_some();
    let is_any_left = snapshot.groups.iter().any(|group| group.commits.is_err() || group.has_topics());
    if excluded_all && !is_any_left && snapshot.problems.is_empty() {
        let message = "the exclusions leave no topic to measure. Exclude fewer topics.";
        snapshot.problems.push(Fault::new(FaultKind::NoMatch, message).into());
    }
}

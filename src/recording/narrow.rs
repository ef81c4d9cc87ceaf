//! Applies the choice of groups and topics to a recorded sample.

use std::collections::BTreeSet;

use crate::config::Scope;
use crate::snapshot::{Fault, FaultKind, Group, Name, Problem, Snapshot};

/// As on a cluster, a choice that matches nothing is a failure.
pub fn narrow(snapshot: &mut Snapshot, scope: &Scope) {
    if snapshot.replicas.has_all && snapshot.groups.is_empty() && !scope.replicas {
        let why = "the recording holds followers, and no group. Read it with: laglens replicas --replay FILE";
        snapshot.problems.push(Fault::new(FaultKind::NoMatch, why).into());
    }
    narrow_replicas(snapshot, scope);
    snapshot.notes = scope.hints(snapshot.groups.iter().map(|group| &group.name));
    let is_unmatched = scope.group_mismatch(snapshot.groups.iter().map(|group| &group.name)).is_some()
        || scope.unmatched_topic_pattern(snapshot.topics.keys()).is_some();
    if snapshot.problems.iter().all(|problem| problem.group.is_some()) {
        snapshot.missing_groups = scope.missing_groups(snapshot.groups.iter().map(|group| &group.name));
    }
    let mut whole = Vec::new();
    snapshot.groups_without_offsets.retain(|(group, _)| scope.has_group(group) && !scope.chooses_topics());
    snapshot.groups.retain_mut(|group| {
        let is_emptied = scope.narrow_for_now(group, &mut whole);
        let left_out = group.commits.is_ok() && !group.has_topics() && (is_emptied || scope.chooses_topics());
        scope.has_group(&group.name) && !left_out
    });
    scope.restore(snapshot, whole);
    let read: BTreeSet<_> = snapshot.groups.iter().flat_map(Group::topics).collect();
    snapshot.topics.retain(|topic, _| read.contains(topic));
    snapshot.problems.retain(|Problem { group, topic, .. }| {
        group.as_ref().is_none_or(|group| scope.has_group(group))
            && topic.as_ref().is_none_or(|topic| scope.has_topic(topic))
    });
    if !scope.has_groups() || snapshot.problems.iter().any(|problem| problem.group.is_none()) {
        return;
    }
    let absent = |kind| {
        Fault::new(kind, "the recording has nothing on it. See what it holds with: laglens describe --replay FILE")
    };
    let is_told =
        |name| snapshot.group(name).is_some() || snapshot.problems.iter().any(|it| it.group.as_deref() == Some(name));
    let groups = scope
        .named
        .iter()
        .filter(|name| !is_told(name))
        .map(|name| Problem::of_group(name, absent(FaultKind::UnknownGroup)));
    let topics = scope.named_topics_unread_by(&snapshot.groups).into_iter();
    let mut problems: Vec<_> =
        groups.chain(topics.map(|name| Problem::of_topic(name, absent(FaultKind::NoMatch)))).collect();
    if is_unmatched
        || (snapshot.groups.is_empty()
            && problems.is_empty()
            && (scope.filters_topics() || !scope.group_patterns.is_empty()))
    {
        problems.push(no_match());
    }
    snapshot.problems.extend(problems);
}

fn no_match() -> Problem {
    Fault::new(FaultKind::NoMatch, "nothing in the recording matches. Replay it without filters.").into()
}

fn narrow_replicas(snapshot: &mut Snapshot, scope: &Scope) {
    let replicas = &mut snapshot.replicas;
    let had_any = !replicas.followers.is_empty();
    replicas.followers.retain(|follower| scope.has_topic(&follower.topic));
    replicas.problems.retain(|problem| problem.topic.as_ref().is_none_or(|topic| scope.has_topic(topic)));
    // The count is of all topics that were recorded.
    replicas.single_replicas *= usize::from(!scope.filters_topics());
    let had_all = std::mem::replace(&mut replicas.has_all, scope.replicas);
    if scope.replicas && !had_all {
        let why = "the recording does not hold all followers. Make one with replicas --record or serve --replicas.";
        replicas.problems.push(Fault::new(FaultKind::NoMatch, why).into());
    } else if scope.replicas {
        let is_told = |topic: &Name| {
            replicas.followers.iter().any(|it| it.topic == *topic)
                || replicas.problems.iter().any(|it| it.topic.as_ref().is_none_or(|it| it == topic))
        };
        let absent = Fault::new(FaultKind::NoMatch, "the recording has no follower of it. Replay it without topics.");
        let absent: Vec<_> =
            scope.topics.iter().filter(|it| !is_told(it)).map(|it| Problem::of_topic(it, absent.clone())).collect();
        replicas.problems.extend(absent);
        if had_any && replicas.followers.is_empty() && replicas.problems.is_empty() {
            replicas.problems.push(no_match());
        }
    }
}

//! One look, as phases that take values and return values. All requests go through a `Dispatcher`.

mod broker_queue;
mod completeness;
mod configs;
mod confirm;
mod coordinators;
mod denials;
mod dispatcher;
mod groups;
mod leaders;
mod listing;
mod logs;
mod metadata;
mod outcome;
mod retry;
mod search;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use crate::config::Scope;
use crate::snapshot::{Listing, Name, Problem, Snapshot, Topic};
use completeness::Check;
use coordinators::{Coordinators, FEW_GROUPS};
use denials::Denials;
use groups::{Members, fetch_commits};
use listing::{GroupList, list_groups};
use logs::Logs;

pub use configs::configs;
pub use denials::Operation;
pub use dispatcher::Dispatcher;
pub use search::{search, search_backwards};

/// After a wait this long for a coordinator, commits are read again. Records that came meanwhile would pass for lag.
const COMMITS_KEEP: Duration = Duration::from_millis(250);

/// What one look learns for the next.
#[derive(Default)]
pub struct Cache {
    pub coordinators: Coordinators,
    pub denials: Denials,
}

pub fn look(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope) -> Snapshot {
    let trace = dispatcher.trace;
    if scope.is_open() {
        cache.coordinators.clear();
    }
    // For many groups, one listing is cheaper than asking every broker about each.
    let needs_list =
        scope.is_open() || scope.named.iter().filter(|it| !cache.coordinators.contains_key(*it)).count() > FEW_GROUPS;
    let mut list =
        if needs_list { list_groups(dispatcher, &mut cache.coordinators, scope) } else { GroupList::default() };
    let check = scope.is_open().then(|| Check::start(dispatcher, cache, scope));
    let groups = chosen(scope, &list);
    trace.step(format_args!("groups chosen: {}", groups.len()));

    // Where the topics are known beforehand, a few groups are asked about their partitions alone.
    // Some clusters give commits in no other way.
    let catalog = scope.catalog.iter().flat_map(|catalog| &catalog.topics).filter(|topic| scope.has_topic(topic));
    let mut logs = Logs::default().with(scope.topics.iter().chain(catalog));
    if scope.catalog.is_some() || groups.len() <= FEW_GROUPS {
        logs.describe(dispatcher);
    }
    let partitions = logs.partition_names();
    let fetch = |dispatcher: &mut Dispatcher, cache: &mut Cache, groups: &[Name], others_wait| {
        fetch_commits(dispatcher, &mut cache.coordinators, groups, partitions.as_ref(), others_wait)
    };
    let mut commits = fetch(dispatcher, cache, &groups, false);
    let mut gaps = Vec::new();
    if let Some(check) = check {
        let outdated_at = dispatcher.deadline.now() + COMMITS_KEEP;
        (list, gaps) = check.finish(dispatcher, cache, scope, list);
        let are_outdated = dispatcher.deadline.now() > outdated_at;
        let mut due = chosen(scope, &list);
        due.retain(|group| commits.get(group).is_none_or(|known| known.is_ok() && are_outdated));
        commits.extend(fetch(dispatcher, cache, &due, !groups.is_empty()));
    }
    trace.step(format_args!("commits read"));

    // Log ends come only now. One that was read before its commit could be behind it, and look like negative lag.
    let taken_at = Timestamp::now();
    let answered = || commits.iter().filter_map(|(group, commits)| Some((group, commits.as_ref().ok()?)));
    let members = Members::start(dispatcher, &cache.coordinators, answered().map(|(group, _)| group), &list);
    let committed = answered().flat_map(|(_, commits)| commits.topics());
    let logs = logs.with(committed.filter(|topic| scope.has_topic(topic))).measure(dispatcher);
    trace.step(format_args!("log offsets read"));

    // Members may be assigned topics that have no commit yet.
    let members = members.finish(dispatcher, &mut cache.coordinators);
    let assigned = members.values().flatten().flat_map(|it| &it.members).flat_map(|member| &member.partitions);
    let logs = logs.with(assigned.map(|(topic, _)| topic).filter(|topic| scope.has_topic(topic))).measure(dispatcher);
    trace.step(format_args!("members read"));

    let (commits, logs) =
        confirm::confirm(dispatcher, commits, logs, |dispatcher, groups| fetch(dispatcher, cache, groups, true));
    trace.step(format_args!("doubtful offsets read again"));
    let parts = outcome::Parts {
        taken_at,
        list: needs_list.then_some(list),
        gaps,
        commits,
        members,
        topics: logs.into_topics(),
    };
    outcome::snapshot(dispatcher, &mut cache.coordinators, scope, parts)
}

/// Gives the groups in scope, sorted, without their offsets.
pub fn list(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope) -> (Vec<Listing>, Vec<Problem>) {
    let list = list_groups(dispatcher, &mut cache.coordinators, scope);
    if let Some(fault) = dispatcher.total_failure().filter(|_| scope.catalog.is_none()) {
        return (Vec::new(), vec![fault.into()]);
    }
    let (list, mut faults) = Check::start(dispatcher, cache, scope).finish(dispatcher, cache, scope, list);
    let listings: Vec<_> = list.groups.into_values().filter(|listing| scope.has_group(&listing.name)).collect();
    faults.extend(scope.misses_pattern(listings.iter().map(|listing| &listing.name)).then(outcome::unmatched_pattern));
    (listings, faults.into_iter().map(Problem::from).collect())
}

/// Gives the topics' offsets, without any group.
pub fn topics(dispatcher: &mut Dispatcher, names: &[Name]) -> BTreeMap<Name, Topic> {
    Logs::default().with(names).measure(dispatcher).into_topics()
}

fn chosen(scope: &Scope, list: &GroupList) -> Vec<Name> {
    let listed = list.groups.keys().filter(|group| scope.has_group(group));
    listed.chain(&scope.named).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

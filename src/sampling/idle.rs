//! Chooses the groups for `--idle-for`, before the look that a command reports on or writes from.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::cluster::{Cluster, Connected};
use crate::analysis::{Criteria, History, Idleness, LastCommit, Window, time};
use crate::config::Scope;
use crate::snapshot::{Name, Past, Reach, Snapshot};
use crate::words::{count, duration, some_of};

/// Narrows the scope to the idle groups, if it asks for those.
pub fn narrow_to_idle(cluster: &mut Connected, scope: &mut Scope, criteria: &Criteria) {
    let Some(length) = scope.idle_for else { return };
    // A group is idle only if it is so on every topic.
    let look = cluster.collector.look(&scope.with_all_topics());
    cluster.idle_groups = choose_idle(cluster, look, length, scope, criteria);
}

/// Gives the last commit of each group that has been idle for this long, and leaves only those in the scope.
pub fn choose_idle(
    cluster: &mut impl Cluster,
    look: Snapshot,
    length: Duration,
    scope: &mut Scope,
    criteria: &Criteria,
) -> BTreeMap<Name, LastCommit> {
    let mut history = History::new(look, Window::None);
    let look = history.latest();
    let ago = |length: Duration| time::timestamp((history.now() - length.as_secs_f64() - 1.0).max(1.0));
    let reaches = look.groups.iter().filter(|group| group.is_known_to_be_empty()).map(|group| {
        let limit = criteria.limits.entry(&group.name).and_then(|entry| entry.limits.max_age).unwrap_or_default();
        // It reads further while that is cheap, to find the last commit itself.
        let reach = Reach { needed: ago(length.max(limit)), wanted: ago(Duration::MAX), needs_a_record: false };
        (group.name.clone(), reach)
    });
    let groups = cluster.commit_log(look, &reaches.collect());
    let fault = groups.values().find_map(|past| past.as_ref().err()).or(look.problems.first().map(|it| &it.fault));
    let why = fault.map_or("__consumer_offsets is too busy to read that far back.".into(), |it| it.message.clone());
    history.add_past(Arc::new(Past { asked_since: None, until: look.taken_at, groups, times: Vec::new() }));

    let (mut idle, mut unproven, mut spared) = (BTreeMap::new(), Vec::new(), Vec::new());
    for group in &history.latest().groups {
        match Idleness::of(&history, group, length.as_secs_f64(), &criteria.of(&group.name)) {
            Idleness::Idle(last_commit) => _ = idle.insert(group.name.clone(), last_commit),
            Idleness::Unproven => unproven.push(&group.name),
            Idleness::WithinItsLimit => spared.push(&group.name),
            Idleness::Active => {}
        }
    }
    let mut notes = Vec::new();
    if !unproven.is_empty() {
        let (number, names) = (count(unproven.len(), "group"), some_of(unproven));
        notes.push(format!("--idle-for leaves out {number} whose last commit is unknown ({names}): {why}"));
    }
    if !spared.is_empty() {
        notes.push(format!("--idle-for leaves out {}, whose max-age allows so long a rest.", some_of(spared)));
    }
    if idle.is_empty() {
        notes.push(format!("no group is known to have been idle for {}.", duration(length.as_secs_f64())));
    }
    // A name that was not found stays, so that the next look reports it.
    scope.named.retain(|name| idle.contains_key(name) || history.latest().group(name).is_none());
    (scope.only, scope.notes) = (Some(idle.keys().cloned().collect()), notes);
    idle
}

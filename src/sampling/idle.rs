//! Chooses the groups for `--idle-for`, before the look that a command reports on or writes from.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clock;
use super::cluster::{Cluster, Connected};
use crate::analysis::{Criteria, Idleness, LastCommit, time};
use crate::config::Scope;
use crate::snapshot::{Name, Reach, Snapshot};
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
    let seconds = length.as_secs_f64();
    let ago = |seconds: f64| time::timestamp((time::of(look.taken_at) - seconds - 1.0).max(1.0));
    let reaches = look.groups.iter().filter(|group| group.is_known_to_be_empty()).map(|group| {
        let needed = ago(Idleness::span(seconds, &criteria.of(&group.name)));
        // The read goes further back while that is cheap, to find the last commit itself.
        let reach = Reach {
            needed,
            wanted: ago(f64::MAX),
            old_before: Some(needed),
            is_exhaustive: true,
            needs_a_record: false,
        };
        (group.name.clone(), reach)
    });
    let mut pasts = cluster.pasts(&look, &reaches.collect());
    clock::check_ours(cluster, &look, &mut pasts, clock::CLOCK_PATIENCE);

    let (mut idle, mut unproven, mut spared) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for group in &look.groups {
        match Idleness::of(group, pasts.get(&group.name), look.taken_at, seconds, &criteria.of(&group.name)) {
            Idleness::Idle(last_commit) => _ = idle.insert(group.name.clone(), last_commit),
            Idleness::Unproven(why) => unproven.entry(why.message).or_default().push(&group.name),
            Idleness::Spared => spared.push(&group.name),
            Idleness::Active => {}
        }
    }
    let mut notes = Vec::new();
    for (why, groups) in unproven {
        let (number, names) = (count(groups.len(), "group"), some_of(groups));
        notes.push(format!("--idle-for leaves out {number} whose last commit is unknown ({names}): {why}"));
    }
    if !spared.is_empty() {
        let names = some_of(spared);
        notes.push(format!("--idle-for leaves out {names}, whose limits ask for members or allow so long a rest."));
    }
    if idle.is_empty() {
        notes.push(format!("no group is known to have been idle for {}.", duration(seconds)));
    }
    // A name that was not found stays, so that the next look reports it.
    scope.named.retain(|name| idle.contains_key(name) || look.group(name).is_none());
    (scope.only, scope.notes) = (Some(idle.keys().cloned().collect()), notes);
    idle
}

//! Prepares a group's rows for `facts/`: each partition with its owner, its commits and the records that wait.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::age::{AgeBounds, MARKER};
use super::criteria::GroupCriteria;
use super::facts::{Backlog, Partition};
use super::flag::Flag;
use super::observations::Observations;
use super::reading::Reading;
use super::row_inputs;
use super::thresholds::{IN_DOUBT, LONG_WAIT};
use super::time::{self, Time};
use crate::snapshot::{Group, Member, Record, TimestampType};

/// Whether a commit lies outside the log and has no owner. Only the past can tell whether that is a fault, or a topic
/// that the group has left.
pub fn is_stranded(row: &Reading) -> bool {
    row.owner_count() == 0 && (row.look_flags.contains(Flag::Expired) || row.look_flags.contains(Flag::Negative))
}

/// Whether a record has waited, or may have waited, for so long that the group's past is needed.
pub fn is_in_doubt(row: &Reading, criteria: &GroupCriteria) -> bool {
    !row.is_plain()
        && backlog(row)
            .is_some_and(|it| it.is_undated || it.age.is_some_and(|age| age >= criteria.at_most_the_limit(IN_DOUBT)))
}

/// Gives the group's partitions as the facts need them, in the order of its rows.
pub fn partitions<'a>(observed: &'a Observations, group: &'a Group, rows: &[Reading]) -> Vec<Partition<'a>> {
    let has_markers = rows.iter().any(|row| row.gap().is_some_and(|gap| gap > 0));
    let oldest_read = rows.iter().filter_map(written_at).reduce(f64::min);
    let assumed_owners = if group.is_share() { share_teams(group) } else { owners_before_rebalance(observed, group) };
    let (mut partitions, mut rows) = (Vec::with_capacity(rows.len()), rows.iter());
    row_inputs::for_each(observed, group, |inputs| {
        let Some(row) = rows.next() else { return };
        let mut backlog = backlog(row);
        if let Some(backlog) = backlog.as_mut()
            && row.record().is_none()
        {
            backlog.first = inputs.commit.unwrap_or(0).max(backlog.first);
            let may_be_a_marker = has_markers || backlog.age.is_none();
            backlog.first_sure = backlog.first.saturating_add(if may_be_a_marker { MARKER } else { 0 });
            backlog.written_at = oldest_read;
        }
        partitions.push(Partition {
            topic: inputs.topic,
            number: inputs.partition,
            owner: if inputs.share.is_none() { inputs.owner } else { None }
                .or_else(|| assumed_owners.get(&(&**inputs.topic, inputs.partition)).copied()),
            has_commit: inputs.commit.is_some() && !row.look_flags.contains(Flag::Unknown),
            commits: &inputs.commits.moves,
            logged_at: inputs.commits.logged_at,
            ends: inputs.ends,
            backlog,
        });
    });
    partitions
}

/// During a rebalance a partition has no owner, though nobody has left it. It is judged as its previous owner's.
fn owners_before_rebalance<'a>(observed: &'a Observations, group: &Group) -> HashMap<(&'a str, i32), &'a Arc<Member>> {
    let changes = observed.activity.groups.get(&group.name).map_or(&[][..], |it| it.members.changes());
    let has_just_changed =
        changes.last().is_some_and(|last| last.is_rebalance && observed.seconds_since(last.at) < IN_DOUBT);
    let is_under_way = group
        .membership
        .as_ref()
        .is_ok_and(|it| it.state.is_rebalancing() || (has_just_changed && !it.members.is_empty()));
    // A job that starts its next run takes its partitions from nobody.
    let was_empty = observed.activity.groups.get(&group.name).is_some_and(|it| it.members.is_empty_at(observed.now()));
    let members = changes.iter().take_while(|_| is_under_way && !was_empty).flat_map(|change| &change.members);
    members
        .flat_map(|member| member.partitions.iter().map(move |(topic, number)| ((&**topic, *number), member)))
        .collect()
}

/// Members of a share group that have a partition in common share its work, so they are judged as one member.
fn share_teams(group: &Group) -> HashMap<(&str, i32), &Arc<Member>> {
    let mut teams = HashMap::<_, &Arc<Member>>::new();
    for member in group.membership.iter().flat_map(|membership| &membership.members) {
        let own = member.partitions.iter().map(|(topic, number)| (&**topic, *number));
        let joined: HashSet<_> = own.filter_map(|partition| teams.insert(partition, member)).map(Arc::as_ptr).collect();
        teams.values_mut().filter(|team| joined.contains(&Arc::as_ptr(team))).for_each(|team| *team = member);
    }
    teams
}

fn backlog(row: &Reading) -> Option<Backlog> {
    let count = row.backlog().filter(|count| *count > 0 && row.is_expected_to_be_read())?;
    let first = row.record().map(|record| record.offset).or(row.committed()).unwrap_or(0).max(row.log()?.start);
    // Where reading is denied, age bounds are kept from look to look. A newer search may have closer ones.
    let AgeBounds { at_least, at_most } = row.searched_age();
    let at_least = [row.age_at_least(), at_least].into_iter().flatten().reduce(f64::max);
    // A lower bound from a search is exclusive, so the age is a moment more.
    let age = row.age_seconds().or(at_least.map(|bound| bound + 0.001));
    let age_at_most = row.age_seconds().or([row.age_at_most(), at_most].into_iter().flatten().reduce(f64::min));
    let was_tried =
        row.record().is_some() || row.read_fault().is_some() || row.damage().is_some() || row.bracket().is_some();
    Some(Backlog {
        first,
        // A search by time takes a record without a timestamp for an old one.
        first_sure: if row.record().is_some() && age.is_none() { i64::MAX } else { first },
        is_young: row.is_younger_than(IN_DOUBT),
        count,
        age,
        written_at: written_at(row),
        record_bytes: row.record().map(|record| record.size),
        stored_bytes: row.record().map(Record::room),
        is_unassigned: row.is_unassigned(),
        is_undated: was_tried
            && age.is_none_or(|age| age_at_most.is_none() && age <= LONG_WAIT)
            && !row.is_younger_than(IN_DOUBT),
        age_at_most,
        is_stale: row.look_flags.contains(Flag::Stale),
        is_damaged: row.damage().is_some(),
        is_held_back: row.look_flags.contains(Flag::OpenTransaction),
    })
}

/// The oldest record's timestamp, if a producer set it. One that the broker set needs no checking.
fn written_at(row: &Reading) -> Option<Time> {
    let (at, kind) = row.record()?.timestamp?;
    (kind == TimestampType::CreateTime).then(|| time::of(at))
}

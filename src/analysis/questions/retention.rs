//! The reads that the time to loss and the headroom rest on, so that every command has the same ones.

use std::collections::{BTreeMap, BTreeSet};

use super::past::SETTLING_SECONDS;
use super::search_set::SearchSet;
use super::{ages, reads};
use crate::analysis::criteria::Criteria;
use crate::analysis::facts::MemberCommits;
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::RETENTION_HORIZON;
use crate::analysis::{backlogs, headroom, reading, retention, time};
use crate::budget::MOST_READS_FOR_RETENTION;
use crate::snapshot::{Group, Name, Position, Read, Round};

pub fn round(observed: &Observations, criteria: &Criteria) -> Round {
    let is_in_doubt = |group: &&Group| {
        let tried_at = observed.activity.groups.get(&group.name).and_then(|it| it.past.tried_at());
        tried_at.is_some_and(|at| observed.now() - at <= 2.0 * SETTLING_SECONDS) && ages::has_lag(observed, group)
    };
    let near = near_their_limits(observed);
    let mut groups = Vec::from_iter(observed.latest().groups.iter().filter(is_in_doubt));
    groups.sort_by_key(|group| !group.has_members());
    let mut wanted = BTreeSet::new();
    for group in groups {
        if wanted.len() >= MOST_READS_FOR_RETENTION {
            break;
        }
        let has_near = !near.is_empty() && group.topics().iter().any(|topic| near.contains(topic));
        let resting = resting_for_longer(observed, group);
        if has_near || !resting.is_empty() {
            let matters = |it: &Position| near.contains(&it.topic) || resting.contains(&(&it.topic, it.partition));
            wanted.extend(reads::all(observed, group).into_iter().filter(matters).take(MOST_READS_FOR_RETENTION));
        }
        wanted.extend(newest_records(observed, group).take_while(|_| has_near));
    }

    let mut searches = SearchSet::default();
    for group in observed.latest().groups.iter().filter(|group| criteria.diagnoses(&group.name)) {
        wanted.extend(newest_records(observed, group));
        let partitions =
            backlogs::partitions(observed, group, &reading::of_group(observed, group, &criteria.of(&group.name)));
        for member in MemberCommits::of_group(&partitions) {
            for (from, _) in headroom::fastest_span(&member).into_iter().filter(|(from, _)| *from > 1.0) {
                let open = member.partitions.iter().filter(|it| it.ends.closely(from).is_none());
                open.for_each(|it| searches.add(time::timestamp(from.ceil()), it.topic, [it.number]));
            }
        }
    }
    wanted.retain(|it| !observed.latest().other_topics.contains(&it.topic) && !observed.probes.reads.contains_key(it));
    Round { reads: wanted, searches: searches.into_searches(), ..Round::default() }
}

/// Gives the topics on which an unread record may be lost within a day. A record that was not fetched is taken to be
/// twice as old as the oldest that was.
fn near_their_limits(observed: &Observations) -> BTreeSet<&Name> {
    let mut oldest = BTreeMap::<&Name, f64>::new();
    for (position, read) in &observed.probes.reads {
        let written_at = match read {
            Read::Record(record) => record.timestamp.map(|(at, _)| at),
            Read::Denied(written) => written.from.or(written.before),
            _ => None,
        };
        let age = oldest.entry(&position.topic).or_default();
        *age = written_at.map_or(*age, |at| age.max(observed.seconds_since(at)));
    }
    let configs = observed.probes.configs.iter().filter_map(|(topic, config)| Some((topic, config.as_ref().ok()?)));
    let near = configs.filter(|(topic, config)| {
        let age = oldest.get(topic).copied().unwrap_or(0.0);
        config.size_limit().is_some() || config.time_limit().is_some_and(|limit| limit <= RETENTION_HORIZON + 2.0 * age)
    });
    near.map(|(topic, _)| topic).collect()
}

/// Gives the partitions whose commits have rested for all of the known past, while others of the group have moved. Their
/// records may be far older than the one that was read.
fn resting_for_longer<'a>(observed: &'a Observations, group: &Group) -> BTreeSet<(&'a Name, i32)> {
    let activity = observed.activity.groups.get(&group.name).filter(|it| it.last_move_at().is_some());
    let expires = |topic: &Name| observed.config(topic).is_some_and(|it| it.time_limit().is_some());
    let lists =
        activity.into_iter().flat_map(|it| &it.topics).filter(|(topic, _)| expires(topic)).flat_map(
            |(topic, commits)| (0..).zip(&commits.partitions).map(move |(number, list)| ((topic, number), list)),
        );
    let has_rested = |at: f64| observed.now() - at >= SETTLING_SECONDS;
    lists
        .filter(|(_, list)| list.moves.last().is_some_and(|it| !it.is_move() && has_rested(it.at)))
        .map(|(it, _)| it)
        .collect()
}

/// Under a limit of size, the newest record shows how much room the coming ones take.
fn newest_records<'a>(observed: &'a Observations, group: &'a Group) -> impl Iterator<Item = Position> {
    let has_size_limit = |topic: &Name| observed.config(topic).is_some_and(|it| it.size_limit().is_some());
    let commits = group.commits.iter().flat_map(|it| it.iter()).filter(move |(topic, ..)| has_size_limit(topic));
    commits.filter_map(|(topic, number, _)| {
        retention::newest_position(topic, number, observed.latest().topics.get(topic)?.log(number)?)
    })
}

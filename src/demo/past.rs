//! What the demo's groups did before it started, as the offsets topic and searches by time would tell it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::script::{GROUPS, Group, HUNG, TOPICS};
use crate::snapshot::*;

#[derive(Debug, Clone, Copy)]
pub struct ScriptedPast {
    pub(super) started_millis: i64,
}

impl ScriptedPast {
    pub fn search(&self, wanted: &Searches) -> Search {
        let mut search = Search::new();
        for (time, partitions) in wanted {
            for (name, partition) in partitions {
                let Some(topic) = TOPICS.iter().find(|topic| topic.name == &**name) else { continue };
                let offset = topic.first_from(time.as_millisecond() - self.started_millis);
                let written_at = self.time(topic.written_at(offset));
                search.insert(
                    (name.clone(), *partition, *time),
                    Ok((written_at < Timestamp::now()).then_some((offset, written_at))),
                );
            }
        }
        search
    }

    pub fn last_writes(&self, partitions: &BTreeSet<TopicPartition>, look: &Snapshot) -> LastWrites {
        let newest = |(name, number): &TopicPartition| {
            let topic = TOPICS.iter().find(|topic| topic.name == &**name)?;
            let offset = look.topics.get(name)?.log(*number)?.high_watermark - 1;
            Some((offset, self.time(topic.written_at(offset))))
        };
        partitions.iter().map(|partition| (partition.clone(), Ok(newest(partition)))).collect()
    }

    pub fn pasts(&self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let wanted = GROUPS.iter().filter_map(|group| Some((group, reaches.get_key_value(group.name)?)));
        wanted.map(|(group, (name, reach))| (name.clone(), Ok(self.of_group(group, look, reach)))).collect()
    }

    /// Each group has committed once a second since its topic got its first record.
    fn of_group(&self, group: &Group, look: &Snapshot, reach: &Reach) -> GroupPast {
        let topic = group.topic;
        let seconds = topic.written_at(0) / 1000..=(look.taken_at.as_millisecond() - self.started_millis) / 1000;
        let began_at = self.time(seconds.start() * 1000);
        let history = |partition| {
            let commit = |second: i64| {
                (
                    self.time(second * 1000),
                    Some((group.commit)(partition, topic.first_from(second * 1000), second as f64)),
                )
            };
            let mut changes: Vec<_> = [(began_at, None)].into_iter().chain(seconds.clone().map(commit)).collect();
            changes.dedup_by_key(|(_, offset)| *offset);
            // A member that hangs does not repeat its commit.
            let last_at = if group.host == HUNG {
                changes.last().map(|(at, _)| *at)
            } else {
                Some(self.time(seconds.end() * 1000))
            };
            ((topic.name.into(), partition), CommitHistory { changes: changes.into(), last_at })
        };
        let members = group.membership().members;
        GroupPast {
            whole_since: reach.wanted.min(began_at),
            read_since: reach.wanted.min(began_at),
            used_at: Some(self.time(seconds.end() * 1000)),
            commits: (0..topic.partitions).map(history).collect(),
            members: vec![MemberChange {
                at: began_at,
                is_rebalance: !members.is_empty(),
                members,
                ..MemberChange::default()
            }],
            ..GroupPast::default()
        }
    }

    fn time(&self, millis: i64) -> Timestamp {
        Timestamp::from_millisecond(self.started_millis + millis).unwrap_or_default()
    }
}

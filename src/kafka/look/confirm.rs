//! Second readings. Offsets are read moments apart, so on a busy partition one can seem to
//! have crossed another. What would raise a flag is read again in the order that rules that out.

use super::Look;
use super::logs::LogSlot;
use crate::kafka::ffi::{CommitReply, Request};
use crate::kafka::lane::Stage;
use crate::snapshot::{Log, Name, TopicPartition};

impl Look<'_> {
    pub(super) fn confirm(&mut self) {
        // Below the start: the consumer may have moved on, and the log been cut behind it.
        for (group, partitions) in self.commits_where(|commit, log| commit < log.start) {
            if let Some(&broker) = self.coordinators.get(&group) {
                self.flight.send(broker, Request::Commits(group, Some(partitions.into())));
            }
        }
        self.rechecked = Some(Vec::new());
        self.settle(Stage::Commits);
        let moved = self.rechecked.take().unwrap_or_default();

        // Beyond the end: a new leader's high watermark can trail the old one's for a moment.
        let beyond = self
            .commits_where(|commit, log| commit > log.high_watermark)
            .into_iter()
            .flat_map(|(_, partitions)| partitions);
        for (topic, partition) in beyond.chain(moved) {
            if let Some(log) = self.log_slot(&topic, partition) {
                (log.end, log.stable) = (None, None);
            }
        }
        self.measure_logs();

        // Below the end: only a reading that is taken after the end's shows an open transaction.
        let logs = self.topics.values_mut().flat_map(|slot| slot.logs.iter_mut().flatten());
        for log in logs.filter(|log| log.log().is_some_and(|log| log.stable < log.high_watermark)) {
            log.stable = None;
        }
        self.measure_logs();
    }

    fn commits_where(&self, test: impl Fn(i64, Log) -> bool) -> Vec<(Name, Vec<TopicPartition>)> {
        let mut found = Vec::new();
        for (group, commits) in self.groups.iter().filter_map(|(name, slot)| Some((name, slot.commits.as_ref()?))) {
            let mut partitions = Vec::new();
            for topic in commits.topics() {
                let logs = self.topics.get(topic).and_then(|slot| slot.logs.as_deref()).unwrap_or_default();
                for (partition, commit) in commits.of_topic(topic) {
                    let log = usize::try_from(*partition).ok().and_then(|index| logs.get(index)).and_then(LogSlot::log);
                    if let (Ok(commit), Some(log)) = (commit, log)
                        && test(*commit, log)
                    {
                        partitions.push((topic.clone(), *partition));
                    }
                }
            }
            if !partitions.is_empty() {
                found.push((group.clone(), partitions));
            }
        }
        found
    }

    pub(super) fn on_recheck(&mut self, group: &Name, reply: Vec<CommitReply>) {
        let commits = self.groups.get_mut(group).and_then(|slot| slot.commits.as_mut());
        let (Some(commits), Some(moved)) = (commits, &mut self.rechecked) else { return };
        for (topic, partition, commit) in reply {
            if let Ok(commit) = commit
                && commits.get(&topic, partition).is_some_and(|known| *known != Ok(commit))
            {
                commits.insert(&topic, partition, Ok(commit));
                moved.push((topic, partition));
            }
        }
    }
}

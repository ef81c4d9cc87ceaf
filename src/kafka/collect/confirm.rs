//! Second readings. Offsets are read moments apart, so on a busy partition one can seem to
//! have crossed another. What would raise a flag is read again in the order that rules that out.

use super::Dispatcher;
use super::coordinators::ByGroup;
use super::logs::Logs;
use crate::snapshot::{Commits, Name, TopicPartition};

/// `fetch` reads the commits of some groups again.
pub fn confirm(
    dispatcher: &mut Dispatcher,
    mut commits: ByGroup<Commits>,
    mut logs: Logs,
    fetch: impl FnOnce(&mut Dispatcher, &[Name]) -> ByGroup<Commits>,
) -> (ByGroup<Commits>, Logs) {
    // A commit below the start may belong to a consumer that has moved on, with the log cut behind it.
    let (below, beyond) = outside_the_log(&commits, &logs);
    let mut groups: Vec<_> = below.iter().map(|(group, _)| group.clone()).collect();
    groups.dedup();
    let later = fetch(dispatcher, &groups);
    let mut doubtful = Vec::new();
    for (group, (topic, number)) in below {
        if let (Some(Ok(known)), Some(Ok(later))) = (commits.get_mut(&group), later.get(&group))
            && let Some(commit @ Ok(_)) = later.get(&topic, number)
            && known.get(&topic, number) != Some(commit)
        {
            known.insert(&topic, number, commit.clone());
            doubtful.push((topic, number));
        }
    }

    // A commit can be beyond the end while a new leader's high watermark trails the old one's.
    doubtful.extend(beyond.into_iter().map(|(_, partition)| partition));
    for partition in &doubtful {
        logs.partition(partition).into_iter().for_each(|it| (it.high_watermark, it.stable) = (None, None));
    }
    logs = logs.measure(dispatcher);

    // Only a last stable offset that is read after the high watermark shows an open transaction.
    let held_back = logs.all_partitions().filter(|it| it.log().is_some_and(|log| log.stable < log.high_watermark));
    held_back.for_each(|partition| partition.stable = None);
    (commits, logs.measure(dispatcher))
}

type Rows = Vec<(Name, TopicPartition)>;

/// Gives the commits that lie below the log start, and those that lie beyond the high watermark.
fn outside_the_log(commits: &ByGroup<Commits>, logs: &Logs) -> (Rows, Rows) {
    let (mut below, mut beyond) = (Rows::new(), Rows::new());
    for (group, commits) in commits.iter().filter_map(|(group, commits)| Some((group, commits.as_ref().ok()?))) {
        for topic in commits.topics() {
            let partitions = logs.of_topic(topic);
            for (number, commit) in commits.of_topic(topic) {
                let log = usize::try_from(*number).ok().and_then(|index| partitions.get(index)?.log());
                let side = match (commit, log) {
                    // A share group's stored start offset trails by design, and belongs with its lag.
                    (Ok(commit), Some(log)) if *commit < log.start && commits.share_lags.is_none() => &mut below,
                    (Ok(commit), Some(log)) if *commit > log.high_watermark => &mut beyond,
                    _ => continue,
                };
                side.push((group.clone(), (topic.clone(), *number)));
            }
        }
    }
    (below, beyond)
}

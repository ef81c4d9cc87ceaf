//! Finds high watermarks that have stopped below their logs' ends.
//!
//! A leader acknowledges a record with `acks=1` at once. Consumers get it only when the in-sync replicas have it, and
//! while there are at least `min.insync.replicas` of those. Until then no lag shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::leaders::{Wanted, list_offsets};
use super::{Configs, Denials, Dispatcher, replicas};
use crate::kafka::api::OffsetSpec;
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, Snapshot, TopicPartition};

/// A high watermark is read again after each of these many milliseconds. A follower fetches at least twice a second.
const PAUSES: [u64; 5] = [0, 20, 100, 300, 800];

/// It stands in for a topic's setting that cannot be read.
const USUAL_MIN_INSYNC_REPLICAS: usize = 2;

struct Suspect {
    leader: i32,
    high_watermark: i64,
    log_end: i64,
}

/// Gives each such partition's log end. A follower that has just died still counts as in sync, so with `checks_all`
/// every partition that has a follower is looked at.
pub fn stopped(
    dispatcher: &mut Dispatcher,
    denials: &mut Denials,
    look: &Snapshot,
    checks_all: bool,
) -> BTreeMap<TopicPartition, Result<i64, Fault>> {
    let (mut places, mut partitions) = (Vec::new(), Vec::new());
    for (name, topic) in &look.topics {
        for (number, partition) in (0..).zip(topic.partitions.iter().flatten()) {
            let placement = &partition.placement;
            if let (Ok(log), Some(leader)) = (&partition.log, placement.leader)
                && placement.replicas.len() > 1
                && (checks_all || !placement.is_whole())
            {
                places.push((Some(leader), (name.clone(), number)));
                partitions.push((leader, log.high_watermark, placement));
            }
        }
    }
    let ends = replicas::log_ends(dispatcher, &places, Patience::brief());
    let (mut unread, mut suspects) = (Vec::new(), BTreeMap::new());
    for (((_, place), (leader, high_watermark, placement)), end) in places.into_iter().zip(partitions).zip(ends) {
        match end {
            Ok(log_end) if log_end > high_watermark => {
                suspects.insert(place, Suspect { leader, high_watermark, log_end });
            }
            Err(fault) if !placement.is_whole() => unread.push((place, placement, fault)),
            _ => {}
        }
    }
    let topics: BTreeSet<_> = unread.iter().map(|((topic, _), ..)| topic.clone()).collect();
    let configs = Configs::start(dispatcher, denials, &Vec::from_iter(topics)).finish(dispatcher, denials);
    let mut stopped = BTreeMap::new();
    for (place, placement, fault) in unread {
        let least = configs.get(&place.0).and_then(|config| config.as_ref().ok()?.min_insync_replicas);
        if placement.replicas.len().saturating_sub(placement.out_of_sync.len())
            < least.unwrap_or(USUAL_MIN_INSYNC_REPLICAS)
        {
            stopped.insert(place, Err(Fault::clone(&fault)));
        }
    }
    for millis in PAUSES {
        if suspects.is_empty() {
            break;
        }
        dispatcher.pause_until(dispatcher.deadline.now() + Duration::from_millis(millis));
        let mut wanted = Wanted::new();
        for (place, suspect) in &suspects {
            wanted.entry((OffsetSpec::HighWatermark, suspect.leader)).or_default().push(place.clone());
        }
        list_offsets(dispatcher, wanted, true, |(_, place, found)| {
            let Some(suspect) = suspects.remove(&place) else { return };
            match found {
                Ok(Some((offset, _))) if offset == suspect.high_watermark => drop(suspects.insert(place, suspect)),
                Ok(_) => {}
                Err(error) => drop(stopped.insert(place, Err(error.fault()))),
            }
        });
    }
    stopped.extend(suspects.into_iter().map(|(place, suspect)| (place, Ok(suspect.log_end))));
    stopped
}

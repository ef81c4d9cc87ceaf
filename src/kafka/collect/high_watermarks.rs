//! Finds high watermarks that have stopped below their logs' ends.
//!
//! A leader acknowledges a record with `acks=1` at once. Consumers get it only when the in-sync replicas have it, and
//! while there are at least `min.insync.replicas` of those. Until then no lag shows it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::leaders::{Wanted, list_offsets};
use super::{Dispatcher, replicas};
use crate::kafka::api::OffsetSpec;
use crate::kafka::budget::Patience;
use crate::snapshot::{Fault, Snapshot, TopicPartition};

/// A high watermark is read again after each of these many milliseconds. A follower fetches at least twice a second.
const PAUSES: [u64; 5] = [0, 20, 100, 300, 800];

struct Suspect {
    leader: i32,
    high_watermark: i64,
    log_end: i64,
}

/// Gives each such partition's log end. A follower that has just died still counts as in sync, so with `checks_all`
/// every partition that has a follower is looked at.
pub fn stopped(
    dispatcher: &mut Dispatcher,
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
    let (mut stopped, mut suspects) = (BTreeMap::new(), BTreeMap::new());
    for (((_, place), (leader, high_watermark, placement)), end) in places.into_iter().zip(partitions).zip(ends) {
        match end {
            Ok(log_end) if log_end > high_watermark => {
                suspects.insert(place, Suspect { leader, high_watermark, log_end });
            }
            // A leader that is alone in sync is below the usual minimum of two.
            Err(fault) if placement.out_of_sync.len() + 1 == placement.replicas.len() => {
                stopped.insert(place, Err(Fault::clone(&fault)));
            }
            _ => {}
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

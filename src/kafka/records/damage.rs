//! Finds where a batch ends that fails its CRC check. Nothing in such a batch can be believed,
//! so the broker is asked: it answers a fetch with the batch that holds the offset.

use std::ops::Range;

use crate::kafka::clients::Clients;
use crate::kafka::deadline::Deadline;
use crate::kafka::rdkafka::ffi::Fetcher;
use crate::snapshot::{Isolation, Read, TopicPartition};

/// The first offset after the damaged batch with which `offsets` start. They reach to the log end.
/// `None` if a fetch failed.
pub fn end_of_batch(
    clients: &mut Clients,
    deadline: &Deadline,
    place: &TopicPartition,
    offsets: Range<i64>,
) -> Option<i64> {
    // Within an open transaction, a `read_committed` fetch would get no answer.
    let connection = clients.reader(Isolation::Uncommitted).ok()?;
    connection.bootstrap(deadline).ok()?;
    let mut fetcher = Fetcher::new(&connection.client);
    first_outside(offsets.start, offsets.end, |offset| {
        fetcher.start(place, offset).ok()?;
        let mut answers = std::iter::from_fn(|| (!deadline.has_passed()).then(|| fetcher.next(deadline.slice())));
        let answer = answers.find_map(|answer| answer);
        fetcher.stop(place);
        Some(matches!(answer?.outcome.ok()?, Read::Damaged(damage) if damage.first == offsets.start))
    })
}

/// Takes longer and longer steps until one leaves the batch, and then halves the last.
fn first_outside(first: i64, end: i64, mut is_inside: impl FnMut(i64) -> Option<bool>) -> Option<i64> {
    let (mut inside, mut outside) = (first, Some(end).filter(|end| *end > first)?);
    while outside - inside > 1 {
        let step = (inside - first).saturating_mul(3).clamp(1, (outside - inside) / 2);
        let next = inside + step;
        *if is_inside(next)? { &mut inside } else { &mut outside } = next;
    }
    Some(outside)
}

#[cfg(test)]
mod tests {
    use super::first_outside;

    #[test]
    fn the_end_of_a_batch_of_any_length_is_found_within_the_log() {
        for (length, after) in (1..70).chain([100_000]).flat_map(|length| [(length, 0), (length, 1), (length, 1 << 40)])
        {
            let (end, mut fetches) = (10 + length + after, 0);
            let found = first_outside(10, end, |offset| {
                fetches += 1;
                (offset < end).then_some(offset < 10 + length)
            });
            assert!(found == Some(10 + length) && fetches <= 30, "{length}: {found:?} after {fetches} fetches");
        }
        assert_eq!(first_outside(10, 99, |offset| (offset < 12).then_some(true)), None);
    }
}

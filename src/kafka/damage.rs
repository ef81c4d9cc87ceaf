//! Finds where a batch ends that fails its CRC check. Nothing in such a batch can be believed,
//! so the broker is asked: it answers a fetch with the batch that holds the offset.

use super::deadline::Deadline;
use super::ffi::{Code, Fetcher};
use crate::snapshot::{Read, TopicPartition};

/// The first offset after the damaged batch that starts at `first`. `None` if a fetch failed.
pub fn end_of_batch(fetcher: &mut Fetcher, deadline: &Deadline, place: &TopicPartition, first: i64) -> Option<i64> {
    first_outside(first, |offset| {
        fetcher.start(place, offset).ok()?;
        let mut answers = std::iter::from_fn(|| (!deadline.has_passed()).then(|| fetcher.next(deadline.slice())));
        // librdkafka drops the records of a fetch that was stopped, but not all of its errors.
        let answer =
            answers.find_map(|answer| answer.filter(|it| it.outcome.is_ok() || it.offset == offset || it.offset < 0));
        fetcher.stop(place);
        match answer?.outcome {
            Ok(read) => Some(matches!(read, Read::Damaged(damage) if damage.first == first)),
            // The offset is beyond the log end.
            Err(error) => (error.code == Code::AUTO_OFFSET_RESET).then_some(false),
        }
    })
}

/// Takes longer and longer steps until one leaves the batch, and then halves the last.
fn first_outside(first: i64, mut is_inside: impl FnMut(i64) -> Option<bool>) -> Option<i64> {
    let (mut inside, mut outside) = (first, first.checked_add(1)?);
    while is_inside(outside)? {
        (inside, outside) = (outside, outside.checked_add((outside - first).checked_mul(3)?)?);
    }
    while outside - inside > 1 {
        let middle = inside + (outside - inside) / 2;
        *if is_inside(middle)? { &mut inside } else { &mut outside } = middle;
    }
    Some(outside)
}

#[cfg(test)]
mod tests {
    use super::first_outside;

    #[test]
    fn the_end_of_a_batch_of_any_length_is_found() {
        for length in (1..70).chain([100_000]) {
            assert_eq!(first_outside(10, |offset| Some(offset < 10 + length)), Some(10 + length));
        }
        assert_eq!(first_outside(10, |offset| (offset < 12).then_some(true)), None);
        assert_eq!(first_outside(10, |_| Some(true)), None);
    }
}

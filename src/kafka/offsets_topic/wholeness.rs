//! From when the offsets topic is whole.
//!
//! Compaction leaves gaps in the offsets, but so do transaction markers and aborted commits. What
//! tells them apart is that a compacted part holds each key once: from the first key that comes a
//! second time, nothing has been compacted.

use std::hash::BuildHasher;

use foldhash::HashSet;
use jiff::Timestamp;

/// A gap this long is never put down to transactions. The cleaner may have passed while we read.
const LONG_GAP: i64 = 1000;
const MOST_KEYS: usize = 200_000;

/// Records may be missing before this time.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Doubt {
    before: Timestamp,
    /// Whether the gap is surely from compaction, so that older records cannot clear the doubt.
    is_firm: bool,
}

/// What one run of offsets shows, read oldest first.
pub struct Run {
    expected: i64,
    keys: HashSet<u64>,
    has_repeated: bool,
    doubt: Option<Doubt>,
    first_at: Option<Timestamp>,
}

/// What the runs show together. They are added newest first.
#[derive(Default)]
pub struct Wholeness {
    doubt: Option<Doubt>,
    /// The time of the oldest record so far.
    pub first_at: Option<Timestamp>,
}

impl Run {
    pub fn from(offset: i64) -> Self {
        Self { expected: offset, keys: HashSet::default(), has_repeated: false, doubt: None, first_at: None }
    }

    pub fn note(&mut self, offset: i64, at: Timestamp, key: &[u8]) {
        self.note_gap(offset, at);
        self.expected = offset.saturating_add(1);
        self.first_at.get_or_insert(at);
        if !self.has_repeated {
            let hash = self.keys.hasher().hash_one(key);
            self.has_repeated =
                if self.keys.len() < MOST_KEYS { !self.keys.insert(hash) } else { self.keys.contains(&hash) };
        }
    }

    fn note_gap(&mut self, next: i64, next_at: Timestamp) {
        let is_long = next - self.expected >= LONG_GAP;
        if is_long {
            self.has_repeated = false;
            self.keys.clear();
        }
        if next > self.expected && !self.has_repeated {
            self.doubt = Some(Doubt { before: next_at, is_firm: is_long || self.doubt.is_some_and(|it| it.is_firm) });
        }
    }
}

impl Wholeness {
    /// `run` was read up to `end`, where the one that was added before it starts.
    pub fn add(&mut self, mut run: Run, end: i64) {
        // Compaction removes a record only for a later one, so a gap at the log's end is none of its work.
        if let Some(next_at) = self.first_at {
            run.note_gap(end, next_at);
        }
        let later = self.doubt.filter(|doubt| doubt.is_firm || !run.has_repeated);
        let is_firm = later.into_iter().chain(run.doubt).any(|doubt| doubt.is_firm);
        self.doubt = later.or(run.doubt).map(|doubt| Doubt { is_firm, ..doubt });
        self.first_at = run.first_at.or(self.first_at);
    }

    /// The time before which compaction may have removed records.
    pub fn compacted_before(&self) -> Option<Timestamp> {
        self.doubt.map(|doubt| doubt.before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a record's key, a dot a missing offset and a star a thousand. A bar starts another run.
    fn whole_from(log: &str) -> Option<i64> {
        let (mut offset, mut runs) = (0, Vec::new());
        for text in log.split('|') {
            let mut run = Run::from(offset);
            for key in text.bytes() {
                if key.is_ascii_alphabetic() {
                    run.note(offset, Timestamp::from_second(offset).unwrap(), &[key]);
                }
                offset += if key == b'*' { LONG_GAP } else { 1 };
            }
            runs.push((run, offset));
        }
        let mut wholeness = Wholeness::default();
        runs.into_iter().rev().for_each(|(run, end)| wholeness.add(run, end));
        wholeness.compacted_before().map(Timestamp::as_second)
    }

    #[test]
    fn a_gap_is_compaction_unless_a_key_has_come_twice_before_it() {
        let cases = [
            ("abab", None),
            ("ab.", None),
            ("abab.a..b.", None),
            ("..a.bcab", Some(4)),
            ("a.a.a.a.", Some(2)),
            ("aa|b.c", None),
            ("ab|c.d", Some(4)),
            ("ab.|cc", Some(3)),
            (".a.|...|bb.b", Some(6)),
            ("aa*b.cc", Some(1004)),
            ("aa|*bb", Some(1002)),
            ("aa|*b|.cc", Some(1004)),
        ];
        for (log, expected) in cases {
            assert_eq!(whole_from(log), expected, "{log}");
        }
    }
}

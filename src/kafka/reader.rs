//! Reads the first record at each of many positions.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::connection::Connection;
use super::deadline::Deadline;
use super::failure::Failure;
use super::ffi::{Code, Error, Fetched};
use crate::snapshot::{Fault, FaultKind, Isolation, Name, Position, Read};

/// A later position this close is likely in the batch at hand, and is not worth a new fetch.
const NEAR: i64 = 50;
/// Of the records of one look.
const MOST_BYTES: usize = 256 << 20;

/// The offsets still to read in each partition, rising.
type Wanted = BTreeMap<(Name, i32), VecDeque<i64>>;

pub fn read(connection: &mut Connection, deadline: &Deadline, mut positions: Vec<Position>) -> Vec<(Position, Read)> {
    positions.sort();
    positions.dedup();
    let mut reads = Vec::with_capacity(positions.len());
    for isolation in [Isolation::Committed, Isolation::Uncommitted] {
        let mut wanted = Wanted::new();
        for position in positions.iter().filter(|position| position.isolation == isolation) {
            wanted.entry((position.topic.clone(), position.partition)).or_default().push_back(position.offset);
        }
        let mut reader = Reader { deadline, isolation, wanted, bytes: 0, reads: &mut reads };
        if !reader.wanted.is_empty()
            && let Err(fault) = reader.run(connection)
        {
            reader.fail_all(&fault);
        }
    }
    reads
}

struct Reader<'a> {
    deadline: &'a Deadline,
    isolation: Isolation,
    wanted: Wanted,
    bytes: usize,
    reads: &'a mut Vec<(Position, Read)>,
}

impl Reader<'_> {
    fn run(&mut self, main: &mut Connection) -> Result<(), Fault> {
        let connection = match (self.isolation, &mut main.uncommitted) {
            (Isolation::Committed, _) => main,
            (Isolation::Uncommitted, Some(second)) => second,
            (Isolation::Uncommitted, second) => {
                let opened = Connection::open_with(&main.settings, Isolation::Uncommitted);
                second.insert(opened.map_err(|error| Fault::new(FaultKind::Connection, error.to_string()))?.into())
            }
        };
        let mut outcome = Ok(());
        // A partition is read at one offset at a time, so groups that share it take turns.
        while outcome.is_ok() && !self.wanted.is_empty() {
            outcome = self.round(connection);
            let _ = connection.client.assign(&[]);
        }
        outcome
    }

    fn round(&mut self, connection: &mut Connection) -> Result<(), Fault> {
        let first = |((topic, partition), offsets): (&(Name, i32), &VecDeque<i64>)| {
            Some((topic.clone(), *partition, *offsets.front()?))
        };
        let starts: Vec<_> = self.wanted.iter().filter_map(first).collect();
        connection.client.assign(&starts).map_err(fault)?;
        let mut reading: BTreeMap<_, _> =
            starts.into_iter().map(|(topic, partition, offset)| ((topic, partition), offset)).collect();
        while !reading.is_empty() {
            if self.deadline.has_passed() {
                let late = format!(
                    "records were not read within {}. Raise --timeout, or use --no-age.",
                    self.deadline.shown()
                );
                return Err(self.deadline.interruption().unwrap_or_else(|| Fault::new(FaultKind::Timeout, late)));
            }
            if self.bytes > MOST_BYTES {
                let message =
                    "reading stopped after 256 MB of records. Choose fewer groups or topics, or use --no-age.";
                return Err(Fault::new(FaultKind::Timeout, message));
            }
            let Some(Fetched { topic, partition, outcome }) =
                connection.client.fetch(self.deadline.slice().min(Duration::from_millis(10)))
            else {
                connection.poll(Duration::ZERO);
                continue;
            };
            let key = (topic, partition);
            if reading.contains_key(&key) && !self.accept(&key, outcome) {
                reading.remove(&key);
                connection.client.pause(&key.0, partition);
            }
        }
        Ok(())
    }

    /// Settles the positions that this answers. Returns whether to go on reading the partition.
    fn accept(&mut self, key: &(Name, i32), outcome: Result<Read, Error>) -> bool {
        let Some(offsets) = self.wanted.get_mut(key) else { return false };
        let (read, reached) = match outcome {
            Ok(Read::Record(record)) => {
                let offset = record.offset;
                self.bytes += record.size;
                (Read::Record(record), offset)
            }
            Ok(Read::NothingBefore(end)) => (Read::NothingBefore(end), end),
            Ok(failed) => (failed, i64::MAX),
            // Only this offset has gone from the log. Those after it may be there.
            Err(error) if error.code == Code::AUTO_OFFSET_RESET => {
                (Read::Failed(fault(error)), offsets.front().copied().unwrap_or(0))
            }
            Err(error) => (Read::Failed(fault(error)), i64::MAX),
        };
        // An end settles the first position whatever its offset, so that every round gains.
        let mut first = !matches!(read, Read::Record(_));
        while let Some(offset) = offsets.pop_front_if(|offset| *offset <= reached || first) {
            let position = Position { topic: key.0.clone(), partition: key.1, offset, isolation: self.isolation };
            self.reads.push((position, read.clone()));
            first = false;
        }
        match offsets.front() {
            Some(next) => matches!(read, Read::Record(_)) && next - reached <= NEAR,
            None => {
                self.wanted.remove(key);
                false
            }
        }
    }

    fn fail_all(&mut self, fault: &Fault) {
        for ((topic, partition), offsets) in std::mem::take(&mut self.wanted) {
            let position = |offset| Position { topic: topic.clone(), partition, offset, isolation: self.isolation };
            self.reads.extend(offsets.into_iter().map(|offset| (position(offset), Read::Failed(fault.clone()))));
        }
    }
}

fn fault(error: Error) -> Fault {
    match error.code {
        Code::TOPIC_DENIED => Fault::new(FaultKind::Authorization, "reading records is denied."),
        Code::AUTO_OFFSET_RESET => {
            Fault::new(FaultKind::Broker, "the record left the log while it was being read. Look again.")
        }
        _ => Failure::from(error).fault,
    }
}

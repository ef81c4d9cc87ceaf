//! One record with all its bytes.

use crate::kafka::deadline::Deadline;
use crate::kafka::rdkafka::ffi::{Client, Fetcher};
use crate::snapshot::{Fault, FaultKind, TopicPartition, WholeRecord};

pub fn read(reader: &Client, deadline: &Deadline, place: &TopicPartition, offset: i64) -> Result<WholeRecord, Fault> {
    let mut fetcher = Fetcher::new(reader);
    fetcher.start(place, offset).map_err(|error| error.fault())?;
    while !deadline.has_passed() {
        match fetcher.next_whole(deadline.slice()) {
            Some(Ok(record)) if record.offset == offset => return Ok(record),
            Some(Ok(_)) => {
                return Err(Fault::new(FaultKind::Broker, "the record has left the log, and was not saved."));
            }
            Some(Err(error)) => return Err(error.fault()),
            None => {}
        }
    }
    Err(Fault::new(FaultKind::Timeout, "the record could not be read in time, and was not saved. Raise --timeout."))
}

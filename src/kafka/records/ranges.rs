//! Reads every record in a range of each partition of a topic.

use std::ops::Range;

use crate::kafka::Collector;
use crate::kafka::api::{Error, ErrorCode};
use crate::kafka::rdkafka::Role;
use crate::kafka::rdkafka::ffi::{Fetcher, RawRecord};
use crate::snapshot::{Fault, FaultKind, Name};

impl Collector {
    /// `ranges` is indexed by partition, and `visit` gets that index. It shares the latest look's deadline.
    pub fn read_ranges(
        &mut self,
        topic: &Name,
        ranges: &[Range<i64>],
        mut visit: impl FnMut(usize, &RawRecord),
    ) -> Result<(), Fault> {
        let connection = self.clients.as_mut().ok_or_else(|| Error::LeftOut.fault())?.fetcher(Role::CommitLog)?;
        connection.bootstrap(&self.deadline)?;
        let mut fetcher = Fetcher::new(&connection.client);
        for (partition, range) in (0..).zip(ranges).filter(|(_, range)| !range.is_empty()) {
            fetcher.start(&(topic.clone(), partition), range.start).map_err(ErrorCode::fault)?;
        }
        while fetcher.count() > 0 {
            let wait = self.deadline.slice();
            if wait.is_zero() {
                let late = Fault::new(FaultKind::Timeout, "its records did not come in time. Raise --timeout.");
                return Err(self.deadline.interruption().unwrap_or(late));
            }
            let ended = fetcher.next_raw(wait, |partition, offset, fetched| {
                let index = usize::try_from(partition).ok()?;
                let end = ranges.get(index)?.end;
                match fetched {
                    Ok(record) if record.offset < end => {
                        visit(index, &record);
                        (record.offset + 1 == end).then_some(Ok(partition))
                    }
                    // A new leader's log can seem to end early for a moment.
                    Err(ErrorCode::PARTITION_EOF) if offset < end => None,
                    Ok(_) | Err(ErrorCode::PARTITION_EOF) => Some(Ok(partition)),
                    Err(error) => Some(Err(error.fault())),
                }
            });
            if let Some(partition) = ended.flatten().transpose()? {
                fetcher.stop(&(topic.clone(), partition));
            }
        }
        Ok(())
    }
}

//! The fields of a partition. They are most of a large document, so they are written straight from its row.

use serde::ser::{Error, SerializeSeq, SerializeStruct};
use serde::{Serialize, Serializer};

use super::document::{AgeBounds, FlagNames, Owner};
use super::past::Depth;
use super::text::Finished;
use crate::analysis::{Row, Trend};
use crate::render::View;
use crate::snapshot::TimestampType;
use crate::words::round;

pub struct Partitions<'a> {
    pub rows: &'a [Row],
    pub view: View,
    pub past: Option<Depth<'a>>,
    pub is_compact: bool,
}

impl Serialize for Partitions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let partitions = self.rows.iter().filter(|row| self.view.shows_row(row)).map(|row| Partition(row, self.past));
        if !self.is_compact {
            return serializer.collect_seq(partitions);
        }
        let (mut list, mut text) = (serializer.serialize_seq(None)?, Finished::default());
        for partition in partitions {
            partition.write(text.object()).map_err(Error::custom)?;
            list.serialize_element(&text)?;
        }
        list.end()
    }
}

struct Partition<'a>(&'a Row, Option<Depth<'a>>);

impl Serialize for Partition<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // JSON needs to know only that there are fields.
        self.write(serializer.serialize_struct("Partition", 1)?)
    }
}

impl Partition<'_> {
    fn write<S: SerializeStruct>(&self, mut out: S) -> Result<S::Ok, S::Error> {
        let Self(row, past) = self;
        out.serialize_field("topic", &*row.topic)?;
        out.serialize_field("partition", &row.partition)?;
        out.serialize_field("committed_offset", &row.committed())?;
        out.serialize_field("log_start_offset", &row.log().map(|log| log.start))?;
        out.serialize_field("log_end_offset", &row.log().map(|log| log.high_watermark))?;
        out.serialize_field("lag", &row.lag())?;
        if_any(&mut out, "lag_at_most", row.lag_at_most())?;
        out.serialize_field("backlog", &row.backlog())?;
        out.serialize_field("age_seconds", &row.age_seconds().map(round))?;
        if_any(&mut out, "age_bounds", row.age_bounds().map(AgeBounds::new))?;
        out.serialize_field("timestamp_type", &row.timestamp_type().map(TimestampType::name))?;
        out.serialize_field("produce_rate", &row.produce_rate().map(round))?;
        out.serialize_field("consume_rate", &row.consume_rate().map(round))?;
        out.serialize_field("trend", &row.trend().map(Trend::name))?;
        out.serialize_field("drain_seconds", &row.drain_seconds().map(round))?;
        if_any(&mut out, "frozen_seconds", row.frozen_seconds().map(round))?;
        out.serialize_field("owner", &row.owner.as_deref().map(Owner::new))?;
        if_any(&mut out, "owner_count", row.is_share().then(|| row.owner_count()))?;
        out.serialize_field("status", row.status.name())?;
        out.serialize_field("flags", &FlagNames(row.flags))?;
        out.serialize_field("error", &row.fault().map(|fault| &*fault.message))?;
        if let Some(past) = past.map(|past| past.of_row(row)) {
            out.serialize_field("last_commit_at", &past.last_commit_at)?;
            if_any(&mut out, "points", past.points)?;
        }
        out.end()
    }
}

fn if_any<S: SerializeStruct>(out: &mut S, key: &'static str, value: Option<impl Serialize>) -> Result<(), S::Error> {
    value.map_or(Ok(()), |value| out.serialize_field(key, &value))
}

//! Producers and their transactions.

use jiff::Timestamp;

use super::{Names, assigned, error};
use crate::kafka::api::wire::Reader;
use crate::kafka::api::{ActiveProducer, DescribedTransaction, ErrorCode};
use crate::snapshot::Name;

/// Producers without an open transaction are left out.
pub fn producers(body: &mut Reader) -> Option<Result<Vec<ActiveProducer>, ErrorCode>> {
    let _words = body.nullable_string()?;
    let mut producers = body.structs(|it| {
        let (producer_id, _epoch, _last_sequence) = (it.i64()?, it.i32()?, it.i32()?);
        let (_last_timestamp, _coordinator_epoch, first_offset) = (it.i64()?, it.i32()?, it.i64()?);
        Some(ActiveProducer { producer_id, first_offset })
    })?;
    producers.retain(|producer| producer.first_offset >= 0);
    Some(Ok(producers))
}

pub fn list(body: &mut Reader) -> Option<Result<Vec<(i64, Name)>, ErrorCode>> {
    let (error, _unknown_states) = (error(body)?, body.list(|it| it.string().map(drop))?);
    let transactions = body.structs(|it| {
        let (transactional_id, producer_id, _state) = (it.text()?, it.i64()?, it.string()?);
        Some((producer_id, transactional_id.into()))
    })?;
    Some(error.map(|()| transactions))
}

pub fn described<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Result<DescribedTransaction, ErrorCode>> {
    let (error, _id, state, timeout_ms, start) = (error(body)?, body.string()?, body.text()?, body.i32()?, body.i64()?);
    let (_producer_id, _epoch, topics) = (body.i64()?, body.i16()?, body.structs(|topic| assigned(topic, names))?);
    let started_at = if start >= 0 { Timestamp::from_millisecond(start).ok() } else { None };
    let partitions = topics.concat();
    Some(error.map(|()| DescribedTransaction { is_ongoing: state == "Ongoing", timeout_ms, started_at, partitions }))
}

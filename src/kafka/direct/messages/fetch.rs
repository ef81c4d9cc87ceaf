//! Fetch, for the first record at each of many offsets.
//!
//! It gives only what is plain. An error, an aborted transaction, a damaged or cut batch, or the end of the log
//! leaves the offset without an answer, and librdkafka's reader then tells what is there.

use std::collections::HashMap;

use super::batch::Batch;
use super::{Names, error};
use crate::kafka::api::wire::{Reader, Writer};
use crate::kafka::api::{FETCH_MAX_BYTES, FETCH_WAIT_MS, Fetch, PARTITION_FETCH_BYTES};
use crate::snapshot::{Isolation, Position, Record};

/// This stands for no replica, no epoch and no offset.
const NONE: i32 = -1;

pub fn encode(request: &Fetch, body: &mut Writer) {
    const MIN_BYTES: i32 = 0;
    const NO_SESSION: i32 = 0;
    body.i32(NONE).i32(FETCH_WAIT_MS).i32(MIN_BYTES).i32(FETCH_MAX_BYTES);
    body.raw(&[u8::from(request.isolation == Isolation::Committed)]).i32(NO_SESSION).i32(NONE);
    let topics = || request.partitions.chunk_by(|a, b| a.0.0 == b.0.0);
    body.count(Some(topics().count()));
    for topic in topics() {
        body.string(&topic[0].0.0).count(Some(topic.len()));
        for ((_, partition), offsets) in topic {
            let first = offsets.first().copied().unwrap_or_default();
            body.i32(*partition).i32(NONE).i64(first).i64(NONE.into()).i32(PARTITION_FETCH_BYTES);
        }
    }
    // Without a session there are no topics to forget.
    body.count(Some(0));
}

pub fn decode<'a>(request: &Fetch, body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Vec<(Position, Record)>> {
    let mut wanted: HashMap<_, _> = request.partitions.iter().map(|(place, offsets)| (place, &offsets[..])).collect();
    let (_error, _session, mut found) = (body.i16()?, body.i32()?, Vec::new());
    body.structs(|body| {
        let topic = names.read(body)?;
        body.structs(|it| {
            let (partition, error) = (it.i32()?, error(it)?);
            let (_high_watermark, _last_stable, _log_start) = (it.i64()?, it.i64()?, it.i64()?);
            let (aborted, batches) = (it.list(|it| it.array::<16>())?, it.bytes()?);
            if let Some(offsets) = wanted.remove(&(topic.clone(), partition))
                && error.is_ok()
                && aborted.is_empty()
            {
                let position =
                    |offset| Position { topic: topic.clone(), partition, offset, isolation: request.isolation };
                found.extend(offsets.iter().copied().map(position).zip(first_records(batches, offsets)));
            }
            Some(())
        })
    })?;
    Some(found)
}

/// Gives the first record at or after each of the rising offsets, as far as the batches are whole and sound.
fn first_records(bytes: &[u8], offsets: &[i64]) -> Vec<Record> {
    let (mut rest, mut found) = (Reader::new(bytes), Vec::new());
    while found.len() < offsets.len()
        && let Some(batch) = Batch::read(&mut rest)
        && let Some(records) = batch.first_records(&offsets[found.len()..])
    {
        found.extend(records);
    }
    found
}

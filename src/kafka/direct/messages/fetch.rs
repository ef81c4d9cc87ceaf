//! Fetch.

use std::collections::HashMap;

use super::{Names, error};
use crate::kafka::api::wire::{Reader, Writer};
use crate::kafka::api::{
    AbortedTransaction, Batches, ByPartition, FETCH_MAX_BYTES, FETCH_WAIT_MS, FetchFirstRecords, FetchedPartition,
    FoundRecords, PARTITION_FETCH_BYTES, WantedRecords,
};
use crate::snapshot::{Isolation, Read};

/// Kafka's number for no replica, no epoch and no offset.
const NONE: i32 = -1;

pub fn encode(isolation: Isolation, partitions: &[FetchedPartition], body: &mut Writer) {
    const MIN_BYTES: i32 = 0;
    const NO_SESSION: i32 = 0;
    body.i32(NONE).i32(FETCH_WAIT_MS).i32(MIN_BYTES).i32(FETCH_MAX_BYTES);
    body.raw(&[u8::from(isolation == Isolation::Committed)]).i32(NO_SESSION).i32(NONE);
    let topics = || partitions.chunk_by(|a, b| a.place.0 == b.place.0);
    body.count(Some(topics().count()));
    for topic in topics() {
        body.string(&topic[0].place.0).count(Some(topic.len()));
        for FetchedPartition { place: (_, partition), from, max_bytes } in topic {
            body.i32(*partition).i32(NONE).i64(*from).i64(NONE.into()).i32(*max_bytes);
        }
    }
    // Without a session there are no topics to forget.
    body.count(Some(0));
}

pub fn encode_for_first_records(request: &FetchFirstRecords, body: &mut Writer) {
    let partition = |it: &WantedRecords| FetchedPartition {
        place: it.place.clone(),
        from: it.from,
        max_bytes: PARTITION_FETCH_BYTES,
    };
    encode(request.isolation, &Vec::from_iter(request.partitions.iter().map(partition)), body);
}

pub fn batches<'a>(isolation: Isolation, body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<ByPartition<Batches>> {
    let (of_all, _session) = (error(body)?, body.i32()?);
    let topics = body.structs(|body| {
        let topic = names.read(body)?;
        body.structs(|it| {
            let (partition, error) = (it.i32()?, error(it)?);
            let (high_watermark, last_stable, _log_start) = (it.i64()?, it.i64()?, it.i64()?);
            let mut aborted =
                it.list(|it| Some(AbortedTransaction { producer_id: it.i64()?, first_offset: it.i64()? }))?;
            aborted.sort();
            let readable_end = if isolation == Isolation::Committed { last_stable } else { high_watermark };
            let batches = Batches { bytes: it.bytes()?.to_vec(), aborted, readable_end };
            Some(((topic.clone(), partition), of_all.and(error).map(|()| batches)))
        })
    })?;
    Some(topics.into_iter().flatten().collect())
}

pub fn first_records(request: &FetchFirstRecords, fetched: ByPartition<Batches>) -> ByPartition<FoundRecords> {
    let mut wanted: HashMap<_, _> = request.partitions.iter().map(|it| (&it.place, it)).collect();
    let found = fetched.into_iter().filter_map(|(place, batches)| {
        let wanted = wanted.remove(&place)?;
        Some((place, batches.map(|batches| find(wanted, &batches))))
    });
    found.collect()
}

fn find(WantedRecords { from, offsets, .. }: &WantedRecords, batches: &Batches) -> FoundRecords {
    let (mut reads, mut is_garbled) = (Vec::new(), false);
    let visited = batches.visit(*from, |found| {
        let record = found.to_record();
        is_garbled = record.is_none();
        reads.resize(offsets.partition_point(|wanted| *wanted <= found.raw.offset), Read::Record(record?));
        offsets.get(reads.len()).copied()
    });
    if visited.met_a_flaw || is_garbled {
        return FoundRecords { reads, next: None };
    }
    // Markers and aborted records were all that lay between an offset and the end. An empty response proves nothing.
    if visited.next > *from && visited.next >= batches.readable_end && batches.readable_end > *from {
        let below_the_end = offsets.partition_point(|wanted| *wanted < batches.readable_end);
        reads.resize(below_the_end.max(reads.len()), Read::NothingBefore(batches.readable_end));
    }
    FoundRecords { reads, next: Some(visited.next) }
}

//! The batches of records that a fetch returns, in the format that Kafka has written since 0.11.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;

use jiff::Timestamp;

use super::wire::Reader;
use crate::snapshot::{Record, TimestampType};

const MAGIC: u8 = 2;
const HEADER_BYTES: u32 = 61;

// The bits of a batch's `attributes` field.
const COMPRESSION: i16 = 0x07;
const LOG_APPEND_TIME: i16 = 0x08;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;

/// No more than this is unpacked of one batch, so that a small one cannot fill the memory.
const MOST_UNPACKED_BYTES: usize = 4 << 20;

/// A record whose bytes are still those of the response.
pub struct RawRecord<'a> {
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
}

impl RawRecord<'_> {
    /// About how many bytes the record takes in a batch.
    pub fn size(&self) -> usize {
        const OVERHEAD: usize = 10;
        self.key.map_or(0, <[u8]>::len) + self.value.map_or(0, <[u8]>::len) + OVERHEAD
    }
}

pub struct BatchRecord<'a> {
    pub raw: RawRecord<'a>,
    timestamp_type: TimestampType,
    headers: Reader<'a>,
    stored_size: u32,
}

impl BatchRecord<'_> {
    /// `None` if the headers are garbled.
    pub fn to_record(&self) -> Option<Record> {
        let (RawRecord { offset, timestamp, key, value }, mut fields) = (&self.raw, self.headers);
        let headers = (0..fields.signed_varint()?).map(|_| Some((fields.record_bytes()??, fields.record_bytes()?)));
        let timestamp = timestamp.map(|at| (at, self.timestamp_type));
        let record = Record::new(*offset, timestamp, *key, *value, headers.collect::<Option<Vec<_>>>()?);
        Some(Record { stored_size: Some(self.stored_size), ..record })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct AbortedTransaction {
    pub first_offset: i64,
    pub producer_id: i64,
}

/// What a fetch returned for one partition.
#[derive(Debug, Default)]
pub struct Batches {
    /// The last batch may be cut off.
    pub bytes: Vec<u8>,
    /// Sorted. A broker names them only to a `read_committed` fetch.
    pub aborted: Vec<AbortedTransaction>,
    /// How far a fetch at this isolation level can read.
    pub readable_end: i64,
}

/// How far a visit of the batches got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Visited {
    /// No record before this offset is still wanted.
    pub next: i64,
    /// Whether the visit ended at a batch that is damaged, too large to unpack, or of an older format.
    pub met_a_flaw: bool,
}

impl Batches {
    /// Hands on the first record at or after `from`, passing over markers and aborted records. `take` then names the
    /// next offset that it wants, or ends the visit.
    pub fn visit(&self, from: i64, mut take: impl FnMut(&BatchRecord) -> Option<i64>) -> Visited {
        let (mut rest, mut next) = (Reader::new(&self.bytes), from);
        let (mut aborted, mut aborting_producers) = (self.aborted.iter().peekable(), BTreeSet::new());
        while let (Some(base_offset), Some(bytes)) = (rest.i64(), rest.bytes()) {
            let Some(batch) = Batch::read(base_offset, bytes) else { return Visited { next, met_a_flaw: true } };
            while let Some(transaction) = aborted.next_if(|it| it.first_offset <= batch.last_offset) {
                aborting_producers.insert(transaction.producer_id);
            }
            let is_aborted = batch.attributes & TRANSACTIONAL != 0 && aborting_producers.contains(&batch.producer_id);
            if batch.attributes & CONTROL != 0 {
                aborting_producers.remove(&batch.producer_id);
            } else if !is_aborted && batch.last_offset >= next {
                let goes_on = batch.visit(&mut next, &mut take);
                if goes_on != Some(true) {
                    return Visited { next, met_a_flaw: goes_on.is_none() };
                }
            }
            next = next.max(batch.last_offset.saturating_add(1));
        }
        Visited { next, met_a_flaw: false }
    }
}

struct Batch<'a> {
    base_offset: i64,
    last_offset: i64,
    attributes: i16,
    base_timestamp: i64,
    max_timestamp: i64,
    producer_id: i64,
    count: i32,
    packed: &'a [u8],
}

impl<'a> Batch<'a> {
    /// `None` for a batch that is of an older format, or fails its CRC check.
    fn read(base_offset: i64, bytes: &'a [u8]) -> Option<Self> {
        let mut batch = Reader::new(bytes);
        let (_leader_epoch, [magic], crc) = (batch.i32()?, batch.array()?, u32::from_be_bytes(batch.array()?));
        if magic != MAGIC || crc != crc32c::crc32c(batch.rest()) {
            return None;
        }
        let (attributes, last_offset) = (batch.i16()?, base_offset.checked_add(batch.i32()?.into())?);
        let (base_timestamp, max_timestamp) = (batch.i64()?, batch.i64()?);
        let (producer_id, _producer_epoch, _base_sequence) = (batch.i64()?, batch.i16()?, batch.i32()?);
        let (count, packed) = (batch.i32()?, batch.rest());
        Some(Self { base_offset, last_offset, attributes, base_timestamp, max_timestamp, producer_id, count, packed })
    }

    /// Returns whether `take` wants more, or `None` where a record cannot be decoded.
    fn visit(&self, next: &mut i64, take: &mut impl FnMut(&BatchRecord) -> Option<i64>) -> Option<bool> {
        let unpacked = self.unpack()?;
        let mut records = Reader::new(&unpacked);
        for _ in 0..self.count {
            let mut fields = Reader::new(records.record_bytes()??);
            let ([_attributes], timestamp_delta) = (fields.array()?, fields.signed_varint()?);
            let offset = self.base_offset.checked_add(fields.signed_varint()?)?;
            if offset < *next {
                continue;
            }
            *next = offset;
            let Some(wanted) = take(&self.record(offset, timestamp_delta, fields)?) else { return Some(false) };
            *next = wanted;
            if wanted > self.last_offset {
                break;
            }
        }
        Some(true)
    }

    /// `fields` starts at the record's key.
    fn record<'r>(&self, offset: i64, timestamp_delta: i64, mut fields: Reader<'r>) -> Option<BatchRecord<'r>> {
        let (timestamp_type, millis) = if self.attributes & LOG_APPEND_TIME == 0 {
            (TimestampType::CreateTime, self.base_timestamp.checked_add(timestamp_delta)?)
        } else {
            (TimestampType::LogAppendTime, self.max_timestamp)
        };
        let timestamp = timestamp_type.at(millis).map(|(at, _)| at);
        let (key, value) = (fields.record_bytes()?, fields.record_bytes()?);
        let stored_size = (HEADER_BYTES + self.packed.len() as u32).div_ceil(self.count.max(1) as u32);
        Some(BatchRecord {
            raw: RawRecord { offset, timestamp, key, value },
            timestamp_type,
            headers: fields,
            stored_size,
        })
    }

    fn unpack(&self) -> Option<Cow<'a, [u8]>> {
        let stream: Box<dyn Read> = match self.attributes & COMPRESSION {
            0 => return Some(self.packed.into()),
            1 => Box::new(flate2::bufread::GzDecoder::new(self.packed)),
            2 => return unpack_snappy(self.packed).map(Cow::from),
            3 => Box::new(lz4_flex::frame::FrameDecoder::new(self.packed)),
            4 => Box::new(zstd::Decoder::with_buffer(self.packed).ok()?),
            _ => return None,
        };
        let mut unpacked = Vec::new();
        stream.take(MOST_UNPACKED_BYTES as u64).read_to_end(&mut unpacked).ok()?;
        Some(unpacked.into())
    }
}

/// librdkafka writes one block. Java's producer writes a header with two versions, and then blocks with their lengths.
fn unpack_snappy(packed: &[u8]) -> Option<Vec<u8>> {
    let mut blocks = Vec::new();
    match packed.strip_prefix(b"\x82SNAPPY\0") {
        None => blocks.push(packed),
        Some(framed) => {
            let mut framed = Reader::new(framed.get(8..)?);
            while framed.left() > 0 {
                blocks.push(framed.bytes()?);
            }
        }
    }
    let mut unpacked = Vec::new();
    for block in blocks {
        if snap::raw::decompress_len(block).ok()? > MOST_UNPACKED_BYTES - unpacked.len() {
            return None;
        }
        unpacked.extend(snap::raw::Decoder::new().decompress_vec(block).ok()?);
    }
    Some(unpacked)
}

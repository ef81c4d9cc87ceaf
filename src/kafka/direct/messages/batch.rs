//! A batch of records, in the format that Kafka has written since 0.11.

use std::borrow::Cow;
use std::io::Read;

use crate::kafka::api::wire::Reader;
use crate::snapshot::{Record, TimestampType};

const MAGIC: u8 = 2;

// These are bits of a batch's attributes.
const COMPRESSION: i16 = 0x07;
const LOG_APPEND_TIME: i16 = 0x08;
const CONTROL: i16 = 0x20;

/// No more than this is unpacked of one batch, so that a small one cannot fill the memory.
const MOST_UNPACKED_BYTES: usize = 4 << 20;

pub struct Batch<'a> {
    base_offset: i64,
    last_offset: i64,
    attributes: i16,
    base_timestamp: i64,
    max_timestamp: i64,
    count: i32,
    packed: &'a [u8],
}

impl<'a> Batch<'a> {
    /// It gives `None` for a batch that is cut off, of an older format, or fails its CRC check.
    pub fn read(bytes: &mut Reader<'a>) -> Option<Self> {
        let (base_offset, mut batch) = (bytes.i64()?, Reader::new(bytes.bytes()?));
        let (_leader_epoch, [magic], crc) = (batch.i32()?, batch.array()?, u32::from_be_bytes(batch.array()?));
        if magic != MAGIC || crc != crc32c::crc32c(batch.rest()) {
            return None;
        }
        let (attributes, last_offset) = (batch.i16()?, base_offset.checked_add(batch.i32()?.into())?);
        let (base_timestamp, max_timestamp) = (batch.i64()?, batch.i64()?);
        let (_producer_id, _producer_epoch, _base_sequence) = (batch.i64()?, batch.i16()?, batch.i32()?);
        let count = batch.i32()?;
        Some(Self { base_offset, last_offset, attributes, base_timestamp, max_timestamp, count, packed: batch.rest() })
    }

    /// Gives the first record at or after each of the rising offsets, for as many of them as the batch has one.
    pub fn first_records(&self, offsets: &[i64]) -> Option<Vec<Record>> {
        let offsets = &offsets[..offsets.partition_point(|offset| *offset <= self.last_offset)];
        if offsets.is_empty() || self.attributes & CONTROL != 0 {
            return Some(Vec::new());
        }
        let unpacked = self.unpack()?;
        let (mut records, mut found) = (Reader::new(&unpacked), Vec::new());
        for _ in 0..self.count {
            let mut fields = Reader::new(records.record_bytes()??);
            let ([_attributes], timestamp_delta) = (fields.array()?, fields.signed_varint()?);
            let offset = self.base_offset.checked_add(fields.signed_varint()?)?;
            let reached = offsets.partition_point(|wanted| *wanted <= offset);
            if reached > found.len() {
                found.resize(reached, self.record(offset, timestamp_delta, fields)?);
            }
            if found.len() == offsets.len() {
                break;
            }
        }
        Some(found)
    }

    /// `fields` starts at the record's key.
    fn record(&self, offset: i64, timestamp_delta: i64, mut fields: Reader) -> Option<Record> {
        let timestamp = if self.attributes & LOG_APPEND_TIME == 0 {
            TimestampType::CreateTime.at(self.base_timestamp.checked_add(timestamp_delta)?)
        } else {
            TimestampType::LogAppendTime.at(self.max_timestamp)
        };
        let (key, value) = (fields.record_bytes()?, fields.record_bytes()?);
        let headers = (0..fields.signed_varint()?).map(|_| Some((fields.record_bytes()??, fields.record_bytes()?)));
        Some(Record::new(offset, timestamp, key, value, headers.collect::<Option<Vec<_>>>()?))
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

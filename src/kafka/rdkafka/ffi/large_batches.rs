//! Bounds what librdkafka unpacks from a gzip or lz4 batch, as it does itself for zstd. `build.rs` has librdkafka call
//! these functions in the place of its own.
//!
//! A batch of 272 KB can unpack to 250 MB.

use std::ffi::{c_int, c_void};
use std::io::{self, Read};
use std::{ptr, slice};

/// librdkafka's default for `receive.message.max.bytes`, which is its bound for zstd.
const MOST_UNPACKED_BYTES: u64 = 100_000_000;
/// No format of the two packs tighter than gzip's best, so a small batch needs no trial.
const BEST_RATIO: u64 = 1032;
const BAD_COMPRESSION: c_int = -198;

unsafe extern "C" {
    fn rd_gz_decompress(packed: *const u8, length: c_int, unpacked_length: *mut u64) -> *mut c_void;

    fn rd_kafka_lz4_decompress(
        broker: *mut c_void,
        has_proper_checksum: c_int,
        offset: i64,
        packed: *mut u8,
        length: usize,
        unpacked: *mut *mut c_void,
        unpacked_length: *mut usize,
    ) -> c_int;
}

/// A batch that the decoder cannot read is left to librdkafka, which reports it.
fn is_too_large(packed: &[u8], decoder: impl Read) -> bool {
    packed.len() as u64 * BEST_RATIO > MOST_UNPACKED_BYTES
        && io::copy(&mut decoder.take(MOST_UNPACKED_BYTES + 1), &mut io::sink())
            .is_ok_and(|bytes| bytes > MOST_UNPACKED_BYTES)
}

/// # Safety
/// The arguments are valid for `rd_gz_decompress`.
#[unsafe(export_name = "laglens_rd_gz_decompress")]
unsafe extern "C" fn unpack_gzip(packed: *const u8, length: c_int, unpacked_length: *mut u64) -> *mut c_void {
    if length > 0 {
        // SAFETY: the caller holds `length` bytes at `packed`.
        let bytes = unsafe { slice::from_raw_parts(packed, length as usize) };
        if is_too_large(bytes, flate2::bufread::GzDecoder::new(bytes)) {
            return ptr::null_mut();
        }
    }
    // SAFETY: the arguments are passed on unchanged.
    unsafe { rd_gz_decompress(packed, length, unpacked_length) }
}

/// # Safety
/// The arguments are valid for `rd_kafka_lz4_decompress`.
#[unsafe(export_name = "laglens_rd_kafka_lz4_decompress")]
unsafe extern "C" fn unpack_lz4(
    broker: *mut c_void,
    has_proper_checksum: c_int,
    offset: i64,
    packed: *mut u8,
    length: usize,
    unpacked: *mut *mut c_void,
    unpacked_length: *mut usize,
) -> c_int {
    if length > 0 {
        // SAFETY: the caller holds `length` bytes at `packed`, and the slice ends before librdkafka may change them.
        let bytes = unsafe { slice::from_raw_parts(packed, length) };
        if is_too_large(bytes, lz4_flex::frame::FrameDecoder::new(bytes)) {
            return BAD_COMPRESSION;
        }
    }
    // SAFETY: the arguments are passed on unchanged.
    unsafe { rd_kafka_lz4_decompress(broker, has_proper_checksum, offset, packed, length, unpacked, unpacked_length) }
}

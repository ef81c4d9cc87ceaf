//! Files of offsets: Kafka's CSV, and the backups that a reset leaves.

pub mod backup;
pub mod export;
pub mod import;

/// Far above half a million partitions.
const LIMIT: u64 = 256 * crate::files::MEGABYTE;

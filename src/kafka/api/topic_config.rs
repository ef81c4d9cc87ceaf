//! The settings of a topic that laglens uses.

use std::collections::HashMap;

use super::ErrorCode;
use crate::snapshot::{TimestampType, TopicConfig};

pub const KEYS: [&str; 7] = [
    "cleanup.policy",
    "message.timestamp.type",
    "min.insync.replicas",
    "retention.bytes",
    "retention.ms",
    "segment.bytes",
    "segment.ms",
];

/// Fails where a service leaves the retention out: that must not pass for no limit.
pub fn parse(entries: &HashMap<String, String>) -> Result<TopicConfig, ErrorCode> {
    from_entries(entries).ok_or(ErrorCode::UNSUPPORTED_FEATURE)
}

fn from_entries(entries: &HashMap<String, String>) -> Option<TopicConfig> {
    let limit = |name: &str| entries.get(name)?.parse::<i64>().ok().map(|limit| (limit >= 0).then_some(limit));
    Some(TopicConfig {
        retention_ms: limit("retention.ms")?,
        retention_bytes: limit("retention.bytes").flatten(),
        segment_ms: limit("segment.ms").flatten(),
        segment_bytes: limit("segment.bytes").flatten(),
        min_insync_replicas: entries.get("min.insync.replicas").and_then(|count| count.parse().ok()),
        cleanup_policy: entries.get("cleanup.policy")?.clone(),
        timestamp_type: match entries.get("message.timestamp.type").map(String::as_str) {
            Some("CreateTime") => Some(TimestampType::CreateTime),
            Some("LogAppendTime") => Some(TimestampType::LogAppendTime),
            _ => None,
        },
    })
}

//! The records in which MirrorMaker 2 keeps its offsets. Other connectors write to the same topic.

use serde::Deserialize;

use crate::external::is_topic_name;
use crate::snapshot::Name;

/// The heartbeat and checkpoint connectors have other fields. The connector's name tells nothing, since users choose it.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourcePartition {
    /// This is the alias of the source cluster.
    pub cluster: Name,
    pub topic: Name,
    pub partition: i32,
}

pub struct Key {
    pub connector: Name,
    pub source: SourcePartition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value {
    /// This is the next offset to copy.
    Position(i64),
    Removed,
    Unreadable,
}

/// It gives `None` for a key of any other kind of connector.
pub fn parse_key(key: &[u8]) -> Option<Key> {
    let (connector, source): (Name, SourcePartition) = serde_json::from_slice(key).ok()?;
    (is_topic_name(&source.topic) && source.partition >= 0).then_some(Key { connector, source })
}

pub fn parse_value(value: Option<&[u8]>) -> Value {
    #[derive(Deserialize)]
    struct LastCopied {
        offset: i64,
    }
    match value.map(serde_json::from_slice) {
        None => Value::Removed,
        // The mirror takes -1 for no offset.
        Some(Ok(LastCopied { offset: -1 })) => Value::Removed,
        Some(Ok(LastCopied { offset: offset @ 0.. })) => {
            offset.checked_add(1).map_or(Value::Unreadable, Value::Position)
        }
        Some(_) => Value::Unreadable,
    }
}

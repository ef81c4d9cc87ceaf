//! The records in which MirrorMaker 2 keeps its offsets. Other connectors write to the same topic.

use serde::{Deserialize, Serialize};

use crate::external::is_topic_name;
use crate::snapshot::Name;

/// The heartbeat and checkpoint connectors have other fields. The connector's name tells nothing, since users choose it.
/// The fields are in the order in which MirrorMaker writes them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SourcePartition {
    /// The alias of the source cluster, which may be empty.
    pub cluster: Name,
    pub partition: i32,
    pub topic: Name,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub connector: Name,
    pub source: SourcePartition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value {
    /// The next offset to copy.
    Position(i64),
    Removed,
    Unreadable,
}

impl Key {
    /// Kafka Connect looks a key up by its bytes. So it never reads one that was typed with a space, or in another order.
    pub fn is_spelled_as(&self, bytes: &[u8]) -> bool {
        serde_json::to_vec(&(&self.connector, &self.source)).is_ok_and(|own| own == bytes)
    }
}

/// Gives `None` for a key of any other kind of connector.
pub fn parse_key(key: &[u8]) -> Option<Key> {
    let (connector, source): (Name, SourcePartition) = serde_json::from_slice(key).ok()?;
    (is_topic_name(&source.topic) && source.partition >= 0).then_some(Key { connector, source })
}

/// The mirror stores the last offset that it has copied. It takes an absent or negative one for none.
pub fn parse_value(value: Option<&[u8]>) -> Value {
    type Fields = Option<serde_json::Map<String, serde_json::Value>>;
    let Some(bytes) = value.filter(|bytes| !bytes.is_empty()) else { return Value::Removed };
    let Ok(fields) = serde_json::from_slice::<Fields>(bytes) else { return Value::Unreadable };
    match fields.as_ref().and_then(|it| it.get("offset")).filter(|it| !it.is_null()).map(|it| it.as_i64()) {
        None | Some(Some(..0)) => Value::Removed,
        Some(last) => last.and_then(|last| last.checked_add(1)).map_or(Value::Unreadable, Value::Position),
    }
}

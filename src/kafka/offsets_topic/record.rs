//! The records of `__consumer_offsets`. Their layouts are in `common/message/` of Kafka's group coordinator.

use std::time::Duration;

use crate::kafka::api::DEPARTED_EPOCH;
use crate::kafka::api::wire::Reader;
use crate::snapshot::{Member, Name, Tasks, TopicPartition};

const OFFSET_COMMIT: [i16; 2] = [0, 1];
const GROUP_METADATA: i16 = 2;
const GROUP_EPOCH: i16 = 3;
const MEMBER_METADATA: i16 = 5;
const CURRENT_ASSIGNMENT: i16 = 8;
const STREAMS_GROUP_EPOCH: i16 = 17;
const STREAMS_MEMBER_METADATA: i16 = 19;
const STREAMS_CURRENT_ASSIGNMENT: i16 = 22;
const MEMBERS: [i16; 7] = [
    GROUP_METADATA,
    GROUP_EPOCH,
    STREAMS_GROUP_EPOCH,
    MEMBER_METADATA,
    CURRENT_ASSIGNMENT,
    STREAMS_MEMBER_METADATA,
    STREAMS_CURRENT_ASSIGNMENT,
];
/// The last version of a commit's value and of a classic group's. Kafka has promised to add only tagged fields to it.
const LAST_VERSION: i16 = 4;

pub struct Key<'a> {
    kind: i16,
    pub group: &'a [u8],
    rest: Reader<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Entry<'a> {
    /// Without an offset, the commit was deleted.
    Commit {
        topic: &'a str,
        partition: i32,
        offset: Option<i64>,
    },
    Members(MemberRecord),
    /// The epoch of a KIP-848 or streams group rises when a member joins or leaves. Compaction drops all records of a
    /// member that has left, and keeps this one.
    Epoch,
}

/// In each variant, `None` is a tombstone.
#[derive(Debug, Clone, PartialEq)]
pub enum MemberRecord {
    /// A classic group's members, written when a rebalance ends and when the last member leaves.
    Generation(Option<Generation>),
    /// A KIP-848 or streams member, by its id. Its partitions are in another record.
    Metadata(String, Option<Member>),
    Assignment(String, Option<Assignment>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Generation {
    /// 0 in the record that creates a group, before any member has joined.
    pub number: i32,
    pub members: Vec<Member>,
    pub session_timeout: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    /// Whether the member had no epoch before.
    pub is_first: bool,
    /// By topic id.
    pub partitions: Vec<(u128, Vec<i32>)>,
    /// A member of a streams group has tasks instead of partitions.
    pub tasks: Vec<Tasks>,
}

impl<'a> Key<'a> {
    /// `None` for a record that says nothing of commits or members.
    pub fn parse(key: &'a [u8]) -> Option<Self> {
        let mut rest = Reader::new(key);
        let is_known = |kind: &i16| OFFSET_COMMIT.contains(kind) || MEMBERS.contains(kind);
        Some(Self { kind: rest.i16().filter(is_known)?, group: rest.string()?, rest })
    }

    pub fn is_commit(&self) -> bool {
        OFFSET_COMMIT.contains(&self.kind)
    }

    /// `None` if the value is damaged, or of a later version.
    pub fn entry(&self, value: Option<&[u8]>) -> Option<Entry<'a>> {
        let mut key = self.rest;
        let record = match self.kind {
            GROUP_EPOCH | STREAMS_GROUP_EPOCH => return Some(Entry::Epoch),
            GROUP_METADATA => MemberRecord::Generation(unless_deleted(value, generation)?),
            MEMBER_METADATA | STREAMS_MEMBER_METADATA => {
                let id = text(key.string()?);
                MemberRecord::Metadata(id.clone(), unless_deleted(value, |value| metadata(id, value))?)
            }
            CURRENT_ASSIGNMENT | STREAMS_CURRENT_ASSIGNMENT => {
                let assignment = unless_deleted(value, |value| assignment(self.kind, value))?.flatten();
                MemberRecord::Assignment(text(key.string()?), assignment)
            }
            _ => {
                let (topic, partition) = (str::from_utf8(key.string()?).ok()?, key.i32()?);
                // A client may commit -1, which reads back as no commit.
                let offset = unless_deleted(value, offset)?.filter(|offset| *offset >= 0);
                return Some(Entry::Commit { topic, partition, offset });
            }
        };
        Some(Entry::Members(record))
    }
}

fn unless_deleted<T>(value: Option<&[u8]>, parse: impl FnOnce(Reader) -> Option<T>) -> Option<Option<T>> {
    value.map_or(Some(None), |bytes| parse(Reader::new(bytes)).map(Some))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn version(value: &mut Reader, first_flexible: i16) -> Option<i16> {
    let version = value.i16().filter(|version| (0..=first_flexible).contains(version))?;
    value.is_flexible = version == first_flexible;
    Some(version)
}

fn offset(mut value: Reader) -> Option<i64> {
    version(&mut value, LAST_VERSION)?;
    value.i64()
}

fn generation(mut value: Reader) -> Option<Generation> {
    let version = version(&mut value, LAST_VERSION)?;
    let (protocol_type, number) = (value.string()?, value.i32()?);
    let (_protocol, _leader) = (value.nullable_string()?, value.nullable_string()?);
    let _changed_at = if version >= 2 { value.i64()? } else { 0 };
    let mut longest_session = None;
    let members = value.list(|value| {
        let consumer_id = text(value.string()?);
        let instance_id = if version >= 3 { value.nullable_string()?.map(text) } else { None };
        let (client_id, host) = (text(value.string()?), text(value.string()?));
        let _rebalance_timeout = if version >= 1 { value.i32()? } else { 0 };
        longest_session = longest_session.max(u64::try_from(value.i32()?).ok());
        let (_subscription, assigned) = (value.bytes()?, value.bytes()?);
        value.skip_tagged_fields()?;
        // The group's leader writes the assignment, and may put anything into it.
        let partitions = if protocol_type == b"consumer" { classic_assignment(Reader::new(assigned)) } else { None };
        Some(Member {
            consumer_id,
            client_id,
            instance_id,
            host,
            partitions: partitions.unwrap_or_default(),
            ..Member::default()
        })
    })?;
    Some(Generation { number, members, session_timeout: longest_session.map(Duration::from_millis) })
}

fn classic_assignment(mut assigned: Reader) -> Option<Vec<TopicPartition>> {
    let _version = assigned.i16()?;
    let topics = assigned.list(|it| Some((Name::from(text(it.string()?)), it.list(Reader::i32)?)))?;
    let of_topic = |(topic, numbers): (Name, Vec<i32>)| numbers.into_iter().map(move |number| (topic.clone(), number));
    Some(topics.into_iter().flat_map(of_topic).collect())
}

fn metadata(consumer_id: String, mut value: Reader) -> Option<Member> {
    version(&mut value, 0)?;
    let (instance_id, _rack) = (value.nullable_string()?.map(text), value.nullable_string()?);
    let (client_id, host) = (text(value.string()?), text(value.string()?));
    Some(Member { consumer_id, client_id, instance_id, host, ..Member::default() })
}

/// The inner `None` is for a static member that has closed.
fn assignment(kind: i16, mut value: Reader) -> Option<Option<Assignment>> {
    version(&mut value, 0)?;
    let (epoch, previous_epoch, [_state]) = (value.i32()?, value.i32()?, value.array()?);
    if epoch == DEPARTED_EPOCH {
        return Some(None);
    }
    let mut assignment = Assignment { is_first: previous_epoch <= 0, partitions: Vec::new(), tasks: Vec::new() };
    match kind {
        CURRENT_ASSIGNMENT => {
            assignment.partitions =
                value.structs(|it| Some((u128::from_be_bytes(it.array()?), it.list(Reader::i32)?)))?
        }
        _ => assignment.tasks = value.structs(|it| Some((text(it.string()?), it.list(Reader::i32)?)))?,
    }
    Some(Some(assignment))
}

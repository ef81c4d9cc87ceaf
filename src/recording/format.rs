//! Version 1 of the recording, which is how a whole sample is stored. Users keep them, so add optional fields and change nothing else.
//!
//! There is no field for a record's key, value or headers, or for a setting.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::snapshot::Name;

pub const VERSION: u64 = 1;
pub const RECORDING: &str = "laglens-recording";
pub const STATE: &str = "laglens-state";

/// What every version begins with.
#[derive(Deserialize)]
pub struct Header {
    format: String,
    pub version: u64,
}

/// Fails on JSON of another kind or a later version. Passes what is no JSON at all.
pub fn check_header(json: &[u8], expected: &str) -> Result<()> {
    let latest = if expected == RECORDING { super::changes::VERSION } else { super::activity::VERSION };
    match serde_json::from_slice::<Header>(json) {
        Ok(Header { format, version }) if format == expected && version > latest => {
            bail!("it has version {version}, and this laglens reads up to version {latest}. Upgrade laglens.")
        }
        Ok(Header { format, version: 1.. }) if format == expected => Ok(()),
        Err(error) if !error.is_data() => Ok(()),
        _ => Err(of_another_kind(expected)),
    }
}

/// Whether the line holds the changes from another.
pub fn is_changes(json: &[u8]) -> bool {
    // The search spares each whole sample a second reading.
    json.windows(9).any(|it| it == br#""resting""#)
        && serde_json::from_slice::<Header>(json)
            .is_ok_and(|it| it.format == RECORDING && it.version == super::changes::VERSION)
}

/// Fails on the start of a large document that does not name the format.
pub fn check_head(head: &[u8], expected: &str) -> Result<()> {
    if files::mentions(head, expected) { Ok(()) } else { Err(of_another_kind(expected)) }
}

fn of_another_kind(expected: &str) -> anyhow::Error {
    match expected {
        STATE => anyhow!("it is not a state file. Name a new file, or one that --state-file wrote."),
        _ => anyhow!("it is not a sample of a recording. Name a file that --record wrote."),
    }
}

/// One line of a recording.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub format: String,
    pub version: u64,
    pub taken_at: Timestamp,
    pub cluster_id: Option<Name>,
    /// It tells the runs apart that write to one file. Looks that are judged together have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<u32>,
    pub starts_window: bool,
    pub horizon: Option<Horizon>,
    pub groups: Vec<Group>,
    /// Each comes with its protocol type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups_without_offsets: Vec<(Name, Name)>,
    pub topics: BTreeMap<Name, Topic>,
    /// The ids of the live brokers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brokers: Vec<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<super::replicas::Replicas>,
    pub errors: Vec<Problem>,
    pub reads: Vec<Read>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub searches: Vec<Search>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub misdated: BTreeSet<Name>,
    pub configs: BTreeMap<Name, Outcome<Config>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quotas: Option<Outcome<Vec<Quota>>>,
    /// Each has a topic, a partition, and the offset with the newest timestamp.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_writes: Vec<(Name, u32, Outcome<FirstOffset>)>,
    /// The milliseconds for which each topic rested after the look, or `None` if it grew.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub after_look: BTreeMap<Name, Option<u32>>,
    pub key_samples: Vec<KeySample>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transactions: Vec<super::transactions::Entry>,
    /// On the sample after which it was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub past: Option<super::past::StoredPasts>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome<T> {
    Ok(T),
    Error(Fault),
}

/// A run without it had a fixed window. A length of 0 stands for no `--window`.
#[derive(Serialize, Deserialize)]
pub struct Horizon {
    pub millis: u64,
    /// It is no longer used.
    pub least: u16,
}

#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub message: Name,
    pub broker: Option<i32>,
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub error: Fault,
    pub group: Option<Name>,
    pub topic: Option<Name>,
    pub partition: Option<u32>,
}

/// By topic: pairs of partition and offset.
pub type Commits = BTreeMap<Name, Vec<(u32, u64)>>;

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub group: Name,
    pub coordinator: Option<i32>,
    pub commits: Outcome<Commits>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commit_errors: Vec<(Name, u32, Fault)>,
    /// Set for a share group, whose commits are its start offsets. It has lags in place of offsets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share_lags: Option<Commits>,
    pub membership: Outcome<Membership>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brief_members: Vec<Member>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<External>,
}

#[derive(Serialize, Deserialize)]
pub struct External {
    pub kind: String,
    /// The batch's number, and when it began.
    pub unfinished_batch: Option<(u64, Timestamp)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch_millis: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Membership {
    pub state: Option<String>,
    pub protocol: Option<String>,
    pub assignor: Option<String>,
    pub members: Vec<Member>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub departed: Vec<Member>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_hide_departed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unassigned_topics: Vec<Name>,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub consumer_id: String,
    pub client_id: String,
    pub instance_id: Option<String>,
    pub host: String,
    pub partitions: BTreeMap<Name, Vec<u32>>,
    /// The topics, and the pattern.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subscription: Option<(BTreeSet<Name>, Option<String>)>,
    /// Each has a topic and a partition, and then the offset and the end of its task's changelogs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restores: Vec<(Name, i32, u64, u64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Topic {
    /// In hexadecimal.
    pub id: Option<String>,
    pub partitions: Outcome<Vec<Partition>>,
}

#[derive(Serialize, Deserialize)]
pub struct Partition {
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub out_of_sync: Vec<i32>,
    pub log: Outcome<Log>,
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub start: u64,
    pub stable: u64,
    pub end: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Read {
    pub topic: Name,
    pub partition: u32,
    pub offset: u64,
    pub read_committed: bool,
    pub found: Found,
    /// Set with an error that is a damaged batch: its first offset, and the one after its last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub damaged: Option<(u64, Option<u64>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Record {
        offset: u64,
        timestamp: Option<Timestamp>,
        timestamp_type: Option<String>,
        size: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stored_size: Option<u32>,
    },
    NothingBefore(u64),
    Denied {
        written_from: Option<Timestamp>,
        written_before: Option<Timestamp>,
    },
    Error(Fault),
}

/// One topic's answers to a search for one time.
#[derive(Serialize, Deserialize)]
pub struct Search {
    pub topic: Name,
    pub time: Timestamp,
    pub partitions: Vec<(u32, Outcome<FirstOffset>)>,
}

/// The first offset from that time on, with its timestamp.
pub type FirstOffset = Option<(u64, Timestamp)>;

#[derive(Serialize, Deserialize)]
pub struct Config {
    pub retention_ms: Option<u64>,
    pub retention_bytes: Option<u64>,
    pub segment_ms: Option<u64>,
    pub segment_bytes: Option<u64>,
    pub cleanup_policy: String,
    pub timestamp_type: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Quota {
    /// By `user` and `client-id`, as far as the quota goes by those. `None` stands for the default.
    pub names: BTreeMap<String, Option<String>>,
    pub bytes_per_second: u64,
}

#[derive(Serialize, Deserialize)]
pub struct KeySample {
    pub topic: Name,
    pub partition: u32,
    pub records: u16,
    pub without_key: u16,
    pub commonest: u16,
}

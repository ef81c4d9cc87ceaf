//! Each parser of our own behind one signature, for the fuzzer and for seeded tests. A function
//! returns whether its input was accepted, and panics where a property does not hold.

#[cfg(test)]
mod tests;

use std::io::{self, Cursor};
use std::path::Path;

use crate::analysis::activity::LogEnds;
use crate::analysis::gate::{Conditions, FailOn};
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, Kept, Observations, Report, Window};
use crate::config::client::{Pool, jaas, pkcs12, stores};
use crate::config::{Limits, LimitsFile};
use crate::config::{Property, Scope, address, properties};
use crate::exporter::http;
use crate::kafka::api::*;
use crate::kafka::direct::messages::{self, Api};
use crate::kafka::offsets_topic::record::Key;
use crate::offsets::backup::Backup;
use crate::offsets::import;
use crate::recording::{self, Replay};
use crate::render::{self, Invocation, Screen, View};
use crate::snapshot::{Commits, Group, Isolation, Log, Membership, Partition, Snapshot, Topic};
use crate::{files, words};

pub type Parser = fn(&[u8]) -> bool;

/// Each has a folder of samples in `tests/fixtures/parsers`, or uses those of the stored formats.
pub const PARSERS: [(&str, Parser); 16] = [
    ("limits", limits),
    ("properties", properties),
    ("jaas", jaas),
    ("stores", stores),
    ("csv", csv),
    ("recording", recording),
    ("state", state),
    ("backup", backup),
    ("addresses", addresses),
    ("http", http),
    ("offsets-topic", offsets_topic),
    ("responses", response),
    ("batch", batch),
    ("spark", spark),
    ("mirror", mirror),
    ("listing", listing),
];

/// That of the sample stores, and a part of every secret in the other samples.
const PASSWORD: &str = "hunter2";

/// An error may quote its input only in part.
fn accepted<T>(outcome: anyhow::Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert!(format!("{error:#}").chars().count() < 500, "{error:#}")).ok()
}

fn properties(bytes: &[u8]) -> bool {
    let parsed = files::decode(bytes).and_then(|text| accepted(properties::parse(&text, "file")));
    parsed.is_some_and(|all| accepted(Pool::default().layer(all)).is_some())
}

fn limits(bytes: &[u8]) -> bool {
    files::decode(bytes).and_then(|text| accepted(LimitsFile::parse(&text, "file".as_ref()))).is_some()
}

fn jaas(bytes: &[u8]) -> bool {
    let outcome = jaas::login(&Property::new(jaas::MODULE, &String::from_utf8_lossy(bytes), "file"));
    assert!(!outcome.as_ref().is_err_and(|error| error.to_string().contains(PASSWORD)));
    accepted(outcome).is_some()
}

/// A PKCS12 store goes only through our own part of its reader, since OpenSSL takes as many
/// rounds over the password as the file asks for.
fn stores(bytes: &[u8]) -> bool {
    match bytes {
        [0x30, ..] => pkcs12::shrouded_keys(bytes).is_some_and(|keys| !keys.is_empty()),
        _ => stores::parse(bytes, None, Some(PASSWORD)).is_ok(),
    }
}

fn csv(bytes: &[u8]) -> bool {
    let listed = files::decode(bytes).and_then(|text| accepted(import::parse(&text)));
    for ((group, topic, partition), offset) in listed.iter().flatten() {
        assert!(*partition >= 0 && *offset >= 0 && !topic.is_empty() && group.as_deref() != Some(""));
    }
    listed.is_some()
}

fn recording(bytes: &[u8]) -> bool {
    let mut replay = Replay::of(Cursor::new(bytes.to_vec()), Path::new("file"), None, true);
    let (scope, mut observed) = (Scope { all_groups: true, replicas: true, ..Scope::default() }, None);
    let mut timelines = TimelineBuilder::new(Span::default(), Criteria::default());
    loop {
        match replay.advance(&mut observed, &scope) {
            Ok(true) => observed.iter().for_each(|observed| timelines.add_latest(observed)),
            Ok(false) => return observed.inspect(judge_and_show).inspect(|it| draw(it, timelines)).is_some(),
            Err(_) => return false,
        }
    }
}

fn draw(observed: &Observations, timelines: TimelineBuilder) {
    let shown = HistoryReport::new(observed, Report::new(observed, &Criteria::default()), timelines, true);
    let (mut out, invocation) = (Vec::new(), Invocation::default());
    let written = render::history::write(&mut out, Screen::of_width(40), &shown, &invocation)
        .and(render::history::html::write(&mut out, &shown, &invocation))
        .and(render::json::write_history(&mut out, Screen::default(), &shown, &invocation))
        .and(render::csv::write_history(&mut out, &shown));
    assert!(written.is_ok() && is_printable(&out));
}

fn is_printable(out: &[u8]) -> bool {
    !String::from_utf8_lossy(out).contains(|c| c != '\n' && words::is_unprintable(c))
}

fn state(bytes: &[u8]) -> bool {
    let Ok((_, activity)) = recording::decode_state(bytes) else { return false };
    // A look that finds everything as the file has left it.
    let mut look =
        Snapshot { taken_at: jiff::Timestamp::from_second(4_000_000_000).unwrap_or_default(), ..Snapshot::default() };
    for (name, topic) in &activity.topics {
        let partition = |ends: &LogEnds| {
            let end = ends.points.last().map_or(0, |last| last.end);
            Partition { placement: Default::default(), log: Ok(Log { start: 0, stable: end, high_watermark: end }) }
        };
        look.topics.insert(
            name.clone(),
            Topic { id: topic.id, partitions: Ok(topic.partitions.iter().map(partition).collect()) },
        );
    }
    for (name, group) in &activity.groups {
        let mut commits = Commits::default();
        for (topic, lists) in &group.topics {
            let last =
                (0..).zip(&lists.partitions).filter_map(|(number, list)| Some((number, Ok(list.moves.last()?.offset))));
            commits.extend(topic, last.collect());
        }
        let membership = Ok(Membership::default());
        look.groups.push(Group {
            name: name.clone(),
            coordinator: None,
            commits: Ok(commits),
            membership,
            brief_members: Vec::new(),
            external: None,
        });
    }
    judge_and_show(&Observations::resume(activity, look, Window::None));
    true
}

/// Whatever a file may hold must pass through every verdict and format.
fn judge_and_show(observed: &Observations) {
    let limit = Some(std::time::Duration::from_secs(1));
    let named = std::sync::Arc::new(observed.latest().groups.iter().map(|group| group.name.clone()).collect());
    let criteria =
        Criteria { kept: Kept::Curves, named, is_diagnosis: true, max_silence: limit, ..Criteria::default() };
    let mut report = Report::new(observed, &criteria);
    let conditions = Conditions {
        limits: Limits {
            max_lag: Some(0),
            max_total_lag: Some(0),
            max_age: limit,
            max_drain_time: limit,
            max_silence: limit,
            min_members: None,
        },
        fail_on: FailOn::all().collect(),
        ..Conditions::default()
    };
    conditions.judge(&mut report, &Scope::default());
    let (mut out, view, invocation) = (Vec::new(), View::default(), Invocation::default());
    let written: io::Result<()> = [Screen::default(), Screen::of_width(60)].into_iter().try_for_each(|screen| {
        render::table::write(&mut out, screen, &report, view, &invocation)?;
        render::diagnosis::write(&mut out, screen, &report, &invocation)?;
        render::verdict::write(&mut out, screen, &report, &invocation)?;
        render::replicas::table(&mut out, screen, &render::replicas::Shown::new(&report, false))?;
        render::json::write(&mut out, screen, &report, view, &invocation)
    });
    assert!(written.and(render::csv::write(&mut out, &report, view)).is_ok());
    assert!(render::prometheus::write(&mut out, Some(&report), None, Default::default()).is_ok());
    assert!(is_printable(&out));
}

fn backup(bytes: &[u8]) -> bool {
    files::decode(bytes).is_some_and(|text| Backup::parse(&text).is_ok())
}

/// A suggested command prints the addresses, so they must read back the same.
fn addresses(bytes: &[u8]) -> bool {
    let Some(parsed) = accepted(address::parse_list(&String::from_utf8_lossy(bytes))) else { return false };
    let again = accepted(address::parse_list(&parsed.to_string())).map(|again| (again.list, again.protocol));
    assert_eq!(again, Some((parsed.list.clone(), parsed.protocol)));
    assert!(!parsed.to_string().contains(words::is_unprintable));
    true
}

/// A request that is served is never refused while only a part of it has come.
fn http(bytes: &[u8]) -> bool {
    let Some(Ok(request)) = http::parse(bytes) else { return false };
    assert!(!request.path.contains('?'));
    assert!(http::parse(&bytes[..bytes.len() / 2]).is_none_or(|half| half.is_ok_and(|half| half.path == request.path)));
    true
}

/// A record as a byte for the length of its key, the key, and the value.
fn offsets_topic(bytes: &[u8]) -> bool {
    let parts = bytes.split_first().and_then(|(length, rest)| rest.split_at_checked(usize::from(*length)));
    parts.and_then(|(key, value)| Key::parse(key)?.entry(Some(value))).is_some()
}

fn spark(bytes: &[u8]) -> bool {
    use crate::external::spark::batch::{lowest, parse_batch, parse_start};
    let sources = accepted(parse_batch(bytes)).map(|batch| batch.sources);
    let Some(sources) = sources.or_else(|| Some(vec![accepted(parse_start(bytes))??])) else { return false };
    let offsets = lowest(&sources).into_values().flatten();
    assert!(offsets.into_iter().all(|(partition, offset)| partition >= 0 && offset >= 0));
    true
}

/// A page of a listing in S3. No name may lead out of the prefix.
fn listing(bytes: &[u8]) -> bool {
    let mut entries = Vec::new();
    let is_read = accepted(crate::external::spark::s3::parse_page(bytes, "job/offsets/", &mut entries)).is_some();
    assert!(entries.iter().all(|entry| !entry.name.contains('/') && entry.name != ".."));
    is_read
}

/// A record of MirrorMaker 2, as its key, a tab and its value.
fn mirror(bytes: &[u8]) -> bool {
    use crate::external::mirror::record::{Value, parse_key, parse_value};
    let mut parts = bytes.splitn(2, |byte| *byte == b'\t');
    let (source, value) = (parts.next().and_then(parse_key), parse_value(parts.next()));
    assert!(source.as_ref().is_none_or(|it| it.source.partition >= 0) && !matches!(value, Value::Position(..=0)));
    source.is_some() && value != Value::Unreadable
}

/// A batch of records. Its length and its CRC are mended first, so that damage reaches the records and the codecs.
fn batch(bytes: &[u8]) -> bool {
    let (Some(start), Some(checked)) = (bytes.get(..17), bytes.get(21..)) else { return false };
    let (length, crc) = ((bytes.len() as u32 - 12).to_be_bytes(), crc32c::crc32c(checked).to_be_bytes());
    let mended = [&start[..8], &length, &start[12..], &crc, checked].concat();
    let mut count = 0;
    let visited = Batches { bytes: mended, ..Batches::default() }.visit(0, |record| {
        count += 1;
        record.to_record()?.offset.checked_add(1)
    });
    !visited.met_a_flaw && count >= 2
}

/// A byte chooses the direct client's request, and the rest is a broker's response to it.
fn response(bytes: &[u8]) -> bool {
    let Some((kind, bytes)) = bytes.split_first() else { return false };
    let (groups, partitions) = (vec!["a".into()], Vec::new());
    let (api, request) = match kind % 17 {
        0 => (Api::LIST_GROUPS, ListGroups.into_any()),
        1 => (Api::OFFSET_FETCH, OffsetFetch { groups, partitions: None }.into_any()),
        2 => (Api::DESCRIBE_GROUPS, DescribeGroups::new(groups, None).into_any()),
        3 => (Api::CONSUMER_GROUP_DESCRIBE_WITHOUT_TYPES, DescribeGroups::new(groups, None).into_any()),
        4 => (Api::LIST_GROUPS_WITHOUT_TYPES, ListGroups.into_any()),
        5 => (Api::STREAMS_GROUP_DESCRIBE, DescribeGroups::new(groups, None).into_any()),
        6 => (Api::SHARE_GROUP_DESCRIBE, DescribeGroups::new(groups, None).into_any()),
        7 => (Api::SHARE_GROUP_OFFSETS, DescribeShareGroupOffsets { groups }.into_any()),
        8 => (Api::LIST_OFFSETS, ListReplicaEnds { partitions, as_consumer: false }.into_any()),
        9 => (Api::DESCRIBE_PRODUCERS, DescribeProducers { partitions }.into_any()),
        10 => (Api::LIST_TRANSACTIONS, ListTransactions { producer_ids: Vec::new() }.into_any()),
        11 => (Api::DESCRIBE_TRANSACTIONS, DescribeTransactions { transactional_id: "a".into() }.into_any()),
        13 => {
            let partitions = vec![WantedRecords { place: ("a".into(), 0), from: 0, offsets: vec![0] }];
            (Api::FETCH, FetchFirstRecords { isolation: Isolation::Committed, partitions }.into_any())
        }
        16 => (Api::DESCRIBE_CLIENT_QUOTAS, DescribeClientQuotas.into_any()),
        15 => (Api::DESCRIBE_CONFIGS, DescribeConfigs { topics: groups }.into_any()),
        14 => (Api::LIST_OFFSETS, ListOffsets { spec: OffsetSpec::Time(Default::default()), partitions }.into_any()),
        _ => return messages::whole(bytes, Api::API_VERSIONS, messages::versions).is_some(),
    };
    messages::whole(bytes, api, |body| messages::decode(&request, api, body)).is_some()
}

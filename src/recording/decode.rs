//! From the stored form to facts. Whatever the analysis takes for granted is checked here.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{Mark, format};
use crate::analysis::Window;
use crate::snapshot::Cause;
use crate::snapshot::*;

pub fn line(line: format::Line) -> Result<(Snapshot, Probes, Mark)> {
    let mut groups = each(line.groups, group)?;
    groups.sort_by(|a, b| a.name.cmp(&b.name));
    ensure!(groups.windows(2).all(|pair| pair[0].name != pair[1].name), "a group is there twice");
    let snapshot = Snapshot {
        taken_at: line.taken_at,
        cluster_id: line.cluster_id,
        groups,
        topics: each(line.topics, |(name, it)| Ok((name, topic(it)?)))?.into_iter().collect(),
        brokers: line.brokers.into_iter().map(|id| (id, None)).collect(),
        groups_without_offsets: line.groups_without_offsets,
        replicas: line.replicas.map(super::replicas::decode).transpose()?.unwrap_or_default(),
        problems: each(line.errors, problem)?,
        ..Snapshot::default()
    };
    let key_sample = |it: format::KeySample| {
        let [records, without_key, commonest] = [it.records, it.without_key, it.commonest].map(usize::from);
        Ok(((it.topic, signed(it.partition)?), KeySample { records, without_key, commonest, key: None }))
    };
    let last_write = |(topic, partition, found)| Ok(((topic, signed(partition)?), first_offset(found)?));
    let rest = |millis: Option<u32>| {
        millis.map_or(AfterLook::Grew, |it| AfterLook::RestedFor(Duration::from_millis(it.into())))
    };
    let probes = Probes {
        last_writes: each(line.last_writes, last_write)?.into_iter().collect(),
        after_look: line.after_look.into_iter().map(|(name, millis)| (name, rest(millis))).collect(),
        reads: each(line.reads, read)?.into_iter().collect(),
        search: each(line.searches, search)?.into_iter().flatten().collect(),
        misdated: line.misdated,
        configs: each(line.configs, |(name, it)| Ok((name, outcome(it, config)?)))?.into_iter().collect(),
        quotas: line.quotas.map(|all| outcome(all, |all| Ok(all.into_iter().map(quota).collect()))).transpose()?,
        keys: each(line.key_samples, key_sample)?.into_iter().collect(),
        transactions: each(line.transactions, super::transactions::decode)?.into_iter().collect(),
    };
    let window = match line.horizon {
        None => Window::WholeRun,
        Some(format::Horizon { millis: 0, .. }) => Window::None,
        Some(horizon) => Window::Last(Duration::from_millis(horizon.millis)),
    };
    Ok((snapshot, probes, Mark { run: line.run, starts_window: line.starts_window, window }))
}

pub fn problem(it: format::Problem) -> Result<Problem> {
    Ok(Problem {
        fault: fault(it.error),
        group: it.group,
        topic: it.topic,
        partition: it.partition.map(signed).transpose()?,
    })
}

pub fn each<T, U>(items: impl IntoIterator<Item = T>, convert: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    items.into_iter().map(convert).collect()
}

pub fn signed<T: TryInto<U>, U>(number: T) -> Result<U> {
    number.try_into().ok().context("a number is too large")
}

pub fn outcome<T, U>(outcome: format::Outcome<T>, known: impl FnOnce(T) -> Result<U>) -> Result<Result<U, Fault>> {
    match outcome {
        format::Outcome::Ok(value) => known(value).map(Ok),
        format::Outcome::Error(why) => Ok(Err(fault(why))),
    }
}

/// A kind that a later release adds is still a failure.
pub fn fault(it: format::Fault) -> Fault {
    // The recordings of 0.1.0 have no cause, and tell this one only by these words.
    let is_of_other_protocol = it.message.contains("librdkafka cannot describe a group of its protocol");
    let cause = it.cause.and_then(|name| name.parse().ok()).or(is_of_other_protocol.then_some(Cause::OtherProtocol));
    Fault { kind: it.kind.parse().unwrap_or(FaultKind::Broker), cause, message: it.message, broker: it.broker }
}

pub fn id(hex: Option<String>) -> Result<Option<u128>> {
    hex.map(|hex| u128::from_str_radix(&hex, 16)).transpose().context("a topic id is malformed")
}

fn timestamp_type(name: Option<String>) -> Option<TimestampType> {
    name?.parse().ok()
}

fn group(it: format::Group) -> Result<Group> {
    let commits = outcome(it.commits, |known| {
        let mut commits = Commits::default();
        for (topic, offsets) in known {
            commits.extend(&topic, each(offsets, |(partition, offset)| Ok((signed(partition)?, Ok(signed(offset)?))))?);
        }
        for (topic, partition, why) in it.commit_errors {
            commits.insert(&topic, signed(partition)?, Err(fault(why).into()));
        }
        if let Some(topics) = it.share_lags {
            let lags = topics.iter().flat_map(|(topic, lags)| lags.iter().map(move |lag| (topic, lag)));
            let lags = each(lags, |(topic, (number, lag))| Ok(((topic.clone(), signed(*number)?), signed(*lag)?)))?;
            commits.share_lags = Some(ShareLags::from_iter(lags).into());
        }
        Ok(commits)
    })?;
    let membership = outcome(it.membership, |it| {
        Ok(Membership {
            state: GroupState::ALL
                .into_iter()
                .find(|state| state.name() == it.state.as_deref())
                .unwrap_or(GroupState::Unknown),
            protocol: it.protocol.and_then(|name| name.parse().ok()),
            assignor: it.assignor,
            members: each(it.members, member)?,
            departed: each(it.departed, member)?,
            may_hide_departed: it.may_hide_departed,
            unassigned_topics: it.unassigned_topics,
            ..Membership::default()
        })
    })?;
    Ok(Group {
        name: it.group,
        coordinator: it.coordinator,
        commits,
        membership,
        brief_members: each(it.brief_members, member)?,
        external: it.external.and_then(external),
    })
}

fn external(it: format::External) -> Option<External> {
    let unfinished_batch = it.unfinished_batch.map(|(number, began_at)| UnfinishedBatch { number, began_at });
    let batch_length = it.batch_millis.map(|millis| std::time::Duration::from_millis(millis.into()));
    Some(External { kind: it.kind.parse().ok()?, unfinished_batch, batch_length })
}

pub fn member(it: format::Member) -> Result<Arc<Member>> {
    let format::Member { consumer_id, client_id, instance_id, host, partitions, subscription, restores } = it;
    let partitions = partitions.iter().flat_map(|(topic, numbers)| numbers.iter().map(move |number| (topic, number)));
    let mut partitions = each(partitions, |(topic, number)| Ok((topic.clone(), signed(*number)?)))?;
    partitions.sort();
    let subscription = subscription.map(|(topics, pattern)| Subscription { topics, pattern }.into());
    let restore = |(topic, number, offset, end)| {
        ensure!(offset < end, "a restore ends before its offset");
        Ok(((topic, number), Restore { offset: signed(offset)?, end: signed(end)? }))
    };
    let restores = each(restores, restore)?.into_iter().collect();
    Ok(Arc::new(Member { consumer_id, client_id, instance_id, host, partitions, subscription, restores }))
}

fn quota(format::Quota { mut names, bytes_per_second }: format::Quota) -> Quota {
    let mut name =
        |kind| names.remove(kind).map_or(QuotaName::Absent, |it| it.map_or(QuotaName::Default, QuotaName::Named));
    Quota { user: name("user"), client_id: name("client-id"), bytes_per_second: bytes_per_second as f64 }
}

fn topic(it: format::Topic) -> Result<Topic> {
    let partition = |format::Partition { leader, replicas, out_of_sync, log: offsets }| {
        Ok(Partition { placement: Placement { leader, replicas, out_of_sync }.into(), log: outcome(offsets, log)? })
    };
    Ok(Topic { id: id(it.id)?, partitions: outcome(it.partitions, |all| each(all, partition))? })
}

pub fn log(it: format::Log) -> Result<Log> {
    ensure!(it.start.max(it.stable) <= it.end, "a log ends before it starts");
    Ok(Log { start: signed(it.start)?, stable: signed(it.stable)?, high_watermark: signed(it.end)? })
}

pub fn read(it: format::Read) -> Result<(Position, Read)> {
    let read = match it.found {
        format::Found::Record { offset, timestamp, timestamp_type: kind, size, stored_size } => Read::Record(Record {
            offset: signed(offset)?,
            timestamp: timestamp.zip(timestamp_type(kind)),
            size,
            stored_size,
            content: None,
        }),
        format::Found::NothingBefore(offset) => Read::NothingBefore(signed(offset)?),
        format::Found::Denied { written_from, written_before } => {
            Read::Denied(Written { from: written_from, before: written_before })
        }
        format::Found::Error(_) if let Some((first, next)) = it.damaged => {
            Read::Damaged(Damage { first: signed(first)?, next: next.map(signed).transpose()? })
        }
        format::Found::Error(why) => Read::Failed(fault(why)),
    };
    let isolation = if it.read_committed { Isolation::Committed } else { Isolation::Uncommitted };
    Ok((Position { topic: it.topic, partition: signed(it.partition)?, offset: signed(it.offset)?, isolation }, read))
}

fn first_offset(found: format::Outcome<format::FirstOffset>) -> Result<Result<FirstOffset, Fault>> {
    outcome(found, |first| first.map(|(offset, timestamp)| Ok((signed(offset)?, timestamp))).transpose())
}

fn search(format::Search { topic, time, partitions }: format::Search) -> Result<Search> {
    let answer = |(partition, found)| Ok(((topic.clone(), signed(partition)?, time), first_offset(found)?));
    partitions.into_iter().map(answer).collect()
}

fn config(it: format::Config) -> Result<TopicConfig> {
    Ok(TopicConfig {
        min_insync_replicas: None,
        retention_ms: it.retention_ms.map(signed).transpose()?,
        retention_bytes: it.retention_bytes.map(signed).transpose()?,
        segment_ms: it.segment_ms.map(signed).transpose()?,
        segment_bytes: it.segment_bytes.map(signed).transpose()?,
        cleanup_policy: it.cleanup_policy,
        timestamp_type: timestamp_type(it.timestamp_type),
    })
}

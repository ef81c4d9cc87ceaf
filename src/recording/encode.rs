//! From facts to the stored form. No offset or partition is negative, so the casts lose nothing.

use std::collections::BTreeMap;

use super::Mark;
use super::format::*;
use crate::analysis::Window;
use crate::snapshot::{self, AfterLook, Isolation, Probes, QuotaName, Snapshot, TopicPartition};

pub fn line(snapshot: &Snapshot, probes: &Probes, mark: Mark) -> Line {
    let key_sample = |((topic, partition), sample): (&TopicPartition, &snapshot::KeySample)| KeySample {
        topic: topic.clone(),
        partition: *partition as u32,
        records: sample.records as u16,
        without_key: sample.without_key as u16,
        commonest: sample.commonest as u16,
    };
    let last_write =
        |((topic, partition), found): (&TopicPartition, _)| (topic.clone(), *partition as u32, first_offset(found));
    let rest =
        |it: &AfterLook| if let AfterLook::RestedFor(length) = it { Some(length.as_millis() as u32) } else { None };
    Line {
        format: RECORDING.to_owned(),
        version: VERSION,
        taken_at: snapshot.taken_at,
        cluster_id: snapshot.cluster_id.clone(),
        run: mark.run,
        starts_window: mark.starts_window,
        horizon: match mark.window {
            Window::None => Some(Horizon { millis: 0, least: 0 }),
            Window::WholeRun => None,
            Window::Last(length) => Some(Horizon { millis: length.as_millis() as u64, least: 0 }),
        },
        groups: snapshot.groups.iter().map(group).collect(),
        topics: snapshot.topics.iter().map(|(name, it)| (name.clone(), topic(it))).collect(),
        brokers: snapshot.brokers.keys().copied().collect(),
        groups_without_offsets: snapshot.groups_without_offsets.clone(),
        replicas: super::replicas::encode(&snapshot.replicas),
        errors: snapshot.problems.iter().map(problem).collect(),
        reads: probes.reads.iter().map(read).collect(),
        searches: searches(&probes.search),
        misdated: probes.misdated.clone(),
        configs: probes.configs.iter().map(|(name, it)| (name.clone(), outcome(it, config))).collect(),
        quotas: probes.quotas.as_ref().map(|all| outcome(all, |all| all.iter().map(quota).collect())),
        last_writes: probes.last_writes.iter().map(last_write).collect(),
        after_look: probes.after_look.iter().map(|(name, it)| (name.clone(), rest(it))).collect(),
        key_samples: probes.keys.iter().map(key_sample).collect(),
        transactions: probes.transactions.iter().map(super::transactions::encode).collect(),
        past: None,
    }
}

pub fn problem(it: &snapshot::Problem) -> Problem {
    let (group, topic) = (it.group.clone(), it.topic.clone());
    Problem { error: fault(&it.fault), group, topic, partition: it.partition.map(i32::cast_unsigned) }
}

pub fn outcome<T, U>(result: &Result<T, snapshot::Fault>, known: impl FnOnce(&T) -> U) -> Outcome<U> {
    result.as_ref().map_or_else(|it| Outcome::Error(fault(it)), |it| Outcome::Ok(known(it)))
}

pub fn fault(fault: &snapshot::Fault) -> Fault {
    let cause = fault.cause.map(|cause| <&str>::from(cause).to_owned());
    Fault { kind: fault.kind.name().to_owned(), cause, message: fault.message.clone(), broker: fault.broker }
}

pub fn id(id: u128) -> String {
    format!("{id:032x}")
}

fn group(group: &snapshot::Group) -> Group {
    let mut commit_errors = Vec::new();
    let commits = outcome(&group.commits, |commits| {
        let mut known = Commits::new();
        for topic in commits.topics() {
            known.extend(commits.of_topic(topic).is_empty().then(|| (topic.clone(), Vec::new())));
            for (partition, commit) in commits.of_topic(topic) {
                match commit {
                    Ok(offset) => known.entry(topic.clone()).or_default().push((*partition as u32, *offset as u64)),
                    Err(why) => commit_errors.push((topic.clone(), *partition as u32, fault(why))),
                }
            }
        }
        known
    });
    let membership = outcome(&group.membership, |it| Membership {
        state: it.state.name().map(str::to_owned),
        protocol: it.protocol.map(|protocol| protocol.name().to_owned()),
        assignor: it.assignor.clone(),
        members: it.members.iter().map(|it| member(it)).collect(),
        departed: it.departed.iter().map(|it| member(it)).collect(),
        may_hide_departed: it.may_hide_departed,
        unassigned_topics: it.unassigned_topics.clone(),
    });
    let share_lags = group.commits.as_ref().ok().and_then(|commits| commits.share_lags.as_deref()).map(|lags| {
        let mut known = Commits::new();
        lags.iter().for_each(|((topic, number), lag)| {
            known.entry(topic.clone()).or_default().push((*number as u32, *lag as u64))
        });
        known
    });
    let brief_members = group.brief_members.iter().map(|it| member(it)).collect();
    Group {
        group: group.name.clone(),
        coordinator: group.coordinator,
        commits,
        commit_errors,
        share_lags,
        membership,
        brief_members,
        external: group.external.map(|it| External {
            kind: it.kind.name().to_owned(),
            unfinished_batch: it.unfinished_batch.map(|batch| (batch.number, batch.began_at)),
            batch_millis: it.batch_length.and_then(|length| length.as_millis().try_into().ok()),
        }),
    }
}

pub fn member(member: &snapshot::Member) -> Member {
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    // A member writes its own assignment, and may put anything into it.
    for (topic, partition) in member.partitions.iter().filter(|(_, partition)| *partition >= 0) {
        partitions.entry(topic.clone()).or_default().push(*partition as u32);
    }
    let restore = |((topic, number), it): (&TopicPartition, &snapshot::Restore)| {
        (topic.clone(), *number, it.offset as u64, it.end as u64)
    };
    Member {
        consumer_id: member.consumer_id.clone(),
        client_id: member.client_id.clone(),
        instance_id: member.instance_id.clone(),
        host: member.host.clone(),
        partitions,
        subscription: member.subscription.as_ref().map(|it| (it.topics.clone(), it.pattern.clone())),
        restores: member.restores.iter().map(restore).collect(),
    }
}

fn quota(quota: &snapshot::Quota) -> Quota {
    let names =
        [("user", &quota.user), ("client-id", &quota.client_id)].into_iter().filter_map(|(kind, name)| match name {
            QuotaName::Absent => None,
            QuotaName::Default => Some((kind.to_owned(), None)),
            QuotaName::Named(name) => Some((kind.to_owned(), Some(name.clone()))),
        });
    Quota { names: names.collect(), bytes_per_second: quota.bytes_per_second as u64 }
}

fn topic(topic: &snapshot::Topic) -> Topic {
    let partition = |it: &snapshot::Partition| {
        let snapshot::Placement { leader, replicas, out_of_sync } = (*it.placement).clone();
        Partition { leader, replicas, out_of_sync, log: outcome(&it.log, log) }
    };
    Topic { id: topic.id.map(id), partitions: outcome(&topic.partitions, |all| all.iter().map(partition).collect()) }
}

pub fn log(log: &snapshot::Log) -> Log {
    Log { start: log.start as u64, stable: log.stable as u64, end: log.high_watermark as u64 }
}

pub fn read((position, read): (&snapshot::Position, &snapshot::Read)) -> Read {
    let found = match read {
        snapshot::Read::Record(record) => Found::Record {
            offset: record.offset as u64,
            timestamp: record.timestamp.map(|(time, _)| time),
            timestamp_type: record.timestamp.map(|(_, kind)| kind.name().to_owned()),
            size: record.size,
            stored_size: record.stored_size,
        },
        snapshot::Read::NothingBefore(offset) => Found::NothingBefore(*offset as u64),
        snapshot::Read::Denied(written) => Found::Denied { written_from: written.from, written_before: written.before },
        snapshot::Read::Failed(why) => Found::Error(fault(why)),
        snapshot::Read::Damaged(_) => {
            Found::Error(fault(&snapshot::Fault::new(snapshot::FaultKind::Client, "the batch fails its CRC check.")))
        }
    };
    let damaged = match read {
        snapshot::Read::Damaged(damage) => Some((damage.first as u64, damage.next.map(i64::cast_unsigned))),
        _ => None,
    };
    Read {
        topic: position.topic.clone(),
        partition: position.partition as u32,
        offset: position.offset as u64,
        read_committed: position.isolation == Isolation::Committed,
        found,
        damaged,
    }
}

fn first_offset(found: &Result<snapshot::FirstOffset, snapshot::Fault>) -> Outcome<FirstOffset> {
    outcome(found, |first| first.map(|(offset, timestamp)| (offset as u64, timestamp)))
}

fn searches(search: &snapshot::Search) -> Vec<Search> {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for ((topic, partition, time), found) in search {
        by_topic.entry((topic, *time)).or_default().push((*partition as u32, first_offset(found)));
    }
    by_topic.into_iter().map(|((topic, time), partitions)| Search { topic: topic.clone(), time, partitions }).collect()
}

fn config(config: &snapshot::TopicConfig) -> Config {
    Config {
        retention_ms: config.retention_ms.map(i64::cast_unsigned),
        retention_bytes: config.retention_bytes.map(i64::cast_unsigned),
        segment_ms: config.segment_ms.map(i64::cast_unsigned),
        segment_bytes: config.segment_bytes.map(i64::cast_unsigned),
        cleanup_policy: config.cleanup_policy.clone(),
        timestamp_type: config.timestamp_type.map(|kind| kind.name().to_owned()),
    }
}

//! `--describe`, with `--offsets`, `--members` or `--state`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::{Table, failure, or_dash, state_name};
use crate::analysis::lag;
use crate::render::Subject;
use crate::snapshot::{
    Fault, FaultKind, Group, GroupCommits, GroupState, KafkaRelease, Member, Membership, Name, Problem, Snapshot,
    TopicPartition,
};
use crate::words::identifying;

pub struct Described<'a> {
    pub look: &'a Snapshot,
    pub subject: Subject,
    pub is_verbose: bool,
    /// They are read only for their leader epochs.
    pub commits: &'a BTreeMap<Name, GroupCommits>,
}

impl Described<'_> {
    /// Whether the problem touches what is shown.
    pub fn needs(&self, problem: &Problem) -> bool {
        self.subject == Subject::Partitions || problem.partition.is_none()
    }

    /// Gives the groups that our own table can show, and Kafka's cannot.
    pub fn unknown(&self) -> impl Iterator<Item = Problem> {
        self.look.groups.iter().filter(|group| group.commits.is_ok()).filter_map(|group| {
            let fault = match &group.membership {
                _ if group.is_share() || group.is_streams() => Fault::new(
                    FaultKind::NotConsumerGroup,
                    "Kafka's --describe shows no streams or share group. Use laglens describe.",
                ),
                Err(fault) if fault.kind == FaultKind::Unsupported && self.subject != Subject::Partitions => {
                    fault.clone()
                }
                _ => return None,
            };
            Some(Problem::of_group(&group.name, fault))
        })
    }

    pub fn write(&self, out: &mut impl Write, stderr: &mut impl Write, problems: &[Problem]) -> io::Result<()> {
        // Kafka's tool shows a partition without a leader, and fails on anything else that it cannot measure.
        let is_shown = |it: &Problem| match it.fault.kind {
            FaultKind::NoLeader | FaultKind::UnknownTopic => it.partition.is_some(),
            FaultKind::UnknownGroup => self.look.release < KafkaRelease::Recent,
            kind => kind == FaultKind::File,
        };
        if let Some(problem) = problems.iter().find(|problem| !is_shown(problem)) {
            return failure(out, problem);
        }
        let unknown = Membership::default();
        let missing = problems.iter().filter(|it| it.fault.kind == FaultKind::UnknownGroup);
        let mut groups = BTreeMap::from_iter(self.look.groups.iter().map(|it| (&it.name, Some(it))));
        groups.extend(missing.filter_map(|it| Some((it.group.as_ref()?, None))));
        for (name, group) in groups {
            let Some(group) = group else {
                writeln!(out, "\nError: Consumer group '{}' does not exist.", identifying(name))?;
                if self.subject == Subject::Members {
                    self.members(out, name, &unknown)?;
                }
                continue;
            };
            let membership = group.membership.as_ref().unwrap_or(&unknown);
            if let Some(notice) = notice(&group.name, membership.state) {
                // With 2>&1, the notice must come just before its own group's table.
                out.flush()?;
                let _ = stderr.write_all(notice.as_bytes());
            }
            match self.subject {
                Subject::Partitions | Subject::Topics => self.offsets(out, group, membership)?,
                Subject::Members => self.members(out, name, membership)?,
                Subject::States | Subject::Groups => self.state(out, group, membership)?,
            }
        }
        Ok(())
    }

    fn offsets(&self, out: &mut impl Write, group: &Group, membership: &Membership) -> io::Result<()> {
        let Ok(commits) = &group.commits else { return Ok(()) };
        let mut members: Vec<_> = membership.with_departed().collect();
        members.sort_by_key(|member| Reverse(member.partitions.len()));
        let mut rows: Vec<(TopicPartition, Option<&Member>)> = Vec::new();
        for member in members {
            rows.extend(member.partitions.iter().map(|partition| (partition.clone(), Some(&**member))));
        }
        let owned: BTreeSet<_> = rows.iter().map(|(partition, _)| partition.clone()).collect();
        let committed = commits.iter().map(|(topic, number, _)| (topic.clone(), number));
        rows.extend(committed.filter(|partition| !owned.contains(partition)).map(|partition| (partition, None)));
        if rows.is_empty() {
            return Ok(());
        }
        let mut table = Table::new([
            ("GROUP", true),
            ("TOPIC", true),
            ("PARTITION", true),
            ("LEADER-EPOCH", self.is_verbose),
            ("CURRENT-OFFSET", true),
            ("LOG-END-OFFSET", true),
            ("LAG", true),
            ("CONSUMER-ID", true),
            ("HOST", true),
            ("CLIENT-ID", true),
        ]);
        for (partition @ (topic, number), owner) in &rows {
            let commit = commits.get(topic, *number).and_then(|commit| commit.as_ref().ok().copied());
            let log = self.look.topics.get(topic).and_then(|topic| topic.log(*number));
            let stored = self.commits.get(&group.name).and_then(|all| all.get(partition)?.as_ref());
            table.add([
                &group.name,
                topic,
                &number.to_string(),
                &or_dash(stored.and_then(|stored| stored.leader_epoch)),
                &or_dash(commit),
                &or_dash(log.map(|log| log.high_watermark)),
                &or_dash(commit.zip(log).map(|(commit, log)| lag(commit, log))),
                owner.map_or("-", |owner| &owner.consumer_id),
                owner.map_or("-", |owner| &owner.host),
                owner.map_or("-", |owner| &owner.client_id),
            ]);
        }
        writeln!(out)?;
        table.write(out)
    }

    fn members(&self, out: &mut impl Write, group: &str, membership: &Membership) -> io::Result<()> {
        let epochs = membership.epochs.as_deref();
        let has_any =
            |is_upgraded| epochs.is_some_and(|it| it.members.values().any(|it| it.is_upgraded == Some(is_upgraded)));
        let mut table = Table::new([
            ("GROUP", true),
            ("CONSUMER-ID", true),
            ("GROUP-INSTANCE-ID", membership.with_departed().any(|member| member.instance_id.is_some())),
            ("HOST", true),
            ("CLIENT-ID", true),
            ("#PARTITIONS", true),
            ("CURRENT-EPOCH", self.is_verbose),
            ("CURRENT-ASSIGNMENT", self.is_verbose),
            ("TARGET-EPOCH", self.is_verbose),
            ("TARGET-ASSIGNMENT", self.is_verbose),
            ("UPGRADED", self.is_verbose && has_any(true) && has_any(false)),
        ]);
        for member in membership.with_departed() {
            let own = epochs.and_then(|epochs| epochs.members.get(&member.consumer_id));
            table.add([
                group,
                &member.consumer_id,
                member.instance_id.as_deref().unwrap_or_default(),
                &member.host,
                &member.client_id,
                &member.partitions.len().to_string(),
                &or_dash(own.map(|own| own.epoch)),
                &or_dash(Some(assignment(&member.partitions))),
                &or_dash(epochs.map(|epochs| epochs.target_assignment)),
                &or_dash(own.map(|own| assignment(&own.target_assignment))),
                &or_dash(own.and_then(|own| own.is_upgraded)),
            ]);
        }
        writeln!(out)?;
        table.write(out)
    }

    fn state(&self, out: &mut impl Write, group: &Group, membership: &Membership) -> io::Result<()> {
        let mut table = Table::new([
            ("GROUP", true),
            ("COORDINATOR (ID)", true),
            ("ASSIGNMENT-STRATEGY", true),
            ("STATE", true),
            ("GROUP-EPOCH", self.is_verbose),
            ("TARGET-ASSIGNMENT-EPOCH", self.is_verbose),
            ("#MEMBERS", true),
        ]);
        let address = group.coordinator.and_then(|id| self.look.brokers.get(&id)?.as_ref());
        let epochs = membership.epochs.as_deref();
        table.add([
            &group.name,
            &format!("{}  ({})", or_dash(address), or_dash(group.coordinator)),
            &or_dash(membership.assignor.as_ref()),
            state_name(membership.state),
            &or_dash(epochs.map(|epochs| epochs.group)),
            &or_dash(epochs.map(|epochs| epochs.target_assignment)),
            &membership.with_departed().count().to_string(),
        ]);
        writeln!(out)?;
        table.write(out)
    }
}

fn notice(group: &str, state: GroupState) -> Option<String> {
    match state {
        GroupState::Empty => Some(format!("\nConsumer group '{}' has no active members.\n", identifying(group))),
        _ => state
            .is_rebalancing()
            .then(|| format!("\nWarning: Consumer group '{}' is rebalancing.\n", identifying(group))),
    }
}

/// As `a:0,1;b:2`. The partitions are sorted.
fn assignment(partitions: &[TopicPartition]) -> String {
    let of_topic = |same: &[TopicPartition]| {
        let numbers: Vec<_> = same.iter().map(|(_, number)| number.to_string()).collect();
        format!("{}:{}", same[0].0, numbers.join(","))
    };
    // Kafka sorts the texts, in which a colon follows each name.
    let mut topics: Vec<_> = partitions.chunk_by(|a, b| a.0 == b.0).map(of_topic).collect();
    topics.sort();
    topics.join(";")
}

//! A quota applies to a group's members, and they read at about its rate.

use std::collections::BTreeMap;

use super::evidence::{self, places};
use super::{Case, Code, Finding, severity};
use crate::analysis::activity::offset_at;
use crate::analysis::thresholds::{IN_DOUBT, RECENT};
use crate::analysis::{Observations, Row};
use crate::snapshot::{Group, Isolation, Member, Name, Position, Quota, QuotaName, Read};
use crate::words::{self, rate, shell};

/// The measured bytes may lie between these shares of a quota. The range is wide, because only a few batches were
/// measured.
const LEAST_SHARE: f64 = 0.7;
const GREATEST_SHARE: f64 = 1.5;
/// A client that is far behind gets ten seconds of its quota in one fetch, and then nothing for about twenty. So it
/// commits seldom, and reads only half of its quota.
const LEAST_SHARE_IN_BURSTS: f64 = 1.0 / 3.0;
const SECONDS_OF_A_BURST: f64 = 10.0;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let (Some(Ok(quotas)), Some(group)) =
        (&case.observed.probes.quotas, case.observed.latest().group(&case.group.name))
    else {
        return Vec::new();
    };
    let waiting = if quotas.is_empty() { Vec::new() } else { case.unexplained(|row| row.owner.is_some()) };
    let mut by_client_id = BTreeMap::<_, Vec<&Row>>::new();
    for (row, owner) in waiting.into_iter().filter_map(|row| Some((row, row.owner.as_deref()?))) {
        by_client_id.entry(&owner.client_id).or_default().push(row);
    }
    let (mut rows, mut first) = (Vec::new(), None);
    for (client_id, of_client) in by_client_id {
        let is_of_client = |row: &&Row| row.owner.as_ref().is_some_and(|it| it.client_id == *client_id);
        let own = || case.group.rows.iter().filter(is_of_client);
        let reads_in_bursts = own().filter_map(|row| row.facts()?.interval).any(|it| it >= SECONDS_OF_A_BURST);
        let least = if reads_in_bursts { LEAST_SHARE_IN_BURSTS } else { LEAST_SHARE };
        let Some((quota, mut brokers)) = reached(case, group, quotas, client_id, least) else { continue };
        // A quota holds back all that a client reads from the broker. So a partition that keeps up rules it out.
        let leader = |row: &Row| case.placement(row)?.leader;
        brokers.retain(|broker, _| !own().any(|row| leader(row) == Some(*broker) && row.moves() > 1 && row.keeps_up()));
        if brokers.is_empty() {
            continue;
        }
        rows.extend(of_client.into_iter().filter(|row| leader(row).is_some_and(|it| brokers.contains_key(&it))));
        first.get_or_insert((quota, client_id, brokers));
    }
    let Some((quota, client_id, brokers)) = first.filter(|_| !rows.is_empty()) else { return Vec::new() };

    let (whose, limit) = (name(quota, client_id), rate(quota.bytes_per_second));
    let summary = match quota.user {
        QuotaName::Absent => format!("The quota of {whose} holds the group back on {}.", places(&rows)),
        _ => format!("The quota of {whose} may hold the group back on {}.", places(&rows)),
    };
    let read = words::some_of(brokers.iter().map(|(broker, bytes)| format!("{} from broker {broker}", rate(*bytes))));
    let finding = Finding::new(Code::Throttled, severity(&rows), &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen([format!(
            "Its consumer_byte_rate is {limit} bytes a second on each broker, and its clients read about {read}."
        )])
        .because("Brokers delay the fetches of clients that are over their quota. A client that is far behind then gets only about half of it.");
    let finding = match quota.user {
        QuotaName::Absent => finding,
        _ => finding.because("Kafka does not tell a member's user, so check that this quota is theirs. If it is not, the group is too slow."),
    };
    vec![finding.say("Ask whoever runs Kafka to raise consumer_byte_rate, with kafka-configs.")]
}

/// Gives the quota that the clients with this id exhaust, and their bytes a second on each broker where they do.
fn reached<'a>(
    case: &Case,
    group: &Group,
    quotas: &'a [Quota],
    client_id: &str,
    least_share: f64,
) -> Option<(&'a Quota, BTreeMap<i32, f64>)> {
    let own = QuotaName::Named(client_id.to_owned());
    let is_replaced = |quota: &Quota| quotas.iter().any(|other| other.user == quota.user && other.client_id == own);
    let mut candidates = Vec::from_iter(quotas.iter().filter(|quota| match quota.client_id {
        QuotaName::Named(_) => quota.client_id == own,
        QuotaName::Default | QuotaName::Absent => !is_replaced(quota),
    }));
    candidates.sort_by_key(|quota| quota.user != QuotaName::Absent);
    candidates.first()?;

    let sum = |groups: &[Group], test: &dyn Fn(&Member) -> bool| {
        let mut sum = BTreeMap::<i32, f64>::new();
        for group in groups {
            for member in group.membership.iter().flat_map(|it| &it.members).filter(|member| test(member)) {
                bytes_read(case.observed, group, member)
                    .into_iter()
                    .for_each(|(broker, bytes)| *sum.entry(broker).or_default() += bytes);
            }
        }
        sum
    };
    let of_client_id = sum(&case.observed.latest().groups, &|member| member.client_id == client_id);
    let of_group = sum(std::slice::from_ref(group), &|_| true);
    candidates.into_iter().find_map(|quota| {
        let mut brokers = if quota.client_id == QuotaName::Absent { of_group.clone() } else { of_client_id.clone() };
        brokers.retain(|_, bytes| (least_share..=GREATEST_SHARE).contains(&(*bytes / quota.bytes_per_second)));
        (!brokers.is_empty()).then_some((quota, brokers))
    })
}

/// Gives the bytes a second that a member has lately read from each of its partitions' leaders.
fn bytes_read(observed: &Observations, group: &Group, member: &Member) -> Vec<(i32, f64)> {
    let (activity, now) = (observed.activity.groups.get(&group.name), observed.now());
    let of_partition = |(topic, number): &(Name, i32)| {
        let commits = activity?.commits_on(topic, *number);
        let from = (now - RECENT).max(commits.first()?.at).min(now - IN_DOUBT);
        let offsets = Some(commits.last()?.offset - offset_at(commits, from)?).filter(|offsets| *offsets > 0)?;
        let leader = observed.latest().topics.get(topic)?.partition(*number)?.placement.leader?;
        Some((leader, offsets as f64 * record_bytes(observed, topic)? / (now - from)))
    };
    member.partitions.iter().filter_map(of_partition).collect()
}

/// The mean stored size of the records that were read from a topic.
fn record_bytes(observed: &Observations, topic: &Name) -> Option<f64> {
    const MOST_RECORDS: usize = 16;
    let start = Position { topic: topic.clone(), partition: 0, offset: 0, isolation: Isolation::Committed };
    let reads = observed.probes.reads.range(start..).take_while(|(at, _)| at.topic == *topic).take(MOST_RECORDS);
    let sizes = Vec::from_iter(
        reads.filter_map(|(_, read)| if let Read::Record(it) = read { Some(it.room() as f64) } else { None }),
    );
    (!sizes.is_empty()).then(|| sizes.iter().sum::<f64>() / sizes.len() as f64)
}

fn name(quota: &Quota, client_id: &str) -> String {
    let user = match &quota.user {
        QuotaName::Absent => None,
        QuotaName::Default => Some("the default user".to_owned()),
        QuotaName::Named(user) => Some(format!("user {}", shell(user))),
    };
    let client = match quota.client_id {
        QuotaName::Absent => None,
        QuotaName::Default => Some(format!("client id {} (the default)", shell(client_id))),
        QuotaName::Named(_) => Some(format!("client id {}", shell(client_id))),
    };
    Vec::from_iter(user.into_iter().chain(client)).join(" with ")
}

impl Finding {
    /// A quota that could not be read has not been ruled out.
    pub(super) fn may_be_a_quota(self, case: &Case) -> Self {
        match &case.observed.probes.quotas {
            Some(Err(fault)) => {
                self.because(&format!("A client quota may be the cause. Quotas could not be read: {}", fault.message))
            }
            _ => self,
        }
    }
}

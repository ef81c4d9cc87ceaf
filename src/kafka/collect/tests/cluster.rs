//! A scripted cluster behind the transport, on a clock that moves only while the look waits.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::kafka::api::*;
use crate::kafka::deadline::Clock;
use crate::snapshot::*;

/// Times are milliseconds since the look began.
pub type Millis = u64;

pub const BROKERS: [i32; 3] = [1, 2, 3];
const DIRECT_SILENCE: Millis = 1_500;
pub const NEVER: Millis = 1 << 40;

pub struct ManualClock {
    start: Instant,
    elapsed: AtomicU64,
}

impl ManualClock {
    pub fn millis(&self) -> Millis {
        self.elapsed.load(Ordering::Relaxed)
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Instant {
        self.start + Duration::from_millis(self.millis())
    }
}

/// A partition is led by one broker, and after a handover by another, or by the same after a restart.
#[derive(Debug, Clone)]
pub struct Leadership {
    pub before: i32,
    pub after: i32,
    /// A topic's partition has no leader meanwhile. A coordinator is loading.
    pub handover: Range<Millis>,
}

impl Leadership {
    pub fn steady(broker: i32) -> Self {
        Self { before: broker, after: broker, handover: NEVER..NEVER }
    }

    fn at(&self, now: Millis) -> i32 {
        if now < self.handover.start { self.before } else { self.after }
    }
}

#[derive(Debug, Clone)]
pub struct Silence {
    pub broker: i32,
    pub during: Range<Millis>,
    /// Otherwise the requests are lost.
    pub answers_late: bool,
}

#[derive(Debug, Clone)]
pub struct Reader {
    pub topic: Name,
    pub lag: i64,
    pub is_live: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Script {
    pub topics: BTreeMap<Name, Vec<Leadership>>,
    pub groups: BTreeMap<Name, Reader>,
    /// The partitions of the offsets topic.
    pub coordinators: Vec<Leadership>,
    pub silences: Vec<Silence>,
    /// So many records come to each partition in a millisecond.
    pub rate: i64,
    pub longest_delay: Millis,
    /// The direct client declines this share of its requests.
    pub declined: f64,
    /// Broker 1 takes this much longer to list its groups.
    pub slow_listing: Millis,
    /// Where it is set, every broker has a replica of every partition, and followers are so far behind.
    pub follower_lag: Option<i64>,
    pub seed: u64,
}

impl Script {
    pub fn high_watermark(&self, partition: i32, now: Millis) -> i64 {
        1_000 * i64::from(partition + 1) + self.rate * now as i64
    }

    pub fn membership(&self, group: &Name) -> Membership {
        let Some(Reader { topic, is_live: true, .. }) = self.groups.get(group) else {
            return Membership::without_members(GroupState::Empty, Some(Protocol::Classic));
        };
        let partitions = (0..).take(self.topics[topic].len()).map(|number| (topic.clone(), number)).collect();
        let members = vec![Member { consumer_id: group.to_string(), partitions, ..Member::default() }.into()];
        Membership { members, ..Membership::without_members(GroupState::Stable, Some(Protocol::Classic)) }
    }

    /// Counts the groups that other brokers coordinate.
    pub fn groups_without(&self, broker: i32) -> usize {
        self.groups.keys().filter(|it| self.coordinates(broker, it, 0) == Err(ErrorCode::NOT_COORDINATOR)).count()
    }

    fn coordinates(&self, broker: i32, group: &str, now: Millis) -> Result<(), ErrorCode> {
        match &self.coordinators[partition_of(group, self.coordinators.len()).unwrap() as usize] {
            it if it.at(now) != broker => Err(ErrorCode::NOT_COORDINATOR),
            it if it.handover.contains(&now) => Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS),
            _ => Ok(()),
        }
    }

    fn offsets(&self, group: &Name, now: Millis) -> GroupOffsets {
        let topic = |Reader { topic, lag, .. }: &Reader| {
            let offset = |number| (number, Ok(self.high_watermark(number, now) - lag));
            (topic.clone(), (0..).take(self.topics[topic].len()).map(offset).collect())
        };
        GroupOffsets { topics: self.groups.get(group).map(topic).into_iter().collect(), ..GroupOffsets::default() }
    }

    fn metadata(&self, topic: &str, now: Millis) -> Result<TopicMetadata, ErrorCode> {
        let is_offsets = topic == OFFSETS_TOPIC;
        let all = if is_offsets { Some(&self.coordinators) } else { self.topics.get(topic) };
        let placement = |it: &Leadership| {
            let leader = (is_offsets || !it.handover.contains(&now)).then(|| it.at(now));
            let replicas = self.follower_lag.map_or(Vec::new(), |_| BROKERS.into());
            Arc::new(Placement { leader, replicas, ..Placement::default() })
        };
        Ok(TopicMetadata {
            id: None,
            partitions: all.ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?.iter().map(placement).collect(),
        })
    }

    fn answer(&self, broker: i32, request: &AnyRequest, now: Millis) -> AnyResponse {
        let here = |group: &Name| self.coordinates(broker, group, now);
        match request {
            AnyRequest::DescribeCluster(_) => {
                AnyResponse::DescribeCluster(BROKERS.map(|id| Broker { id, address: None }).into())
            }
            // Like Kafka just after a restart, it leaves out what it has not loaded and reports no error.
            AnyRequest::ListGroups(_) => {
                let listing = |name: &Name| {
                    let Membership { state, protocol, .. } = self.membership(name);
                    Listing::new(name.clone(), state, protocol)
                };
                let groups = self.groups.keys().filter(|group| here(group).is_ok()).map(listing).collect();
                AnyResponse::ListGroups(ListedGroups { groups, ..ListedGroups::default() })
            }
            AnyRequest::OffsetFetch(it) => {
                AnyResponse::OffsetFetch(it.groups.iter().map(|it| here(it).map(|()| self.offsets(it, now))).collect())
            }
            AnyRequest::DescribeGroups(it) => {
                AnyResponse::DescribeGroups(it.groups.iter().map(|it| here(it).map(|()| self.membership(it))).collect())
            }
            AnyRequest::Metadata(it) => {
                AnyResponse::Metadata(it.topics.iter().map(|it| (it.clone(), self.metadata(it, now))).collect())
            }
            AnyRequest::ListOffsets(ListOffsets { spec, partitions }) => {
                let offset = |(topic, number): &TopicPartition| match &self.topics[topic][*number as usize] {
                    it if it.at(now) != broker || it.handover.contains(&now) => Err(ErrorCode::NOT_LEADER_OR_FOLLOWER),
                    _ if *spec == OffsetSpec::LogStart => Ok(0),
                    _ => Ok(self.high_watermark(*number, now)),
                };
                let listed = |it: &TopicPartition| (it.clone(), offset(it).map(|it| Some((it, Default::default()))));
                AnyResponse::ListOffsets(partitions.iter().map(listed).collect())
            }
            AnyRequest::ListReplicaEnds(it) => {
                let end = |place @ (topic, number): &TopicPartition| {
                    let is_follower = self.topics[topic][*number as usize].at(now) != broker;
                    if is_follower && it.as_consumer {
                        return (place.clone(), Err(ErrorCode::NOT_LEADER_OR_FOLLOWER));
                    }
                    (
                        place.clone(),
                        Ok(self.high_watermark(*number, now)
                            - if is_follower { self.follower_lag.unwrap_or(0) } else { 0 }),
                    )
                };
                AnyResponse::ListReplicaEnds(it.partitions.iter().map(end).collect())
            }
            write => panic!("a look sent {write:?}"),
        }
    }
}

pub struct Cluster<'a> {
    script: &'a Script,
    pub clock: Arc<ManualClock>,
    random: fastrand::Rng,
    /// The key has the time of the answer. A request that is `None` will be declined.
    due: BTreeMap<(Millis, Ticket), (i32, Option<AnyRequest>)>,
    direct: BTreeSet<Ticket>,
    pub requests: usize,
}

impl<'a> Cluster<'a> {
    pub fn new(script: &'a Script) -> Self {
        let clock = Arc::new(ManualClock { start: Instant::now(), elapsed: AtomicU64::new(0) });
        Self {
            script,
            clock,
            random: fastrand::Rng::with_seed(script.seed),
            due: BTreeMap::new(),
            direct: BTreeSet::new(),
            requests: 0,
        }
    }
}

impl Transport for Cluster<'_> {
    fn send(&mut self, broker: i32, request: &AnyRequest, route: Route, _: Duration) -> Ticket {
        let is_one_piece = || request.clone().split_for_librdkafka().len() == 1;
        assert!(route != Route::Librdkafka || is_one_piece(), "librdkafka was given {request:?}");
        let (now, is_listing) = (self.clock.millis(), matches!(request, AnyRequest::ListGroups(_)));
        let is_direct = route == Route::DirectFirst;
        let start = match self.script.silences.iter().find(|it| it.broker == broker && it.during.contains(&now)) {
            Some(Silence { answers_late: true, during, .. }) => during.end,
            Some(_) => NEVER,
            None => now,
        };
        self.requests += 1;
        let work = if is_listing && broker == 1 { self.script.slow_listing } else { 0 };
        let at = start + work + self.random.u64(0..=self.script.longest_delay);
        let is_declined = is_direct && (self.random.f64() < self.script.declined || at > now + DIRECT_SILENCE);
        let at = if is_declined { at.min(now + DIRECT_SILENCE) } else { at };
        self.direct.extend(is_direct.then_some(self.requests));
        self.due.insert((at, self.requests), (broker, (!is_declined).then(|| request.clone())));
        self.requests
    }

    fn poll(&mut self, timeout: Duration) -> Option<(Ticket, Delivery)> {
        let until = self.clock.millis() + timeout.as_micros().div_ceil(1000) as u64;
        let next = self.due.first_entry().filter(|next| next.key().0 <= until).map(|next| next.remove_entry());
        self.clock.elapsed.fetch_max(next.as_ref().map_or(until, |((at, _), _)| *at), Ordering::Relaxed);
        let ((at, ticket), (broker, request)) = next?;
        Some((
            ticket,
            request.map_or(Delivery::Declined, |it| Delivery::Response(Ok(self.script.answer(broker, &it, at)))),
        ))
    }

    fn may_decline(&self, ticket: Ticket) -> bool {
        self.direct.contains(&ticket)
    }

    fn brokers(&self) -> Vec<i32> {
        BROKERS.into()
    }

    fn address(&self, _: i32) -> Option<String> {
        None
    }

    fn set_brokers(&mut self, _: Vec<Broker>) {}

    fn last_answered(&self) -> Option<i32> {
        None
    }

    fn is_down(&self, _: i32) -> bool {
        false
    }

    fn is_throttled(&self, _: i32) -> bool {
        false
    }

    fn silence_of(&self, broker: i32) -> Fault {
        Fault { broker: Some(broker), ..Fault::new(FaultKind::Timeout, "it is silent") }
    }

    fn unreachable(&self) -> Fault {
        Fault::new(FaultKind::Connection, "all are silent")
    }

    fn cluster_id(&self) -> Option<Name> {
        None
    }
}

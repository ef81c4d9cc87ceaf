//! Replication lag: each follower's, and what they add up to on each broker.

use std::collections::BTreeMap;

use super::facts::{MemberCommits, Partition};
use super::thresholds::SAME_COMMIT;
use super::trend::{self, MemberTrend};
use super::{Observations, Status, Trend};
use crate::snapshot::{Follower, Problem};

#[derive(Debug, Clone)]
pub struct ReplicasReport {
    /// Sorted by topic, partition and broker.
    pub followers: Vec<FollowerReport>,
    /// Sorted by id.
    pub brokers: Vec<BrokerReport>,
    /// The number of partitions that have only their leader.
    pub unreplicated: usize,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone)]
pub struct FollowerReport {
    pub follower: Follower,
    pub lag: Option<i64>,
    pub trend: Option<Trend>,
    pub catch_up_seconds: Option<f64>,
    /// Whether the follower was behind for the whole window, and copied nothing.
    pub is_stalled: bool,
}

/// The followers on one broker. Its lags are lower bounds if any of those is unknown.
#[derive(Debug, Clone)]
pub struct BrokerReport {
    pub id: i32,
    pub followers: usize,
    pub out_of_sync: usize,
    pub unknown: usize,
    pub total_lag: Option<i64>,
    pub max_lag: Option<i64>,
    pub trend: Option<Trend>,
    pub catch_up_seconds: Option<f64>,
    pub status: Status,
}

/// A follower's lag can be negative: after an election it is ahead of its leader until it has truncated its log.
pub fn lag(follower: &Follower) -> Option<i64> {
    follower.ends().map(|(leader, own)| leader - own)
}

impl ReplicasReport {
    pub(super) fn new(observed: &Observations) -> Self {
        let replicas = &observed.latest().replicas;
        let followers: Vec<_> = replicas.followers.iter().map(|it| FollowerReport::new(observed, it)).collect();
        let (mut problems, mut brokers) = (replicas.problems.clone(), BTreeMap::<_, Vec<_>>::new());
        for report @ FollowerReport { follower, .. } in &followers {
            brokers.entry(follower.broker).or_default().push(report);
            let problem =
                |fault| Problem { partition: Some(follower.partition), ..Problem::of_topic(&follower.topic, fault) };
            problems.extend(follower.fault().cloned().map(problem));
        }
        let brokers = brokers.into_iter().map(|(id, followers)| BrokerReport::new(id, &followers)).collect();
        Self { followers, brokers, unreplicated: replicas.single_replicas, problems }
    }
}

impl FollowerReport {
    fn new(observed: &Observations, follower: &Follower) -> Self {
        let lag = lag(follower);
        let (trend, catch_up_seconds, is_stalled) =
            lag.and_then(|lag| follow(observed, follower, lag)).unwrap_or_default();
        Self { follower: follower.clone(), lag, trend, catch_up_seconds, is_stalled }
    }

    pub fn status(&self) -> Status {
        match self.lag {
            None => Status::Unknown,
            Some(lag) if lag < 0 || !self.follower.is_in_sync => Status::Warning,
            // Kafka takes 30s by default to drop a follower from the ISR, so this warns earlier.
            Some(_) if self.is_stalled || self.trend == Some(Trend::Growing) => Status::Warning,
            Some(_) => Status::Ok,
        }
    }

    /// Whether it has anything to copy, or anything is wrong.
    pub fn is_lagging(&self) -> bool {
        self.lag != Some(0) || !self.follower.is_in_sync
    }
}

/// Gives a follower's trend, the seconds until it has caught up, and whether it is stalled. It advances fetch by fetch,
/// as a consumer does commit by commit, so the same code judges both.
fn follow(observed: &Observations, follower: &Follower, lag: i64) -> Option<(Option<Trend>, Option<f64>, bool)> {
    let (now, seconds) = (observed.now(), observed.sampled_seconds()?);
    let known = observed.activity.followers.get(&(follower.topic.clone(), follower.partition, follower.broker))?;
    let (commits, ends) = (&known.copied.moves[..], &known.leader_ends);
    let partitions = [Partition {
        topic: &follower.topic,
        number: follower.partition,
        owner: None,
        has_commit: true,
        commits,
        logged_at: None,
        ends,
        backlog: None,
    }];
    let (written, _) = trend::produce_rate(&partitions[0], now, seconds)?;
    let (last, start) = (commits.last()?, now - seconds + SAME_COMMIT / 10.0);
    if lag <= 0 {
        return Some(((lag == 0).then_some(Trend::Steady), (lag == 0).then_some(0.0), false));
    }
    // Unlike a consumer, a follower has no reason to rest while it is behind.
    if (!last.is_move() || last.at <= start) && ends.first_seen(last.offset)? <= start.max(ends.points.first()?.at) {
        return Some((Some(if written > 0.0 { Trend::Growing } else { Trend::Steady }), None, true));
    }
    let pace = MemberTrend::of(&MemberCommits::new(&partitions, vec![0]), now, seconds);
    Some((pace.trend, pace.drain_rate.map(|rate| lag as f64 / rate), false))
}

impl BrokerReport {
    fn new(id: i32, all: &[&FollowerReport]) -> Self {
        let lags = all.iter().filter_map(|it| it.lag);
        // The small lag of a follower that is in sync needs no time to catch up.
        let keeps_up = |it: &FollowerReport| it.status() == Status::Ok && it.trend == Some(Trend::Steady);
        let times = all.iter().map(|it| it.catch_up_seconds.or(keeps_up(it).then_some(0.0)));
        let all_trends_known = all.iter().all(|it| it.trend.is_some());
        Self {
            id,
            followers: all.len(),
            out_of_sync: all.iter().filter(|it| !it.follower.is_in_sync).count(),
            unknown: all.len() - lags.clone().count(),
            total_lag: lags.clone().map(|lag| lag.max(0)).reduce(i64::saturating_add),
            max_lag: lags.max(),
            trend: all.iter().filter_map(|it| it.trend).max().filter(|it| all_trends_known || *it == Trend::Growing),
            catch_up_seconds: times.reduce(|one, other| Some(one?.max(other?))).flatten(),
            status: all.iter().map(|it| it.status()).max().unwrap_or(Status::Ok),
        }
    }
}

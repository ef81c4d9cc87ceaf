//! The thresholds of verdicts. Times are in seconds.

/// Once a record has waited this long, its group is in doubt, and the group's past is read.
/// It is three times the default of `auto.commit.interval.ms`.
pub const IN_DOUBT: f64 = 15.0;
/// The longest commit interval that is assumed without proof: Kafka Connect's `offset.flush.interval.ms`.
pub const SLOW_COMMIT_INTERVAL: f64 = 60.0;
/// A commit is late after this many commit intervals, plus the slack for one slow poll.
pub const LATE_INTERVALS: f64 = 1.25;
pub const LATE_SLACK: f64 = 10.0;
/// After this long even a slow commit is late, so a wait needs evidence that it is harmless.
pub const LONG_WAIT: f64 = LATE_INTERVALS * SLOW_COMMIT_INTERVAL + LATE_SLACK;
/// The default of `session.timeout.ms`.
pub const SESSION_TIMEOUT: f64 = 45.0;
/// A consumer that was killed holds its partitions until its session ends. Only then can its successor commit.
pub const RESTART: f64 = SESSION_TIMEOUT + LATE_SLACK;
/// A long wait is critical after this many commit intervals.
pub const CRITICAL_INTERVALS: f64 = 3.0;
/// The commit interval is learnt from this many of a member's latest commits.
pub const HABIT_COMMITS: usize = 8;

/// How many runs of a job show how often it runs.
pub const JOB_RUNS: f64 = 4.0;

/// A consumer that fails on a record leaves within this long of getting its partition.
pub const BRIEF_STAY: f64 = 15.0;
/// A member is at work again once it has committed this often. One commit may be a single poll between two retries.
pub const COMMITS_OF_A_RECOVERY: usize = 3;
/// A deployment or a change of scale can rebalance a group this often during one wait.
pub const REBALANCES_OF_A_DEPLOYMENT: usize = 3;
/// Commits that are closer than this count as one, since some clients send a request for each partition.
pub const SAME_COMMIT: f64 = 0.5;
/// The clocks of producers, brokers and this machine may differ by this much.
pub const CLOCK_SKEW: f64 = 5.0;

/// The default of `max.poll.records`.
pub const POLL_RECORDS: i64 = 500;
/// The default of `max.poll.interval.ms`. A member that takes longer over a poll is expelled.
pub const LONGEST_POLL: f64 = 300.0;
/// While a slow member's polls fill up, each takes at most this many times as long as the one before.
pub const POLL_GROWTH: f64 = 4.0;
/// Polls show a member to be too slow once each takes this many times as long as the one before.
pub const POLLS_THAT_GROW: f64 = 1.5;
/// The order of turns can change from round to round, so it takes three turns of one partition to show that another
/// has missed a whole round.
pub const TURNS_OF_A_MISSED_ROUND: usize = 3;
/// The default of `max.partition.fetch.bytes`, with room for batches that differ in size.
pub const USUAL_TURN_BYTES: f64 = 1.25 * 1_048_576.0;
/// The most uncompressed bytes in one turn. A turn is up to 1 MB of compressed records, and seldom unpacks to more.
pub const LARGEST_TURN_BYTES: f64 = 16.0 * 1_048_576.0;
/// A little under `share.record.lock.duration.ms`, which is 30s, so that the default window of `check` is enough to see
/// a lock expire.
pub const SHARE_LOCK: f64 = 28.0;

/// A gate that can only watch for an event passes after this long without one. That is just within its default window.
pub const WATCHED: f64 = 28.0;
/// Rates are measured over this long, and a rewind or a skip is flagged for as long.
pub const RECENT: f64 = LONG_WAIT;
/// Lag is compared over this long.
pub const TREND_SPAN: f64 = 600.0;
/// Stale records are a warning unless their backlog drains within this long.
pub const SLOW_DRAIN: f64 = 3600.0;
/// It takes this many commits to tell a trend from one burst.
pub const COMMITS_OF_A_TREND: usize = 3;
/// Records come by chance, so lag that changes by fewer than this may show nothing.
pub const CHANCE_RECORDS: f64 = 25.0;
/// Lag that rises by less than a commit at a time counts as growing once it has risen so often in a row.
pub const RISES_OF_SLOW_GROWTH: usize = 4;

/// A step of the commit by fewer offsets is never taken for a skip because of its size.
pub const SMALLEST_LEAP: i64 = 100;
/// A step is a skip if the consumer must have been this many times as fast as before.
pub const IMPOSSIBLE_SPEED_UP: f64 = 10.0;
/// More steps in a row than this without members come from a consumer that needs no membership, and not from resets.
pub const MOST_RESETS: usize = 3;

/// A member is slow if a peer that keeps up is this many times as fast. A peer with a backlog must be faster by the
/// next constant, since its pace is only roughly known.
pub const FASTER_PEER: f64 = 1.2;
pub const FASTER_PEER_WITH_A_BACKLOG: f64 = 2.0;
/// A partition is hot if it gets this many times the mean of its topic's other partitions.
pub const HOT_PARTITION: f64 = 3.0;
/// A loss further away than this is no risk. Otherwise every stopped consumer on every topic would have one.
pub const RETENTION_HORIZON: f64 = 86_400.0;

/// A topic's input has surged once it is this many times what it was.
pub const SURGE: f64 = 3.0;
/// A member has slowed down once it handles no more than this share of what it did.
pub const SLOWED_DOWN: f64 = 0.75;
/// A member that handles under this share, both of its earlier pace and of its input, has as good as stopped.
pub const TRICKLE: f64 = 0.1;
/// A Streams application reports its restore once a minute. One whose report stays the same for this long has stalled.
pub const STALLED_RESTORE: f64 = CRITICAL_INTERVALS * 60.0;

/// `diagnose` reads this much of a named group's past, and reports a skip for as long.
pub const LATEST_SKIP: f64 = 900.0;
/// A partition is at risk, even if it is otherwise healthy, once it has used up this share of its retention.
pub const NEAR_RETENTION: f64 = 0.8;
/// A shorter silence on a topic is no finding, however busy the topic was.
pub const SHORTEST_SILENCE: f64 = 30.0;

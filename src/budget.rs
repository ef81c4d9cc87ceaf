//! All that the questions after a look may cost: time, rounds, searches and bytes. docs/footprint.md has the totals.

/// The share of the time left that each step may take. The rest is for the steps after it.
pub const TIME_FOR_AGES: f64 = 2.0 / 3.0;
pub const TIME_FOR_THE_OFFSETS_TOPIC: f64 = 0.5;
pub const TIME_FOR_THE_BROKERS_CLOCK: f64 = 2.0 / 3.0;
pub const TIME_FOR_A_LOG_TO_GROW: f64 = 0.25;
pub const TIME_FOR_PAST_LOG_ENDS: f64 = 1.0 / 3.0;
pub const TIME_FOR_A_CHART: f64 = 0.5;

/// The longest look at other groups, once a chosen one has a fault that they may share.
pub const TIME_FOR_OTHER_GROUPS: std::time::Duration = std::time::Duration::from_secs(3);

/// The rounds for ages, after the first. A read can show that another is needed, as at an open transaction, and a denied
/// read calls for searches.
pub const FURTHER_ROUNDS_FOR_AGES: usize = 4;

/// The searches for past log ends. Each costs its broker a look-up in one partition.
pub const MOST_SEARCHES: usize = 25_000;
/// How many of them go into one round, so that time runs out between two rounds and not within one.
pub const SEARCHES_OF_A_ROUND: usize = 6000;

/// Beyond what settles a group's status, so many of its partitions are read for its findings.
pub const MOST_READS_OF_A_GROUP: usize = 16;
/// The reads that tell, for a chart, whether records or only markers waited.
pub const MOST_READS_FOR_A_CHART: usize = 200;
/// The bytes of the records that one round reads at commits.
pub const MOST_RECORD_BYTES: usize = 256 << 20;

/// The searches that show a silent topic's earlier traffic.
pub const SEARCHES_OF_A_SILENT_TOPIC: usize = 2000;
/// The longest wait within one look, to see whether a topic with old timestamps still grows.
pub const LONGEST_WAIT_FOR_A_WRITE: std::time::Duration = std::time::Duration::from_secs(5);
/// The further reads that tell how near to their retention the groups in doubt are.
pub const MOST_READS_FOR_RETENTION: usize = 2000;

/// How many of a hot partition's latest offsets are sampled for their keys, and on how many partitions.
pub const KEY_SAMPLE: i64 = 500;
pub const MOST_KEY_SAMPLES: usize = 3;
/// The open transactions whose producers are looked up.
pub const MOST_TRANSACTIONS: usize = 100;

/// How much of the offsets topic one read may take.
#[derive(Debug, Clone, Copy)]
pub struct ReadBudget {
    /// The offsets of the first run and of the longest, shared among all partitions. A run that is cut short is of no
    /// use, so none is very long.
    pub first_run: i64,
    pub longest_run: i64,
    /// The offsets to read before the span, shared among all partitions. They show what held when the span began.
    pub lead_in: i64,
    /// How many bytes to read beyond the span that a verdict needs.
    pub optional_bytes: usize,
    /// How many more for each partition of the groups whose past is read.
    pub optional_bytes_of_a_commit: usize,
    pub most_bytes: usize,
    /// How much memory the commits and members that were found may take.
    pub most_kept_bytes: usize,
}

impl ReadBudget {
    pub const USUAL: Self = Self {
        first_run: 32_000,
        longest_run: 256_000,
        lead_in: 20_000,
        optional_bytes: 12 << 20,
        optional_bytes_of_a_commit: 100,
        most_bytes: 256 << 20,
        most_kept_bytes: 24 << 20,
    };
}

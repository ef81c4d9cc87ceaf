//! How much of the offsets topic one read may take.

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
        most_bytes: 256 << 20,
        most_kept_bytes: 24 << 20,
    };
}

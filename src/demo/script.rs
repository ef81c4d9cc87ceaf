//! Who writes and reads what in the demo.

pub struct Topic {
    pub name: &'static str,
    pub partitions: i32,
    /// Records a second, on each partition.
    pub rate: i64,
    /// Records that each partition has when the demo starts, dated as if written at that rate.
    pub past: i64,
}

pub struct Group {
    pub name: &'static str,
    pub topic: &'static Topic,
    /// The commit, from the partition, its log end and the seconds since the start.
    pub commit: fn(i32, i64, f64) -> i64,
}

const ORDERS: Topic = Topic { name: "orders", partitions: 3, rate: 10, past: 4_200 };
const CLICKS: Topic = Topic { name: "clicks", partitions: 2, rate: 100, past: 3_000 };
const PAYMENTS: Topic = Topic { name: "payments", partitions: 2, rate: 5, past: 600 };

pub const TOPICS: [&Topic; 3] = [&ORDERS, &CLICKS, &PAYMENTS];

pub const GROUPS: [Group; 4] = [
    // Keeps up.
    Group { name: "billing", topic: &PAYMENTS, commit: |_, end, _| end },
    // Stuck on one record of one partition.
    Group {
        name: "orders-service",
        topic: &ORDERS,
        commit: |partition, end, _| if partition == 1 { 480 } else { end },
    },
    // Reads 30 a second of the 100 that are written.
    Group { name: "analytics", topic: &CLICKS, commit: |_, _, seconds| 1_800 + (30.0 * seconds) as i64 },
    // One offset was copied from another cluster.
    Group { name: "mirror", topic: &PAYMENTS, commit: |partition, end, _| if partition == 0 { 90_000 } else { end } },
];

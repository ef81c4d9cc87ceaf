//! Who writes and reads what in the demo.

use crate::snapshot::{GroupState, Member, Membership, Subscription};

pub struct Topic {
    pub name: &'static str,
    pub partitions: i32,
    /// Records a second, on each partition.
    pub rate: i64,
    /// Records that each partition has when the demo starts, dated as if written at that rate.
    pub past: i64,
}

impl Topic {
    /// Gives a record's timestamp, in milliseconds from the demo's start.
    pub fn written_at(&self, offset: i64) -> i64 {
        (offset - self.past) * 1000 / self.rate
    }

    /// Gives the first offset whose timestamp is at least that late.
    pub fn first_from(&self, millis: i64) -> i64 {
        (self.past + (millis as f64 * self.rate as f64 / 1000.0).ceil() as i64).max(0)
    }
}

pub struct Group {
    pub name: &'static str,
    pub topic: &'static Topic,
    /// Whether the client that commits plays a member, which owns every partition.
    pub has_member: bool,
    pub host: &'static str,
    /// The commit, from the partition, its log end and the seconds since the start, which are negative in the past.
    pub commit: fn(i32, i64, f64) -> i64,
}

impl Group {
    pub fn membership(&self) -> Membership {
        let empty = Membership::without_members(GroupState::Empty, None);
        if !self.has_member {
            return empty;
        }
        let member = Member {
            consumer_id: format!("{}-1-demo", self.name),
            client_id: format!("{}-1", self.name),
            instance_id: None,
            host: self.host.to_owned(),
            partitions: (0..self.topic.partitions).map(|partition| (self.topic.name.into(), partition)).collect(),
            subscription: Some(Subscription::of([self.topic.name.into()])),
            ..Member::default()
        };
        Membership { state: GroupState::Stable, members: vec![member.into()], ..empty }
    }
}

const ORDERS: Topic = Topic { name: "orders", partitions: 3, rate: 10, past: 4_200 };
const CLICKS: Topic = Topic { name: "clicks", partitions: 2, rate: 100, past: 9_000 };
const PAYMENTS: Topic = Topic { name: "payments", partitions: 2, rate: 5, past: 600 };

pub const TOPICS: [&Topic; 3] = [&ORDERS, &CLICKS, &PAYMENTS];

const LOCAL: &str = "/127.0.0.1";
pub const HUNG: &str = "/10.0.3.7";

pub const GROUPS: [Group; 7] = [
    // Keeps up.
    Group { name: "billing", topic: &PAYMENTS, has_member: true, host: LOCAL, commit: |_, end, _| end },
    // Stuck on one record of one partition.
    Group {
        name: "orders-service",
        topic: &ORDERS,
        has_member: true,
        host: LOCAL,
        commit: |partition, end, _| if partition == 1 { end.min(480) } else { end },
    },
    // Reads 30 a second of the 100 that are written.
    Group {
        name: "analytics",
        topic: &CLICKS,
        has_member: true,
        host: LOCAL,
        commit: |_, _, seconds| 2_700 + (30.0 * seconds) as i64,
    },
    // Its offsets are copied from another cluster, and one of them does not fit.
    Group {
        name: "mirror",
        topic: &PAYMENTS,
        has_member: false,
        host: LOCAL,
        commit: |partition, end, _| if partition == 0 { 90_000 } else { end },
    },
    // These three have stood still since their host hung, 100 seconds before the start.
    Group { name: "emails", topic: &ORDERS, has_member: true, host: HUNG, commit: |_, end, _| end.min(3_200) },
    Group { name: "invoices", topic: &PAYMENTS, has_member: true, host: HUNG, commit: |_, end, _| end.min(100) },
    Group { name: "shipping", topic: &ORDERS, has_member: true, host: HUNG, commit: |_, end, _| end.min(3_210) },
];

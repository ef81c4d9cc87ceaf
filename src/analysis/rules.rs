//! The verdict on a partition on which records wait. The first rule that holds decides.
//!
//! docs/verdicts.md shows the same table, and a test holds the two equal.

use super::facts::Facts;
use super::flag::Status;

use super::trend::Trend;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    DamagedBatch,
    CrashLoop,
    WithinLimit,
    NeverCommitted,
    OpenTransaction,
    LessThanACommit,
    PassedOver,
    MissedItsTurn,
    Rebalancing,
    SilentMember,
    Growing,
    WithinHabit,
    TakingTurns,
    Unproven,
    Late,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    pub rule: Rule,
    pub status: Status,
    pub facts: Facts,
}

pub struct TableRow {
    pub rule: Rule,
    pub name: &'static str,
    /// The manual has these two texts.
    #[cfg_attr(not(test), expect(dead_code))]
    pub words: [&'static str; 2],
    /// It gives `None` if the rule does not hold. The trend is that of the partition's member.
    status: fn(&Facts, Option<Trend>) -> Option<Status>,
}

pub const TABLE: [TableRow; 15] = [
    TableRow {
        rule: Rule::DamagedBatch,
        name: "damaged-batch",
        words: ["The next batch fails its CRC check", "Warning. Critical once the commit is late"],
        status: |it, _| it.is_damaged.then(|| critical_if(is_late(it))),
    },
    TableRow {
        rule: Rule::CrashLoop,
        name: "crash-loop",
        words: ["Two owners have left without a commit here, and one of them had only just started", "Critical"],
        status: |it, _| (it.owners_lost > 1 && it.has_crashed).then_some(Status::Critical),
    },
    TableRow {
        rule: Rule::WithinLimit,
        name: "within-limit",
        words: ["No record is older than the group's `max-age`, and the wait would otherwise be in doubt", "OK"],
        status: |it, trend| {
            let is_in_doubt = |verdict: Verdict| verdict.status != Status::Ok || !verdict.rule.is_at_work();
            (it.is_within_limit && decide(Facts { is_within_limit: false, ..*it }, trend).is_some_and(is_in_doubt))
                .then_some(Status::Ok)
        },
    },
    TableRow {
        rule: Rule::NeverCommitted,
        name: "never-committed",
        words: ["Its owner has made no commit here, and the wait is long", "Warning"],
        status: |it, _| (!it.has_commit && it.wait > it.thresholds.long).then_some(Status::Warning),
    },
    TableRow {
        rule: Rule::OpenTransaction,
        name: "open-transaction",
        words: ["An open transaction holds the records back, and the commit is late", "By the length of the wait"],
        status: |it, _| {
            (it.is_held_back && believed_wait(it) > it.thresholds.late).then(|| by_length(it, believed_wait(it)))
        },
    },
    TableRow {
        rule: Rule::LessThanACommit,
        name: "less-than-a-commit",
        words: [
            "The commit is late, but fewer records wait than the member has lately committed at once. A sink may hold them in a buffer",
            "Warning once the wait is long",
        ],
        status: |it, _| {
            (is_late(it) && it.is_less_than_a_commit).then(|| warning_if(believed_wait(it) > it.thresholds.long))
        },
    },
    TableRow {
        rule: Rule::PassedOver,
        name: "passed-over",
        words: [
            "The commit is late, and the member has twice fetched and committed newer records elsewhere",
            "Warning. Critical by the length of the wait, unless its last wait was as long",
        ],
        status: |it, _| {
            let seconds = if it.has_waited_as_long { it.silence } else { believed_wait(it) };
            (is_late(it) && it.is_passed_over).then(|| critical_if(seconds > it.thresholds.critical))
        },
    },
    TableRow {
        rule: Rule::MissedItsTurn,
        name: "missed-its-turn",
        words: [
            "The wait is long, and the member's other partitions have had a whole round of turns",
            "Warning. Critical by the length of the wait",
        ],
        status: |it, _| {
            (it.wait > it.thresholds.long && it.has_missed_a_round)
                .then(|| critical_if(it.wait > it.thresholds.critical))
        },
    },
    TableRow {
        rule: Rule::Rebalancing,
        name: "rebalancing",
        words: [
            "Two owners have left without a commit here, or the member is silent while the group keeps rebalancing",
            "By the length of the wait",
        ],
        status: |it, _| {
            let seconds = if it.owners_lost > 1 { it.wait } else { it.silence };
            ((it.owners_lost > 1 || it.is_rebalancing) && seconds > it.thresholds.warning)
                .then(|| by_length(it, seconds))
        },
    },
    TableRow {
        rule: Rule::SilentMember,
        name: "silent-member",
        words: [
            "The member has made no commit at all, for longer than a restart takes",
            "By the length of the silence",
        ],
        status: |it, _| (it.has_commit && it.silence > it.thresholds.warning).then(|| by_length(it, it.silence)),
    },
    TableRow {
        rule: Rule::Growing,
        name: "growing",
        words: ["The member commits on time, but its lag grows and a record is over 15s old", "Warning"],
        status: |it, trend| {
            (trend == Some(Trend::Growing)
                && !it.is_young
                && !it.is_less_than_a_commit
                && it.silence <= it.thresholds.late)
                .then_some(Status::Warning)
        },
    },
    TableRow {
        rule: Rule::WithinHabit,
        name: "within-habit",
        words: ["The commit is not late. If a record is old, the lag is known to be steady or draining", "OK"],
        status: |it, trend| {
            let is_on_time = it.wait <= it.thresholds.late || (it.is_its_own_habit && it.silence <= it.thresholds.late);
            let is_old = it.age.max(it.possible_wait) > it.thresholds.long;
            let is_known = it.is_its_own_habit || (trend.is_some() && it.possible_wait <= it.thresholds.long);
            (is_on_time && (!is_old || is_known)).then_some(Status::Ok)
        },
    },
    TableRow {
        rule: Rule::TakingTurns,
        name: "taking-turns",
        words: [
            "The member works through a backlog on its other partitions, and commits on time",
            "OK. Warning if the wait is long and the backlog does not drain",
        ],
        status: |it, trend| {
            let is_harmless = trend == Some(Trend::Draining) || it.age.max(it.wait) <= it.thresholds.long;
            (it.is_waiting_its_turn && it.silence <= it.thresholds.late).then(|| warning_if(!is_harmless))
        },
    },
    TableRow {
        rule: Rule::Unproven,
        name: "unproven",
        words: [
            "The wait may be long, but too little is known: the past is missing, the member is new, or only a timestamp says so",
            "Warning",
        ],
        status: |it, _| (it.age.max(it.possible_wait) > it.thresholds.long).then_some(Status::Warning),
    },
    TableRow {
        rule: Rule::Late,
        name: "late",
        words: ["The commit is late, but a restart or one long poll takes as long", "OK"],
        status: |_, _| Some(Status::Ok),
    },
];

pub fn decide(facts: Facts, trend: Option<Trend>) -> Option<Verdict> {
    TABLE.iter().find_map(|row| Some(Verdict { rule: row.rule, status: (row.status)(&facts, trend)?, facts }))
}

/// Stale records are believed to have waited as long as they may have, where a rule has other evidence too.
fn believed_wait(facts: &Facts) -> f64 {
    if facts.is_stale && !facts.is_lone_batch { facts.possible_wait } else { facts.wait }
}

fn is_late(facts: &Facts) -> bool {
    facts.has_commit && believed_wait(facts) > facts.thresholds.late && !facts.is_its_own_habit
}

fn by_length(facts: &Facts, seconds: f64) -> Status {
    if seconds > facts.thresholds.critical { Status::Critical } else { warning_if(seconds > facts.thresholds.warning) }
}

fn critical_if(holds: bool) -> Status {
    if holds { Status::Critical } else { Status::Warning }
}

fn warning_if(holds: bool) -> Status {
    if holds { Status::Warning } else { Status::Ok }
}

impl Rule {
    pub fn name(self) -> &'static str {
        TABLE.iter().find(|row| row.rule == self).map_or("", |row| row.name)
    }

    /// Whether a consumer is known to be on its way to the records.
    pub fn is_at_work(self) -> bool {
        matches!(self, Self::Growing | Self::WithinHabit | Self::TakingTurns)
    }

    /// Whether the commit is known to have stopped moving.
    pub fn is_stuck(self) -> bool {
        use Rule::*;
        matches!(self, DamagedBatch | CrashLoop | PassedOver | MissedItsTurn | Rebalancing | SilentMember)
    }
}

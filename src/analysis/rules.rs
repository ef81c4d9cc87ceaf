//! The verdict on a partition on which records wait. The first rule that holds decides.
//!
//! A rule's row says all about it. docs/verdicts.md shows the same table, and a test holds the two equal.

use strum::VariantArray;

use super::answer::{Answer, NO_COMMIT, Proof};
use super::facts::{Facts, Trickle};
use super::finding::Code;
use super::flag::Status;
use super::thresholds::{IN_DOUBT, RESTART, WATCHED};
use super::trend::Trend;

/// The rules are tried in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    MaybeAbandoned,
    DamagedBatch,
    CrashLoop,
    WithinLimit,
    RestoringState,
    NeverAssigned,
    NeverCommitted,
    OpenTransaction,
    LessThanACommit,
    PassedOver,
    MissedItsTurn,
    Rebalancing,
    SilentMember,
    Trickle,
    Growing,
    WithinHabit,
    TakingTurns,
    Behind,
    Unproven,
    Late,
}

/// What a rule says of the consumer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The consumer is on its way to the records.
    AtWork,
    /// The commit has stopped moving.
    Stuck,
    /// The commit is late. That may be harmless, or the fault of something else.
    Paused,
    /// The consumer may keep these records back on purpose.
    HoldsBack,
    /// Too little is known, and more looks may tell.
    Unproven,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    pub rule: Rule,
    pub status: Status,
    pub facts: Facts,
}

pub struct TableRow {
    /// The condition and the status, as the table in the manual words them.
    pub words: [&'static str; 2],
    /// Gives `None` if the rule does not hold. The trend is that of the partition's member.
    status: fn(&Facts, Option<Trend>) -> Option<Status>,
    pub meaning: Meaning,
    /// The findings that can explain this rule.
    pub findings: &'static [Code],
    /// What a gate makes of a verdict that is not critical.
    pub gate: fn(&Verdict) -> Answer,
}

const OF_SILENCE: &[Code] = &[Code::ConsumerStopped, Code::StuckMember, Code::StuckPartition];
const OF_GROWTH: &[Code] =
    &[Code::UnderCapacity, Code::SlowedDown, Code::SlowMember, Code::HotPartition, Code::UnevenAssignment];

const TOO_EARLY: Answer = Answer::TooEarly(
    "a commit is late, and it is too early to tell an outage from a restart or a long poll. Look again in a minute.",
);

impl Rule {
    pub fn row(self) -> TableRow {
        match self {
            Self::MaybeAbandoned => TableRow {
                words: [
                    "The partition has no owner, a record is older than `--abandoned-after`, and nothing shows whether it was read meanwhile",
                    "Warning",
                ],
                status: |it, _| it.may_be_abandoned.then_some(Status::Warning),
                meaning: Meaning::Unproven,
                findings: &[Code::Undecided],
                gate: |_| {
                    Answer::TooEarly(
                        "old records wait for nobody, and nothing proves that this is abandoned. If it is, leave it out with --exclude-group, or with ignore in the limits file.",
                    )
                },
            },
            Self::DamagedBatch => TableRow {
                words: ["The next batch fails its CRC check", "Warning. Critical once the commit is late"],
                status: |it, _| it.is_damaged.then(|| critical_if(is_late(it))),
                meaning: Meaning::Stuck,
                findings: &[Code::DamagedBatch],
                gate: |_| TOO_EARLY,
            },
            Self::CrashLoop => TableRow {
                words: [
                    "Two owners have left without a commit here, and one of them had only just started. If the wait began unseen, one is enough",
                    "Critical. Warning after one owner",
                ],
                status: |it, _| {
                    (it.has_crashed && (it.owners_lost > 1 || it.began_unseen()))
                        .then(|| critical_if(it.owners_lost > 1))
                },
                meaning: Meaning::Stuck,
                findings: &[Code::CrashLoop],
                gate: |_| TOO_EARLY,
            },
            Self::WithinLimit => TableRow {
                words: [
                    "No record is older than the group's `max-age`, and the wait would otherwise be in doubt",
                    "OK",
                ],
                status: |it, trend| {
                    let is_in_doubt = |verdict: Verdict| verdict.status != Status::Ok || !verdict.rule.is_at_work();
                    (it.is_within_limit
                        && decide(Facts { is_within_limit: false, ..*it }, trend).is_some_and(is_in_doubt))
                    .then_some(Status::Ok)
                },
                meaning: Meaning::HoldsBack,
                findings: &[],
                gate: |_| Answer::Holds(Proof::WithinItsLimit),
            },
            Self::RestoringState => TableRow {
                words: ["The commit is late, and its Streams task restores state and was not seen to stall", "Warning"],
                status: |it, _| {
                    let is_late = it.wait > it.thresholds.late.min(RESTART) || it.began_unseen();
                    (it.is_restoring && is_late).then_some(Status::Warning)
                },
                meaning: Meaning::Paused,
                findings: &[Code::RestoringState],
                gate: |_| Answer::Unknown("the application is restoring its state. Look again when it is done."),
            },
            Self::NeverAssigned => TableRow {
                words: [
                    "Members subscribe to the topic, and it has neither an owner nor a commit",
                    "Warning. Critical by the length of the wait, if the past is known",
                ],
                status: |it, _| {
                    (it.is_unassigned && it.wait > IN_DOUBT)
                        .then(|| critical_if(it.knows_past && it.wait > it.thresholds.critical))
                },
                meaning: Meaning::Stuck,
                findings: &[Code::NotAssigned],
                gate: |_| {
                    Answer::Unknown("members subscribe to the topic, and none has been given it. Run laglens diagnose.")
                },
            },
            Self::NeverCommitted => TableRow {
                words: ["Its owner has made no commit here, the wait is long, and it is not for a turn", "Warning"],
                status: |it, _| {
                    let awaits_its_turn = it.is_waiting_its_turn && !it.has_missed_a_round;
                    (!it.has_commit && it.wait > it.thresholds.long && !awaits_its_turn).then_some(Status::Warning)
                },
                meaning: Meaning::HoldsBack,
                findings: &[Code::NeverCommits],
                gate: |_| Answer::Unknown(NO_COMMIT),
            },
            Self::OpenTransaction => TableRow {
                words: [
                    "An open transaction holds the records back, and the commit is late",
                    "By the length of the wait",
                ],
                status: |it, _| {
                    let status = by_length(it, believed_wait(it)).max(warning_if(it.began_unseen()));
                    (it.is_held_back && (believed_wait(it) > it.thresholds.late || it.began_unseen())).then_some(status)
                },
                meaning: Meaning::Paused,
                findings: &[Code::OpenTransaction],
                gate: |_| TOO_EARLY,
            },
            Self::LessThanACommit => TableRow {
                words: [
                    "The commit is late, but fewer records wait than the member has lately committed at once. A sink may hold them in a buffer",
                    "Warning once a record is stale, unless the member is seen to commit by count",
                ],
                status: |it, _| {
                    (is_late(it) && it.is_less_than_a_commit).then(|| warning_if(it.is_stale && !it.is_buffered))
                },
                meaning: Meaning::HoldsBack,
                findings: &[Code::StuckPartition],
                gate: |it| match it.facts.possible_wait <= it.facts.thresholds.long {
                    true => Answer::Holds(Proof::ShortWait),
                    false => Answer::Unknown(
                        "a few old records wait, and a sink's buffer cannot be told from a stuck partition. Give the group a max-age with --limits, or use --max-lag or --max-age.",
                    ),
                },
            },
            Self::PassedOver => TableRow {
                words: [
                    "The commit is late, and the member has twice fetched and committed newer records elsewhere",
                    "Warning. Critical by the length of the wait, unless its last wait was as long",
                ],
                status: |it, _| {
                    let seconds = if it.has_waited_as_long { it.silence } else { believed_wait(it) };
                    (is_late(it) && it.is_passed_over).then(|| critical_if(seconds > it.thresholds.critical))
                },
                meaning: Meaning::Stuck,
                findings: &[Code::StuckPartition],
                gate: |_| TOO_EARLY,
            },
            Self::MissedItsTurn => TableRow {
                words: [
                    "The wait is long, and the member's other partitions have had a whole round of turns",
                    "Warning. Critical by the length of the wait",
                ],
                status: |it, _| {
                    (it.wait > it.thresholds.long && it.has_missed_a_round)
                        .then(|| critical_if(it.wait > it.thresholds.critical))
                },
                meaning: Meaning::Stuck,
                findings: &[Code::StuckPartition],
                gate: |_| TOO_EARLY,
            },
            Self::Rebalancing => TableRow {
                words: [
                    "Two owners have left without a commit here, or the member is silent while the group keeps rebalancing. If the wait began unseen, one change of owner in 28s is enough",
                    "By the length of the wait",
                ],
                status: |it, _| {
                    let loses_owners = it.owners_lost > 1 || (it.has_changed_owner && it.began_unseen());
                    let seconds = if loses_owners { it.wait } else { it.silence };
                    (loses_owners || it.is_rebalancing).then(|| of_a_stop(it, seconds))?
                },
                meaning: Meaning::Stuck,
                findings: &[Code::Rebalancing],
                gate: |_| TOO_EARLY,
            },
            Self::SilentMember => TableRow {
                words: [
                    "The member has made no commit at all, for longer than a restart takes. If the wait began unseen, 28s are enough",
                    "By the length of the silence, and at least a warning",
                ],
                status: |it, _| it.has_commit.then(|| of_a_stop(it, it.silence))?,
                meaning: Meaning::Stuck,
                findings: OF_SILENCE,
                gate: |_| TOO_EARLY,
            },
            Self::Trickle => TableRow {
                words: [
                    "The member commits, but for 85s it has handled under a tenth both of its input and of its earlier pace",
                    "Critical",
                ],
                status: |it, _| {
                    (it.trickle == Trickle::Proven && !it.is_young && !it.is_its_own_habit).then_some(Status::Critical)
                },
                meaning: Meaning::AtWork,
                findings: OF_GROWTH,
                gate: |_| TOO_EARLY,
            },
            Self::Growing => TableRow {
                words: [
                    "The commit moves or waits for its turn, but its member's lag grows and a record is over 15s old",
                    "Warning",
                ],
                status: |it, trend| {
                    let rests_as_usual = it.is_usual_pause
                        || it.is_in_its_batch
                        || (it.is_its_own_habit && it.age <= it.wait + IN_DOUBT);
                    let gets_on =
                        it.possible_wait <= it.thresholds.long || it.is_waiting_its_turn || it.is_its_own_habit;
                    (trend == Some(Trend::Growing)
                        && gets_on
                        && !it.is_young
                        && !rests_as_usual
                        && !it.is_less_than_a_commit
                        && it.silence <= it.thresholds.late)
                        .then_some(Status::Warning)
                },
                meaning: Meaning::AtWork,
                findings: OF_GROWTH,
                gate: if_seen_to_move,
            },
            Self::WithinHabit => TableRow {
                words: [
                    "The commit is not late, or waits as long have ended by themselves. If a record is old, the lag is known to be steady or draining",
                    "OK",
                ],
                status: |it, trend| {
                    let is_on_time =
                        it.wait <= it.thresholds.late || (it.is_its_own_habit && it.silence <= it.thresholds.late);
                    let is_old = it.age.max(it.possible_wait) > it.thresholds.long;
                    let is_known = it.is_its_own_habit || (trend.is_some() && it.possible_wait <= it.thresholds.long);
                    (is_on_time && (!is_old || is_known)).then_some(Status::Ok)
                },
                meaning: Meaning::AtWork,
                findings: &[],
                gate: if_seen_to_move,
            },
            Self::TakingTurns => TableRow {
                words: [
                    "The member works through a backlog on its other partitions, and commits on time. If the wait is long, it was seen to change partitions, or is still at its first fetch",
                    "OK. Warning if the wait is long and the backlog does not drain",
                ],
                status: |it, trend| {
                    let is_harmless = trend == Some(Trend::Draining) || it.age.max(it.wait) <= it.thresholds.long;
                    (it.is_waiting_its_turn && it.silence <= it.thresholds.late).then(|| warning_if(!is_harmless))
                },
                meaning: Meaning::AtWork,
                findings: &[Code::Undecided],
                gate: if_seen_to_move,
            },
            Self::Behind => TableRow {
                words: [
                    "The commit moves on time, but a record is old, and the trend of the lag is unknown",
                    "Warning",
                ],
                status: |it, _| {
                    // One commit without a member may have been a reset.
                    let is_consumed = it.knows_last_commit && (it.has_owner || it.interval.is_some());
                    let is_on_time = is_consumed && it.possible_wait <= it.thresholds.late;
                    (is_on_time && it.age > it.thresholds.long).then_some(Status::Warning)
                },
                meaning: Meaning::AtWork,
                findings: &[Code::Undecided],
                gate: if_seen_to_move,
            },
            Self::Unproven => TableRow {
                words: [
                    "The wait may be long, but too little is known: the past is missing, the member is new, or only a timestamp says so",
                    "Warning",
                ],
                status: |it, _| (it.age.max(it.possible_wait) > it.thresholds.long).then_some(Status::Warning),
                meaning: Meaning::Unproven,
                findings: &[Code::Undecided, Code::OpenTransaction],
                gate: |it| match it.facts.has_commit {
                    true => Answer::TooEarly(
                        "old records wait, and too little is known to tell an outage from slow progress. Use a longer --window, or laglens diagnose.",
                    ),
                    false => Answer::TooEarly(NO_COMMIT),
                },
            },
            Self::Late => TableRow {
                words: ["The commit is late, but a restart or one long poll takes as long", "OK"],
                status: |_, _| Some(Status::Ok),
                meaning: Meaning::Paused,
                findings: &[Code::Undecided],
                gate: |_| TOO_EARLY,
            },
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn means(self, meaning: Meaning) -> bool {
        self.row().meaning == meaning
    }

    pub fn is_at_work(self) -> bool {
        self.means(Meaning::AtWork)
    }

    pub fn is_stuck(self) -> bool {
        self.means(Meaning::Stuck)
    }

    pub fn is_explained_by(self, code: Code) -> bool {
        self.row().findings.contains(&code)
    }
}

pub fn decide(facts: Facts, trend: Option<Trend>) -> Option<Verdict> {
    Rule::VARIANTS
        .iter()
        .find_map(|rule| Some(Verdict { rule: *rule, status: (rule.row().status)(&facts, trend)?, facts }))
}

/// A short wait is a proof only if a commit of the partition is known.
fn if_seen_to_move(Verdict { facts, .. }: &Verdict) -> Answer {
    if facts.is_young {
        Answer::Holds(Proof::ShortWait)
    } else if facts.trickle != Trickle::No {
        Answer::AwaitsCommit(
            "the commit moves, but by under a tenth of what has come, and nothing shows that this is harmless. Use --max-lag or --max-age.",
        )
    } else if facts.is_turn_assumed && facts.has_commit && facts.possible_wait > facts.thresholds.long {
        Answer::TooEarly("the partition has a new owner, which has not come to it yet. Look again in a minute.")
    } else if facts.knows_last_commit || (facts.is_waiting_its_turn && facts.knows_past) {
        Answer::Holds(Proof::AtWork)
    } else if facts.has_commit {
        Answer::AwaitsCommit("records wait, and the commit was not seen to move. Look again, or use a longer --window.")
    } else {
        Answer::AwaitsCommit(NO_COMMIT)
    }
}

/// The status of a stop that has lasted `seconds`. Without a past, the stop began before the first look, and the age of
/// the records suggests how much earlier.
fn of_a_stop(facts: &Facts, seconds: f64) -> Option<Status> {
    (seconds > facts.thresholds.warning || (facts.began_unseen() && seconds >= WATCHED))
        .then(|| critical_if(seconds > facts.thresholds.critical))
}

/// The wait, for a rule that has other evidence of a stop. Such a rule believes the timestamps of stale records.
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

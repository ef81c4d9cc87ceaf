//! One plain sentence for each kind of flag raised, and the command to run next.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::{Invocation, Screen, table};
use crate::analysis::diagnose::{Action, Reset, longer_window};
use crate::analysis::progress::HaltKind;
use crate::analysis::{Flag, Flags, GroupReport, Progress, Report, Row, Status, Trend};
use crate::words::{self, count, duration};

/// What a row is called whose commit has stopped, but not for the whole window.
pub const HALTED: &str = "halted";
pub const DAMAGED: &str = "damaged";

pub struct Explanation {
    pub label: &'static str,
    pub status: Status,
    pub text: String,
    pub command: Option<String>,
}

/// The worst of the rows that share something, to stand for them all.
struct Case<'a> {
    group: &'a GroupReport,
    row: &'a Row,
    /// Names the row, and counts the others.
    place: String,
    others: String,
}

impl<'a> Case<'a> {
    fn find(report: &'a Report, test: impl Fn(&GroupReport, &Row) -> bool) -> Option<Self> {
        let mut found = 0_usize;
        let rows = report.rows().filter(|(group, row)| test(group, row)).inspect(|_| found += 1);
        let weight = |row: &Row| {
            let age = row.age_seconds().filter(|_| row.flags.has(Flag::Stale)).map(|seconds| seconds as u64);
            (row.status, age, row.lag().or(row.backlog()).map(i64::saturating_abs))
        };
        let (group, row) = rows.min_by_key(|(_, row)| Reverse(weight(row)))?;
        let of_group = if report.groups.len() > 1 { format!(" of {}", group.name) } else { String::new() };
        let others = match found - 1 {
            0 => String::new(),
            more => format!(" The same goes for {}.", count(more, "more partition")),
        };
        Some(Self { group, row, place: row.place() + &of_group, others })
    }

    fn explained(self, label: &'static str, text: String, command: Option<String>) -> Explanation {
        Explanation { label, status: self.row.status, text: text + &self.others, command }
    }
}

pub fn all(report: &Report, invocation: &Invocation) -> Vec<Explanation> {
    let mut all = of_flags(report, invocation, |_, _, _| true);
    all.extend(damaged(report, invocation));
    all.extend(halted(report, invocation));
    all.extend(growing(report, invocation));
    all.extend(gap(report));
    all
}

/// For what is not well, and has no finding to explain it.
pub fn without_findings(report: &Report, invocation: &Invocation) -> Vec<Explanation> {
    of_flags(report, invocation, |group, row, flag| {
        let is_told = group.findings.iter().any(|finding| finding.code.explains(flag) && finding.covers(row));
        row.status != Status::Ok && !matches!(flag, Flag::MarkersOnly | Flag::Queued) && !is_told
    })
}

fn of_flags(
    report: &Report,
    invocation: &Invocation,
    wanted: impl Fn(&GroupReport, &Row, Flag) -> bool,
) -> Vec<Explanation> {
    let raised: Flags = report.groups.iter().map(|group| group.totals.flags).collect();
    let case = |flag| Case::find(report, |group, row| row.flags.has(flag) && wanted(group, row, flag));
    let explained = raised.iter().filter_map(|flag| Some(flag_explained(flag, case(flag)?, report, invocation)));
    explained.chain(without_rows(report)).collect()
}

/// Worst first.
pub fn write(out: &mut impl Write, screen: Screen, mut explanations: Vec<Explanation>) -> io::Result<()> {
    explanations.sort_by_key(|explanation| Reverse(explanation.status));
    for explanation in explanations {
        writeln!(out)?;
        screen.paragraph(out, explanation.label, Some(explanation.status), &explanation.text)?;
        // Never wrapped by us, so that it can be pasted.
        if let Some(command) = explanation.command {
            writeln!(out, "  $ {command}")?;
        }
    }
    Ok(())
}

fn flag_explained(flag: Flag, case: Case, report: &Report, invocation: &Invocation) -> Explanation {
    let Case { group, row, place, .. } = &case;
    let next = |action| Some(invocation.command(&group.name, &action));
    let diagnose = || next(Action::Diagnose);
    let watch = || next(Action::DescribeFor(longer_window(group.window_seconds, group.progress.commit_interval)));
    let commit = row.committed().unwrap_or_default();
    let (start, stable, end) = row.log().map_or((0, 0, 0), |log| (log.start, log.stable, log.high_watermark));
    let (text, command) = match flag {
        Flag::Negative => (
            format!(
                "The commit on {place} is {} beyond the log end, so records may be skipped: the topic was re-created or truncated, or the offset was set by hand.",
                commit - end
            ),
            diagnose(),
        ),
        Flag::Expired if row.lost_at_most_a_marker() => (
            format!(
                "The commit on {place} is one below the start of an empty log. What was removed may be a transaction marker, or else one record."
            ),
            None,
        ),
        Flag::Expired => (
            format!(
                "The commit on {place} is {commit} but the log now starts at {start}: up to {} lost before the group read them.",
                were(start - commit)
            ),
            diagnose(),
        ),
        Flag::Frozen => match row.progress() {
            Progress::Halted(_) => (frozen(&case), diagnose()),
            Progress::InRhythm => (frozen(&case), None),
            _ => (frozen(&case), watch()),
        },
        Flag::Queued => (
            format!(
                "The commit on {place} rests while its consumer works through a backlog on other partitions. They take turns, so this is no fault."
            ),
            None,
        ),
        Flag::Stale => (
            match row.age_seconds().map(duration) {
                Some(age) => format!(
                    "The oldest unread record on {place} is {age} old by its timestamp, over the limit of {}.",
                    duration(report.criteria.stale_after.as_secs_f64())
                ),
                None => format!(
                    "What is unread on {place} is over {} old, by a search by time. No read has confirmed that it holds a record.",
                    duration(row.age_at_least().unwrap_or_default())
                ),
            },
            diagnose(),
        ),
        Flag::Rewound => {
            let (from, to) = row.motion().and_then(|motion| motion.rewind).unwrap_or_default();
            let text = format!(
                "The commit on {place} went back from {from} to {to}, so records will be handled twice: it was reset, or two consumers commit to this group."
            );
            (text, next(Action::ListMembers))
        }
        Flag::Skipped => {
            let (from, to) = row.motion().and_then(|motion| motion.skip).map_or((0, 0), |skip| (skip.from, skip.to));
            let text = format!(
                "The commit on {place} leapt from {from} to {to}, which looks more like a reset than like consuming. Only if those records were not handled, plan the way back:"
            );
            (text, next(Action::PlanReset(vec![row.partition_id()], Reset::ToOffset(from))))
        }
        Flag::LogShrank => {
            let (from, to) = row.shrink().unwrap_or_default();
            (
                format!(
                    "The log end of {place} went from {from} to {to}: the topic was re-created, or its log truncated."
                ),
                diagnose(),
            )
        }
        Flag::RetentionRisk => {
            let left = duration(row.risk().map_or(0.0, |risk| risk.seconds_left));
            (
                format!(
                    "At this pace, retention reaches the commit on {place} in about {left}, and unread records will be lost."
                ),
                diagnose(),
            )
        }
        Flag::OpenTransaction => {
            let age =
                table::age(row).map_or("its age is unknown".to_owned(), |age| format!("its first record is {age} old"));
            let text = format!(
                "A transaction is open on {place} from offset {stable} ({age}), and read_committed consumers wait there until its producer ends it."
            );
            (text, if row.age_seconds().is_some() { diagnose() } else { next(Action::DescribeWithAges) })
        }
        Flag::NoCommit => (
            format!(
                "The group has no commit on {place}, so it has no lag there. The log holds {}, and auto.offset.reset decides whether a consumer reads them.",
                count(end - start, "offset")
            ),
            if report.window_seconds.is_none() && row.owner.is_some() { diagnose() } else { None },
        ),
        Flag::Unassigned => {
            let why = match group.member_count() {
                _ if group.state().is_rebalancing() => "The group is rebalancing, and has owners again when that ends.",
                Some(0) => {
                    "Its consumers have stopped, or they run without membership, as Flink's and Spark's do, and may still be committing."
                }
                _ => {
                    "The members no longer subscribe to the topic (--exclude-topic hides it), or a consumer without membership reads it."
                }
            };
            (
                format!("No member owns {place}, which has {} left to read. {why}", row.backlog().unwrap_or_default()),
                watch(),
            )
        }
        Flag::MarkersOnly if row.may_hide_aborted_records() => (
            format!(
                "The lag of {} on {place} is only transaction markers or aborted records, so a read_committed consumer has nothing to read. One with read_uncommitted, which is Java's default, still gets any aborted records.",
                end - commit
            ),
            None,
        ),
        Flag::MarkersOnly => (
            format!(
                "The lag of {} on {place} is only a transaction marker: there is nothing to read, and nothing to do.",
                end - commit
            ),
            None,
        ),
        Flag::Unknown => (
            format!(
                "{place} could not be measured, so totals are lower bounds: {}",
                row.fault().map_or("", |fault| &fault.message)
            ),
            next(Action::DescribePatiently),
        ),
    };
    case.explained(flag.name(), text, command)
}

fn were(records: i64) -> String {
    format!("{} {}", count(records, "record"), if records == 1 { "was" } else { "were" })
}

fn frozen(Case { row, place, .. }: &Case) -> String {
    let seconds = duration(row.frozen_seconds().unwrap_or_default());
    let (commit, backlog) = (row.committed().unwrap_or_default(), row.backlog().unwrap_or_default());
    let mut text = format!("The commit on {place} stayed at {commit} for {seconds} with {backlog} left to read");
    text += match row.progress() {
        Progress::Halted(halt) => why_halted(halt.kind),
        Progress::InRhythm => ". This group's commits are often that far apart.",
        _ => ". A consumer that commits less often than that looks the same.",
    };
    if let Some(owner) = &row.owner {
        text += &format!(" Its owner is {} on {}.", owner.label(), owner.host);
    }
    if row.record().is_none() {
        text += " No read has confirmed it: what is left may be only transaction markers.";
    }
    text
}

fn why_halted(kind: HaltKind) -> &'static str {
    match kind {
        HaltKind::DamagedBatch => ", and the batch there is damaged.",
        HaltKind::CrashLoop => ", while members came and went.",
        HaltKind::Rebalancing => ", while the group did not settle.",
        HaltKind::PassedOver => ", while the group's other commits moved.",
        HaltKind::FarBehind => ", and trails its consumer's other partitions by more than a turn.",
        HaltKind::MayBeBuffered => ". A sink that commits only whole files looks the same.",
        HaltKind::WholeMember => ".",
    }
}

fn damaged(report: &Report, invocation: &Invocation) -> Option<Explanation> {
    let case = Case::find(report, |_, row| row.damage().is_some())?;
    let text = format!(
        "The next batch of records on {} fails its CRC check, and Java's consumer cannot get past it.",
        case.place
    );
    let command = invocation.command(&case.group.name, &Action::Diagnose);
    Some(case.explained(DAMAGED, text, Some(command)))
}

/// For a commit that stopped during the window, and so is not `frozen`.
fn halted(report: &Report, invocation: &Invocation) -> Option<Explanation> {
    report.window_seconds?;
    let case = Case::find(report, |_, row| row.halt().is_some() && !row.flags.has(Flag::Frozen))?;
    let (halt, command) = (case.row.halt()?, invocation.command(&case.group.name, &Action::Diagnose));
    let text =
        format!("The commit on {} stopped moving {} ago{}", case.place, duration(halt.seconds), why_halted(halt.kind));
    Some(case.explained(HALTED, text, Some(command)))
}

fn growing(report: &Report, invocation: &Invocation) -> Option<Explanation> {
    report.window_seconds?;
    let case = Case::find(report, |_, row| {
        row.trend() == Some(Trend::Growing) && !row.flags.has(Flag::Frozen) && row.halt().is_none()
    })?;
    let rates = match (case.row.produce_rate(), case.row.consume_rate()) {
        (Some(written), Some(read)) if written > read && !case.row.flags.has(Flag::Queued) => {
            format!(": {} a second are written, and {} consumed", words::rate(written), words::rate(read))
        }
        _ => String::new(),
    };
    let text = format!("Lag on {} is rising{rates}.", case.place);
    let command = invocation.command(&case.group.name, &Action::Diagnose);
    Some(case.explained(Trend::Growing.name(), text, Some(command)))
}

/// A gap of one is the marker after a transaction, and not worth a word.
fn gap(report: &Report) -> Option<Explanation> {
    let case = Case::find(report, |_, row| row.record().is_some() && row.gap() > Some(1))?;
    let text = format!(
        "The next record on {} is {} offsets past the commit. Compaction and transactions leave such gaps, so lag is an upper bound on records.",
        case.place,
        case.row.gap()?
    );
    Some(Explanation { status: Status::Ok, ..case.explained("gap", text, None) })
}

fn without_rows(report: &Report) -> Option<Explanation> {
    let is_explained = |group: &GroupReport| {
        report.problems.iter().any(|problem| problem.group.is_none() || problem.group.as_ref() == Some(&group.name))
    };
    let mut groups = report.groups.iter().filter(|group| group.rows.is_empty() && !is_explained(group)).peekable();
    groups.peek()?;
    let text = format!(
        "No partitions are shown for {}. It has not committed yet, its topics or offsets were deleted, or the Describe right on its topics is missing, in which case Kafka hides them.",
        words::some_of(groups.map(|group| &group.name))
    );
    Some(Explanation { label: "no rows", status: Status::Unknown, text, command: None })
}

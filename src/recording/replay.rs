//! Reads a recording, one line at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::changes::{Base, Changes};
use super::narrow::narrow;
use super::recorder::{WORTH_CHANGES, is_cut};
use super::runs::{MOST_RUNS, Runs};
use super::{Mark, decode, format, lines, past};
use crate::analysis::{Note, Observations, Window};
use crate::config::Scope;
use crate::files;
use crate::snapshot::{GroupPasts, Probes, Snapshot};
use crate::words::count;

pub struct Replay {
    lines: Box<dyn BufRead + Send>,
    path: PathBuf,
    number: usize,
    /// Replaces the windows that the recording runs had.
    window: Option<Duration>,
    with_reads: bool,
    was_cut: bool,
    /// The latest sample of each run, oldest first.
    bases: VecDeque<Base>,
    /// So many lines held changes from a sample that is not in the file.
    baseless: usize,
    /// Where samples that measured nothing are left out, how many those were.
    skipped: Option<usize>,
    runs: Runs,
    is_finished: bool,
}

struct Sample {
    snapshot: Snapshot,
    probes: Probes,
    mark: Mark,
    past: Option<GroupPasts>,
}

impl Replay {
    pub fn open(path: &Path, window: Option<Duration>, with_reads: bool) -> Result<Self> {
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        Ok(Self::of(file, path, window, with_reads))
    }

    /// `path` names it in errors.
    pub fn of(bytes: impl Read + Send + 'static, path: &Path, window: Option<Duration>, with_reads: bool) -> Self {
        Self {
            lines: Box::new(BufReader::new(files::as_utf8(bytes))),
            path: path.to_owned(),
            number: 0,
            window,
            with_reads,
            was_cut: false,
            bases: VecDeque::new(),
            baseless: 0,
            skipped: None,
            runs: Runs::default(),
            is_finished: false,
        }
    }

    /// The observations then end with the last sample that measured anything.
    pub fn skip_failures(&mut self) {
        self.skipped = Some(0);
    }

    /// Makes `observed` those of the run with the next sample, up to that sample. Whether there was one.
    pub fn advance(&mut self, observed: &mut Option<Observations>, scope: &Scope) -> Result<bool> {
        let mut passed_over = None;
        while let Some(mut sample) = self.next()? {
            if let Some(span) = self.window {
                sample.mark = Mark { run: None, starts_window: false, window: Window::Last(span) };
            }
            if !self.with_reads {
                (sample.probes.reads, sample.probes.keys, sample.probes.search, sample.past) = Default::default();
            }
            let (had_groups, had_replicas) = (!sample.snapshot.groups.is_empty(), sample.snapshot.replicas.has_all);
            let groups = sample.snapshot.groups.iter().map(|group| group.name.clone()).collect();
            narrow(&mut sample.snapshot, scope);
            if let Some(skipped) = self.skipped.as_mut()
                && observed.is_some()
                && sample.snapshot.is_failure()
            {
                *skipped += usize::from(!had_groups);
                continue;
            }
            let mut run = self.runs.take(groups, sample.snapshot.taken_at, sample.mark);
            if had_groups || had_replicas {
                let has_chosen = !sample.snapshot.groups.is_empty() || (had_replicas && scope.replicas);
                run.is_chosen = run.is_chosen.max(Some(has_chosen));
            }
            if run.is_chosen == Some(false) {
                self.runs.put(run);
                passed_over = Some(sample);
                continue;
            }
            let earlier = self.runs.switch_to(run, observed.take());
            *observed = Some(self.extend(earlier, sample));
            return Ok(true);
        }
        self.is_finished = true;
        // Where nothing is chosen, the last sample says so.
        let last = if observed.is_none() { passed_over } else { None };
        Ok(last.map(|sample| *observed = Some(self.extend(None, sample))).is_some())
    }

    /// Once all is read, it gives what other runs last saw of the chosen groups. The latest run comes first.
    pub fn other_runs<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a Observations> {
        self.is_finished.then(|| self.runs.all_observed(&scope.named)).into_iter().flatten()
    }

    fn extend(&self, earlier: Option<Observations>, Sample { snapshot, probes, mark, past }: Sample) -> Observations {
        let is_elsewhere = |observed: &Observations| {
            observed.cluster_id.as_ref().zip(snapshot.cluster_id.as_ref()).is_some_and(|(before, now)| before != now)
        };
        let mut observed = match earlier.filter(|observed| !is_elsewhere(observed)) {
            Some(mut observed) => {
                observed.window = mark.window;
                observed.push(snapshot);
                observed
            }
            None => Observations::new(snapshot, mark.window),
        };
        observed.set_probes(probes);
        if let Some(past) = past {
            observed.add_past(past, true);
        }
        observed
    }

    fn next(&mut self) -> Result<Option<Sample>> {
        loop {
            let sample = match lines::next(&mut self.lines, &mut self.number).map_err(anyhow::Error::downcast) {
                Ok(line) if line.is_empty() => Ok(None),
                Ok(line) => match self.whole(&line) {
                    Ok(Some(json)) => self.parse(&json),
                    Ok(None) => continue,
                    Err(damage) => Err(damage),
                },
                Err(Ok(cause)) => return Err(unreadable(&self.path, cause)),
                Err(Err(refusal)) => Err(refusal),
            };
            return sample.with_context(|| format!("{}, line {}", self.path.display(), self.number));
        }
    }

    /// Gives the text of the line's sample, unless it holds changes from one that is missing.
    fn whole(&mut self, line: &[u8]) -> Result<Option<Vec<u8>>> {
        ensure!(!line.starts_with(&[0x1f, 0x8b]), "it is compressed. Replay it as: --replay <(zcat FILE)");
        // Recordings that were joined may have a byte order mark at the start of each.
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let base = if format::is_changes(json) {
            let damaged = || anyhow!("it is damaged. Delete that line to replay the rest.");
            let changes: Changes = serde_json::from_slice(json).map_err(|_| damaged())?;
            let place = self.bases.iter().rposition(|base| base.crc == changes.since);
            let Some(earlier) = place.and_then(|place| self.bases.remove(place)) else {
                self.baseless += 1;
                return Ok(None);
            };
            earlier.apply(&changes).ok_or_else(damaged)?
        } else {
            Base::whole(json.to_vec())
        };
        let text = base.text.clone();
        self.bases.extend((text.len() >= WORTH_CHANGES).then_some(base));
        self.bases.drain(..self.bases.len().saturating_sub(MOST_RUNS));
        Ok(Some(text))
    }

    fn parse(&mut self, json: &[u8]) -> Result<Option<Sample>> {
        let cause = match serde_json::from_slice::<format::Line>(json) {
            Ok(sample) if sample.format == format::RECORDING && sample.version == format::VERSION => {
                match decode_sample(sample) {
                    Ok(sample) => return Ok(Some(sample)),
                    Err(cause) => cause.to_string(),
                }
            }
            Ok(_) => String::new(),
            Err(_) if is_cut(json) && self.is_at_end() => {
                self.was_cut = true;
                return Ok(None);
            }
            Err(error) => error.to_string().replace(" line 1 ", " "),
        };
        format::check_header(json, format::RECORDING)?;
        bail!("it is damaged, or is no recording ({cause}). Delete that line to replay the rest.")
    }

    fn is_at_end(&mut self) -> bool {
        self.lines.fill_buf().is_ok_and(|rest| rest.trim_ascii().is_empty())
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        let cut = || Note::Text("the last line of the recording is cut off, and that sample was left out.".into());
        let baseless = (self.baseless > 0).then(|| {
            let lines = count(self.baseless, "line");
            Note::Text(format!("{lines} of the recording cannot be used without an earlier one, which is missing."))
        });
        self.was_cut
            .then(cut)
            .into_iter()
            .chain(baseless)
            .chain(self.skipped.filter(|count| *count > 0).map(Note::EmptySamples))
    }
}

fn decode_sample(mut line: format::Line) -> Result<Sample> {
    let past = line.past.take();
    let (snapshot, mut probes, mark) = decode::line(line)?;
    let past = past.map(|past| past::decode(past, snapshot.taken_at, &mut probes)).transpose()?;
    Ok(Sample { snapshot, probes, mark, past })
}

fn unreadable(path: &Path, cause: std::io::Error) -> anyhow::Error {
    anyhow!("cannot read the recording {}: {cause}. Check the path and its permissions.", path.display())
}

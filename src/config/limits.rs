//! The file in which owners declare their groups' limits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::{Regex, RegexSet, RegexSetBuilder};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::inputs::SETTINGS_LIMIT;
use super::{duration, labels};
use crate::snapshot::Name;
use crate::{files, words};

const MOST_ENTRIES: usize = 1000;
const PATTERN_BYTES: usize = 200_000;
const KEYS: [&str; 9] = [
    "match",
    "max-age",
    "max-lag",
    "max-total-lag",
    "max-drain-time",
    "max-silence",
    "min-members",
    "labels",
    "ignore",
];

/// What a group must keep to. `check` has an option of the same name for each.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Limits {
    pub max_lag: Option<i64>,
    pub max_total_lag: Option<i64>,
    pub max_age: Option<Duration>,
    pub max_drain_time: Option<Duration>,
    pub max_silence: Option<Duration>,
    pub min_members: Option<usize>,
}

/// One `[[groups]]` of the file.
#[derive(Debug, Default)]
pub struct Entry {
    pub pattern: Name,
    pub limits: Limits,
    pub labels: BTreeMap<String, String>,
    pub is_ignored: bool,
    file_name: String,
    /// The line numbers of its keys.
    lines: BTreeMap<String, usize>,
}

impl Entry {
    /// Says where a key stands, as `limits.toml, line 3`.
    pub fn place_of(&self, key: &str) -> String {
        format!("{}, line {}", self.file_name, self.lines.get(key).unwrap_or(&1))
    }
}

#[derive(Debug, Default)]
pub struct LimitsFile {
    patterns: RegexSet,
    pub entries: Vec<Arc<Entry>>,
    /// The file's name, or `None` where no file was given.
    name: Option<String>,
}

type Table = BTreeMap<Spanned<String>, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    groups: Vec<Spanned<Table>>,
}

impl LimitsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path, "limits file", SETTINGS_LIMIT)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(index, _)| index).collect();
        let line_of = |index: usize| line_ends.partition_point(|end| *end < index) + 1;
        let place = |index: usize| format!("{}, line {}", path.display(), line_of(index));
        let document: Document = toml::from_str(text).map_err(|error| {
            let (place, cause) = (place(error.span().map_or(0, |span| span.start)), words::excerpt(error.message()));
            anyhow!("{place}: {cause}. Start each entry with [[groups]], and write its settings as key = \"value\".")
        })?;
        ensure!(
            document.groups.len() <= MOST_ENTRIES,
            "{} has over {MOST_ENTRIES} entries, which is the limit. Let one pattern match several groups.",
            path.display()
        );

        let file_name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        let mut entries = Vec::new();
        for table in document.groups {
            let (mut entry, mut pattern) = (Entry { file_name: file_name.to_string(), ..Entry::default() }, None);
            for (key, value) in table.get_ref() {
                set(&mut entry, &mut pattern, key.get_ref(), value).with_context(|| place(key.span().start))?;
                entry.lines.insert(key.get_ref().clone(), line_of(key.span().start));
            }
            let missing = || format!("{}: the entry has no match. Add match = \"^NAME$\".", place(table.span().start));
            entry.pattern = pattern.with_context(missing)?.into();
            entries.push(Arc::new(entry));
        }
        // A class such as \w takes 50 KB once it is compiled, since it has the letters of all scripts.
        let patterns = RegexSetBuilder::new(entries.iter().map(|entry| &entry.pattern))
            .size_limit(MOST_ENTRIES * PATTERN_BYTES)
            .build()
            .map_err(|_| anyhow!("the patterns of {} are too large together. Use fewer.", path.display()))?;
        Ok(Self { patterns, entries, name: Some(path.display().to_string()) })
    }

    /// The first entry that matches a group holds for it.
    pub fn entry(&self, group: &str) -> Option<&Arc<Entry>> {
        self.entries.get(self.index(group)?)
    }

    fn index(&self, group: &str) -> Option<usize> {
        if self.entries.is_empty() { None } else { self.patterns.matches(group).iter().next() }
    }

    pub fn is_given(&self) -> bool {
        self.name.is_some()
    }

    /// Gives a note if a file was given that limits nothing.
    pub fn emptiness(&self) -> Option<String> {
        let name = self.name.as_ref().filter(|_| self.entries.is_empty())?;
        Some(format!(
            "the limits file {} has no entry, so it limits nothing. Start each with [[groups]].",
            words::printable(name)
        ))
    }

    /// Gives the places of the entries that ask for members, and match none of these groups.
    pub fn missing<'a>(&self, groups: impl Iterator<Item = &'a Name>) -> Vec<usize> {
        let must_run =
            |index: &usize| self.entries[*index].limits.min_members > Some(0) && !self.entries[*index].is_ignored;
        let mut missing: BTreeSet<_> = (0..self.entries.len()).filter(must_run).collect();
        for group in groups.filter(|group| self.entry(group).is_none_or(|entry| !entry.is_ignored)) {
            if missing.is_empty() {
                break;
            }
            self.patterns.matches(group).iter().for_each(|index| _ = missing.remove(&index));
        }
        missing.into_iter().collect()
    }

    /// Gives a note if some entries hold for none of these groups.
    pub fn unused<'a>(&self, groups: impl Iterator<Item = &'a Name>) -> Option<String> {
        let used: BTreeSet<_> = groups.filter_map(|group| self.index(group)).collect();
        let unused = self.entries.iter().enumerate().filter(|(index, _)| !used.contains(index));
        let unused =
            words::some_of(unused.map(|(_, entry)| format!("{} ({})", entry.pattern, entry.place_of("match"))));
        (!unused.is_empty()).then(|| {
            format!(
                "no group gets the limits for {unused}. Check the pattern, and whether an earlier entry matches first."
            )
        })
    }
}

fn set(entry: &mut Entry, pattern: &mut Option<String>, key: &str, value: &Value) -> Result<()> {
    let length = || {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        duration::parse_positive(&text).map_err(|cause| anyhow!("{key} cannot be used: {cause}."))
    };
    let number = || match value.as_integer() {
        Some(number @ 0..) => Ok(number),
        _ => Err(anyhow!("{key} is not a whole number, 0 or more. Write it like {key} = 1000, without quotes.")),
    };
    match key {
        "match" => *pattern = Some(checked_pattern(value)?),
        "max-age" => entry.limits.max_age = Some(length()?),
        "max-drain-time" => entry.limits.max_drain_time = Some(length()?),
        "max-silence" => entry.limits.max_silence = Some(length()?),
        "max-lag" => entry.limits.max_lag = Some(number()?),
        "max-total-lag" => entry.limits.max_total_lag = Some(number()?),
        "min-members" => entry.limits.min_members = Some(number()? as usize),
        "ignore" => entry.is_ignored = value.as_bool().context("ignore is not true or false. Write ignore = true.")?,
        "labels" => entry.labels = checked_labels(value)?,
        _ => match words::near_names(key, KEYS).first() {
            Some(near) => bail!("{} is not a setting. Did you mean {near}?", words::excerpt(key)),
            None => bail!("{} is not a setting. Use {}.", words::excerpt(key), KEYS.join(", ")),
        },
    }
    Ok(())
}

fn checked_pattern(value: &Value) -> Result<String> {
    let text = value.as_str().filter(|text| !text.is_empty());
    let text = text.context("match is not a pattern. Write it like match = \"^orders-\", or a dot for every group.")?;
    Regex::new(text)
        .map_err(|error| anyhow!("match is not a valid pattern: {}. Write .* for any text.", cause_of(&error)))?;
    Ok(text.to_owned())
}

/// The library's own message takes several lines, with the cause in the last.
pub fn cause_of(error: &regex::Error) -> String {
    error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned()
}

fn checked_labels(value: &Value) -> Result<BTreeMap<String, String>> {
    const EXAMPLE: &str = "Write labels = { team = \"payments\" }.";
    let table = value.as_table().with_context(|| format!("labels is not a table. {EXAMPLE}"))?;
    let label = |(name, value): (&String, &Value)| {
        labels::check_name(name, &["consumergroup"]).map_err(|cause| anyhow!("{cause}."))?;
        Ok((
            name.clone(),
            value.as_str().with_context(|| format!("the label {name} is not text. {EXAMPLE}"))?.to_owned(),
        ))
    };
    table.iter().map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<LimitsFile, String> {
        LimitsFile::parse(text, Path::new("etc/limits.toml")).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn the_first_entry_that_matches_holds() {
        let file = parse(
            "[[groups]]\nmatch = '^pay'\nmax-age = '30s'\nlabels = { team = 'a' }\n\n[[groups]]\nmatch = 'ment'\nignore = true\n[[groups]]\nmatch = '^payments$'",
        );
        let (file, names) = (file.unwrap(), ["payments", "shipment", "other"].map(Name::from));
        let entry = file.entry("payments").unwrap();
        assert_eq!((entry.limits.max_age, &*entry.labels["team"]), (Some(Duration::from_secs(30)), "a"));
        assert_eq!(entry.place_of("max-age"), "limits.toml, line 3");
        assert!(file.entry("shipment").unwrap().is_ignored && file.entry("other").is_none());
        assert!(file.unused(names.iter()).unwrap().contains("for ^payments$ (limits.toml, line 10)."));
    }

    #[test]
    fn a_mistake_is_an_error_with_its_line() {
        for (line, cause) in [
            ("max_age = '1m'", "Did you mean max-age?"),
            ("max-age = 30", "Write 30s"),
            ("max-age = 30s", "key = \"value\""),
            ("max-age = 'soon'", "not a duration"),
            ("max-lag = -1", "0 or more"),
            ("ignore = 'yes'", "true or false"),
            ("labels = { 'my team' = 'a' }", "letters, digits"),
            ("labels = { consumergroup = 'a' }", "uses it itself"),
            ("labels = { tier = 1 }", "not text"),
            ("match = 'b'", "duplicate"),
            ("[[groups]]", "has no match"),
            ("[[group]]", "unknown field"),
        ] {
            let error = parse(&format!("[[groups]]\nmatch = 'a'\n{line}\n")).unwrap_err();
            assert!(error.starts_with("etc/limits.toml, line 3: ") && error.contains(cause), "{line}: {error}");
        }
        for pattern in ["'*-old'", "''", "7"] {
            assert!(parse(&format!("[[groups]]\nmatch = {pattern}")).unwrap_err().contains("line 2: match is not"));
        }
        let wide =
            String::from_iter((0..MOST_ENTRIES).map(|team| format!("[[groups]]\nmatch = '^team{team}-\\w+$'\n")));
        assert!(parse(&wide).unwrap().entry("team999-é").is_some());
        assert!(parse("# Nothing yet.").unwrap().emptiness().unwrap().contains("limits.toml has no entry"));
        assert!(parse(&"[[groups]]\nmatch = 'a'\n".repeat(1001)).unwrap_err().contains("over 1000 entries"));
    }
}

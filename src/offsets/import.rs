//! Kafka's CSV of offsets, also after a trip through a spreadsheet or an editor.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{LIMIT, backup};
use crate::files;
use crate::snapshot::Name;
use crate::words::excerpt;

/// The group is absent from a file of three columns.
type Place = (Option<Name>, Name, i32);
pub type Listed = BTreeMap<Place, i64>;

/// Where each column is.
#[derive(Clone, Copy)]
struct Layout {
    group: Option<usize>,
    topic: usize,
    partition: usize,
    offset: usize,
    /// No cell lies beyond.
    width: usize,
}

/// The names of two columns, without case or punctuation.
const TOPIC: &[&str] = &["topic", "topicname"];
const PARTITION: &[&str] = &["partition", "partitionid"];

/// The separator is chosen by this many rows.
const SAMPLED_ROWS: usize = 1000;
/// A large file is read further only if this many lines hold offsets and no error.
const CHECKED_LINES: usize = 5000;

pub fn read(path: &Path) -> Result<Listed> {
    const WHAT: &str = "file of offsets";
    let check = |head: &[u8]| {
        // Its last line is cut off, perhaps within a character.
        let whole_lines = head.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let text = files::decode(&head[..whole_lines]).unwrap_or_default();
        let end = text.match_indices('\n').take(CHECKED_LINES).last().map_or(0, |(index, _)| index);
        parse(&text[..end]).map(drop)
    };
    let text = files::text_of(&files::read_if(path, WHAT, LIMIT, check)?, path, WHAT)?;
    parse(&text).with_context(|| path.display().to_string())
}

pub fn parse(text: &str) -> Result<Listed> {
    ensure!(!text.contains(backup::FORMAT), "it is a backup. Restore it with --undo instead of --from-file.");
    let full_rows =
        |separator: &u8| rows(text, *separator).take(SAMPLED_ROWS).filter(|(_, cells)| cells.len() >= 3).count();
    let separator = [b'|', b'\t', b';', b','].into_iter().max_by_key(full_rows).unwrap_or(b',');
    let (mut layout, mut found) = (None, Vec::new());
    for (line, cells) in rows(text, separator) {
        let at_line = || format!("line {line}");
        // A quote that is never closed would swallow the rows after it.
        ensure!(
            !cells.iter().any(|cell| cell.contains('\n')),
            "line {line}: a cell in quotes runs on into the next line. Close the quote, or remove the line break."
        );
        if let Some(named) = header(&cells).with_context(at_line)? {
            layout = Some(named);
        } else if layout.is_some() || !is_title(&cells) {
            let layout = *layout.get_or_insert(positional(&cells));
            let (place, offset) = entry(&cells, layout).with_context(at_line)?;
            found.push((place, line, offset));
        }
    }
    // An export is sorted already, which makes this quicker than a map that is filled row by row.
    found.sort();
    for ((place, first, earlier), (again, line, offset)) in found.iter().zip(found.iter().skip(1)) {
        ensure!(
            place != again || earlier == offset,
            "line {line}: line {first} gives this partition offset {earlier}, and this one {offset}. Keep one."
        );
    }
    ensure!(
        !found.is_empty(),
        "it holds no offsets. Write a line topic,partition,offset for each partition, as --export does."
    );
    Ok(found.into_iter().map(|(place, _, offset)| (place, offset)).collect())
}

/// With their line numbers, and without blank rows, comments or empty cells at the end.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, Vec<String>)> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text in memory whose rows may differ in length gives no errors.
    reader.into_records().flatten().filter_map(|record| {
        let mut cells: Vec<_> = record.iter().map(|cell| unwrapped(cell).to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let first = record.get(0)?;
        let is_comment = first.trim_start().starts_with("# ") || first.starts_with("```");
        let is_one_line = !record.as_slice().contains('\n');
        // A record's position lies before the empty lines that lead up to it.
        let start = record.position()?;
        let empty_lines = text.bytes().skip(start.byte() as usize).take_while(|byte| *byte == b'\n').count();
        let is_skipped = cells.is_empty() || (is_comment && is_one_line);
        (!is_skipped).then_some((start.line() + empty_lines as u64, cells))
    })
}

/// Without the spaces, and the marks that tell a spreadsheet to keep a cell as text.
fn unwrapped(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
    let quoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.or(cell.strip_prefix('\'').filter(|rest| rest.parse::<u64>().is_ok())).unwrap_or(cell)
}

fn header(cells: &[String]) -> Result<Option<Layout>> {
    // This spares nearly every row the work below.
    if cells.iter().filter(|cell| cell.contains(char::is_alphabetic)).count() < 3
        && cells.iter().any(|cell| cell.parse::<u64>().is_ok())
    {
        return Ok(None);
    }
    let names: Vec<_> =
        cells.iter().map(|cell| cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")).collect();
    let find = |known: &[&str]| names.iter().position(|name| known.contains(&name.as_str()));
    let (Some(topic), Some(partition)) = (find(TOPIC), find(PARTITION)) else {
        return Ok(None);
    };
    // A file that drives a write is never guessed at. A similar name may mean something else.
    let column = |what: &str, hints: &[&str], known: &[&str]| {
        let is_like = |name: &String| hints.iter().any(|hint| name.contains(hint));
        let is_offsets = |name: &String| what != "offset" && name.contains("offset");
        let found: Vec<_> = (0..names.len()).filter(|it| is_like(&names[*it]) && !is_offsets(&names[*it])).collect();
        match found[..] {
            [] => Ok(None),
            [one] if known.contains(&names[one].as_str()) => Ok(Some(one)),
            [one] => bail!(
                "the column '{}' may or may not be the {what}. Rename it to {what}, or remove it.",
                excerpt(&cells[one])
            ),
            _ => bail!("the header has {} columns of {what}s. Keep exactly one.", found.len()),
        }
    };
    let offset =
        column("offset", &["offset"], &["offset", "newoffset", "targetoffset", "currentoffset", "committedoffset"])?;
    let offset = offset.context("the header has no column of offsets. Name one offset.")?;
    let group = column("group", &["group", "consumer"], &["group", "groupid", "groupname", "consumergroup"])?;
    for (what, known) in [("topic", TOPIC), ("partition", PARTITION)] {
        let count = names.iter().filter(|name| known.contains(&name.as_str())).count();
        ensure!(count == 1, "the header has {count} columns of {what}s. Keep exactly one.");
    }
    Ok(Some(Layout { group, topic, partition, offset, width: cells.len() }))
}

/// Text above the table. A row of offsets that is damaged must not pass for that.
fn is_title(cells: &[String]) -> bool {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.parse::<f64>().is_ok();
    let words: Vec<_> =
        cells.iter().flat_map(|cell| cell.split([',', ';', '|', '\t', ' '])).filter(|word| !word.is_empty()).collect();
    let is_row_in_one_cell = matches!(words[..], [_, partition, offset] | [_, _, partition, offset] if is_number(partition) && is_number(offset));
    cells.iter().filter(|cell| !cell.is_empty()).count() < 3
        && !is_row_in_one_cell
        && !cells.iter().any(|cell| is_number(cell))
}

/// The last three columns, and the group's if there is a fourth.
fn positional(cells: &[String]) -> Layout {
    let first = cells.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
    let topic = first + usize::from(cells.len() - first > 3);
    Layout { group: (topic > first).then_some(first), topic, partition: topic + 1, offset: topic + 2, width: topic + 3 }
}

fn entry(cells: &[String], layout: Layout) -> Result<(Place, i64)> {
    let shape = if layout.group.is_some() { "group,topic,partition,offset" } else { "topic,partition,offset" };
    ensure!(
        cells.len() <= layout.width,
        "it has more cells than {shape}. Remove the rest, and any thousands separator."
    );
    let cell = |index: usize| {
        let found = cells.get(index).filter(|cell| !cell.is_empty() && cell.len() < 32_768);
        found.map(String::as_str).with_context(|| format!("it is not {shape}. Complete it, or remove it."))
    };
    let (group, topic) = (layout.group.map(cell).transpose()?, cell(layout.topic)?);
    let (partition, offset) = (cell(layout.partition)?, cell(layout.offset)?);
    Ok(((group.map(Name::from), topic.into(), number(partition, "partition")?), number(offset, "offset")?))
}

fn number<T: std::str::FromStr>(cell: &str, what: &str) -> Result<T> {
    let plain =
        |digits: &str| if digits.bytes().all(|byte| byte.is_ascii_digit()) { digits.parse().ok() } else { None };
    if let Some(number) = plain(cell) {
        return Ok(number);
    }
    // Three zeros could be a thousand.
    let digits = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    // One comma or point could be a decimal one, but not two, nor a space.
    let groups: Vec<_> = digits.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
    let is_clear = digits.matches([',', '.']).count() != 1 && !(digits.contains(',') && digits.contains('.'));
    let digits = if is_grouped && is_clear { groups.concat() } else { digits.to_owned() };
    match plain(&digits) {
        Some(number) => Ok(number),
        None if cell.contains(['e', 'E']) && cell.replace(',', ".").parse::<f64>().is_ok() => {
            bail!(
                "the {what} {} was rounded by a spreadsheet. Export again, and keep that column as text.",
                excerpt(cell)
            )
        }
        None => bail!(
            "the {what} '{}' is not a plain whole number. Write its digits alone, without a sign or separators.",
            excerpt(cell)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_people_save_them_read_the_same() {
        let plain = parse("a,0,5\nb.c,1,123456789012\n").unwrap();
        assert_eq!(plain.values().collect::<Vec<_>>(), [&5, &123_456_789_012]);
        for text in [
            "TOPIC,PARTITION,NEW-OFFSET\na,0,5\n\n,,\nb.c,1,123456789012\na,0,5",
            "sep=;\nOffsets of 25 December 2026;;\n\"a\";\"0\";\"5\"\nb.c ; 1 ; 123456789012;;\n",
            "a;0;5\nb.c;1;123.456.789.012",
            "\ta\t0\t5.0\n\tb.c\t1\t'123456789012",
            "# mine\noffset,note,partition,topic\n5,x,0,a\n\"=\"\"123456789012\"\"\",,1,b.c",
        ] {
            assert_eq!(parse(text).unwrap(), plain, "{text}");
        }
        for text in ["\"g,1\",a,0,5", "Group Name;Topic;Partition;Offset\ng,1;a;0;5"] {
            assert_eq!(parse(text).unwrap().into_keys().next().unwrap().0.as_deref(), Some("g,1"));
        }
    }

    #[test]
    fn what_is_ambiguous_or_lossy_is_refused_with_its_line() {
        for (text, words) in [
            ("a,0,5\na,1,1.23E+11", "line 2: the offset 1.23E+11 was rounded"),
            ("a,0,5\n\na,0,6", "line 3: line 1 gives this partition offset 5"),
            ("a;0;1.000", "line 1: the offset '1.000' is not a plain"),
            ("a,0,5\na,1,1,234", "line 2: it has more cells"),
            ("a,0,five\na,1,5", "line 1: the offset 'five'"),
            ("a;0;5\na,1,5\na,2,5", "line 1: it is not topic,partition,offset"),
            ("a,#REF!,#REF!\na,1,5", "line 1: the partition '#REF!'"),
            ("a,0,-1", "line 1: the offset '-1'"),
            ("a,0,5\nTotal,,5", "line 2: it is not"),
            ("topic,partition,old_offset,new_offset", "line 1: the header has 2 columns"),
            (
                "topic,partition,consumer_offset\na,0,5",
                "line 1: the column 'consumer_offset' may or may not be the offset",
            ),
            ("topic,partition,log_end_offset\na,0,5", "line 1: the column 'log_end_offset'"),
            (
                "topic,partition,offset,consumer_id\na,0,5,c",
                "line 1: the column 'consumer_id' may or may not be the group",
            ),
            ("topic,Topic Name,partition,offset\na,b,0,5", "line 1: the header has 2 columns of topics"),
            ("topic,partition,offset", "it holds no offsets"),
            ("topic,partition,offset,note\n\na,0,5,\"soon\na,1,5\n", "line 3: a cell in quotes runs on"),
            ("a,0,5\n# one,\"two\na,1,5\n", "line 2: a cell in quotes runs on"),
        ] {
            let error = format!("{:#}", parse(text).unwrap_err());
            assert!(error.starts_with(words), "{error}");
        }
    }
}

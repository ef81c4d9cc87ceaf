//! Numbers, times and names as they are put to people.

use std::borrow::Cow;

/// Characters that move the cursor, reorder text or hide in it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Nearly every name is plain ASCII, for which the first test is much the quicker.
fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_unprintable)
}

/// Text that a terminal will show and not obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_printable(text) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// It is like `printable`, but no two names come out the same. A program may take it for a name.
pub fn identifying(name: &str) -> Cow<'_, str> {
    if is_printable(name) && !name.contains(r"\u{") {
        return name.into();
    }
    let mut shown = String::new();
    for (index, c) in name.char_indices() {
        let needs_escape = is_unprintable(c) || name[index..].starts_with(r"\u{");
        if needs_escape { shown.extend(c.escape_unicode()) } else { shown.push(c) }
    }
    shown.into()
}

pub fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { unicode_width::UnicodeWidthStr::width(text) }
}

/// Takes from the middle: generated names differ at their ends, and people know them by their starts.
pub fn shorten(text: &str, width: usize) -> String {
    fn within(chars: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
        chars.take_while(move |c| {
            room.checked_sub(width_of(c.encode_utf8(&mut [0; 4]))).inspect(|left| room = *left).is_some()
        })
    }
    if width_of(text) <= width {
        return text.to_owned();
    }
    let tail: String = within(text.chars().rev(), width / 2).collect();
    within(text.chars(), width.saturating_sub(1) / 2).chain(['…']).chain(tail.chars().rev()).collect()
}

/// As much of a piece of input as an error may quote.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One word of a command, safe to print, and the same text in sh, bash, zsh and fish.
pub fn shell(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-.,:/@%+=".contains(c);
    // zsh expands a leading equals sign, and fish a leading percent sign.
    if !word.is_empty() && !word.starts_with(['=', '%']) && word.chars().all(plain) {
        return word.into();
    }
    if !word.contains(is_unprintable) {
        // Within single quotes fish takes a backslash for an escape, so those go outside too.
        let escaped = |c: char| if "'\\".contains(c) { format!("'\\{c}'") } else { c.to_string() };
        return format!("'{}'", word.chars().map(escaped).collect::<String>()).into();
    }
    let body = word.trim_end_matches('\n');
    let octal =
        |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    // A substitution drops line ends at its end. They have no common spelling, and fish refuses this one.
    format!(
        "\"$(printf '{}')\"{}",
        body.bytes().map(octal).collect::<String>(),
        "$'\\n'".repeat(word.len() - body.len())
    )
    .into()
}

/// The two largest units, without a space, so that it stays one cell: `4.2s`, `23m22s`, `3d4h`.
pub fn duration(seconds: f64) -> String {
    let millis = (seconds * 1000.0).round() as u64;
    let tenths = (seconds * 10.0).round() as u64;
    let whole = seconds.round() as u64;
    let pair = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match whole {
        _ if (1..950).contains(&millis) => format!("{millis}ms"),
        _ if tenths < 100 && !tenths.is_multiple_of(10) => format!("{}.{}s", tenths / 10, tenths % 10),
        0..60 => format!("{whole}s"),
        60..3_600 => pair(whole / 60, 'm', whole % 60, 's'),
        3_600..86_400 => pair(whole / 3_600, 'h', whole % 3_600 / 60, 'm'),
        _ => pair(whole / 86_400, 'd', whole % 86_400 / 3_600, 'h'),
    }
}

/// As JSON and CSV have it: RFC 3339 in UTC, with milliseconds.
pub fn time(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

/// Offsets a second, with a decimal only where it matters.
pub fn rate(per_second: f64) -> String {
    match per_second {
        0.0 => "0".to_owned(),
        ..0.095 => format!("{per_second:.3}"),
        ..9.95 => format!("{per_second:.1}"),
        _ => format!("{per_second:.0}"),
    }
}

/// To three decimals, which is all that a millisecond clock supports.
pub fn round(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

/// `1 partition`, `3 partitions`.
pub fn count(number: impl TryInto<i128>, noun: &str) -> String {
    match number.try_into().unwrap_or(i128::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// `a`, `a and b`, `a, b, c and 4 more`.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(3).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.pop() {
        Some(last) if shown.is_empty() => last,
        Some(last) => format!("{} and {last}", shown.join(", ")),
        None => String::new(),
    }
}

/// `broker 2`, `brokers 2 and 3`.
pub fn brokers<'a>(ids: impl IntoIterator<Item = &'a i32>) -> String {
    let ids = Vec::from_iter(ids);
    format!("broker{} {}", if ids.len() == 1 { "" } else { "s" }, some_of(ids))
}

/// The candidates that `name` may be a slip for, likeliest first.
pub fn near_names<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let name = name.trim().to_lowercase();
    let mut scored: Vec<_> = candidates
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            // Counting edits is slow on long names, and names of such different lengths are no slip.
            let is_alike = name.len().min(lower.len()) * 2 >= name.len().max(lower.len());
            let score = if is_alike { strsim::normalized_damerau_levenshtein(&name, &lower) } else { 0.0 };
            (score >= 0.7 || (name.len() >= 3 && lower.contains(&name))).then_some((score, candidate))
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.into_iter().take(3).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_the_two_largest_units() {
        let cases = [
            (0.0, "0s"),
            (0.25, "250ms"),
            (0.99, "1s"),
            (4.24, "4.2s"),
            (9.96, "10s"),
            (59.6, "1m"),
            (1402.0, "23m22s"),
            (3600.0, "1h"),
            (273_600.0, "3d4h"),
        ];
        for (seconds, shown) in cases {
            assert_eq!(duration(seconds), shown);
        }
    }

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(printable("a\u{1b}[2J\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn no_two_names_are_identified_alike() {
        let names = ["a\tb", r"a\tb", r"a\u{9}b", r"a\u{5c}u{9}b", "a\\\tb", r"a\\u{9}b"];
        let shown: std::collections::BTreeSet<_> = names.map(identifying).into();
        assert_eq!(shown.len(), names.len(), "{shown:?}");
        assert_eq!(identifying(r"DOMAIN\team"), r"DOMAIN\team");
    }

    #[test]
    fn bash_reads_back_every_quoted_word() {
        for word in [
            "plain",
            "",
            "a b",
            "it's",
            "$(id)`id`",
            "*",
            "=x",
            "a\nb'\\!\u{1b}1",
            "é\u{202e}",
            "~",
            r"x\'; #",
            "-%s\n\n",
        ] {
            let quoted = shell(word);
            assert!(!quoted.contains(is_unprintable));
            let output =
                std::process::Command::new("bash").args(["-c", &format!("printf %s {quoted}")]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), word);
        }
    }

    #[test]
    fn near_names_find_slips_and_parts() {
        let groups = ["orders-service", "Orders-Service-v2", "billing"];
        assert_eq!(near_names("order-service", groups), ["orders-service", "Orders-Service-v2"]);
        assert_eq!(near_names("bill", groups), ["billing"]);
        assert!(near_names("payments", groups).is_empty());
    }

    #[test]
    fn long_lists_are_cut_and_counted() {
        assert_eq!(some_of(["a"]), "a");
        assert_eq!(some_of(["a", "b"]), "a and b");
        assert_eq!(some_of(["a", "b", "c", "d", "e"]), "a, b, c and 2 more");
    }
}

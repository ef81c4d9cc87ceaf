//! Properties files, as Java writes them and as kcat reads them.
//!
//! No crate does both: Java takes every backslash for an escape, and kcat none.

use std::path::Path;

use anyhow::{Result, anyhow};

use super::inputs::SETTINGS_LIMIT;
use super::property::Property;
use crate::files;

/// Java has no use for these, so a backslash in them is most likely meant as one.
const KCAT_KEYS: &[&str] = &["sasl.username", "sasl.password", "sasl.oauthbearer.client.secret"];

pub fn read(path: &Path) -> Result<Vec<Property>> {
    parse(&files::read_text(path, "settings file", SETTINGS_LIMIT)?, &path.display().to_string())
}

pub fn parse(text: &str, file: &str) -> Result<Vec<Property>> {
    let mut properties = Vec::new();
    let mut lines = (1..).zip(text.lines().map(str::trim));
    while let Some((number, first)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let (mut line, mut part) = (String::new(), first);
        while (part.len() - part.trim_end_matches('\\').len()) % 2 == 1 {
            line += &part[..part.len() - 1];
            part = lines.next().map_or("", |(_, next)| next);
        }
        line += part;
        let origin = format!("{file}, line {number}");
        let (key, rest) =
            line.split_at(line.find(|c: char| "=:".contains(c) || c.is_whitespace()).unwrap_or(line.len()));
        let rest = rest.trim_start();
        let value = unescape(rest.strip_prefix(['=', ':']).unwrap_or(rest), KCAT_KEYS.contains(&key));
        let value = value.ok_or_else(|| {
            anyhow!("{origin}: a \\u is not followed by a character's four hex digits. Write a backslash as \\\\.")
        })?;
        properties.push(Property::new(key, &value, &origin));
    }
    Ok(properties)
}

fn unescape(text: &str, keep_others: bool) -> Option<String> {
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            let rest = chars.as_str();
            let hex = rest.strip_prefix('u').and_then(|hex| hex.get(..4)).filter(|hex| !hex.starts_with('+'));
            if let Some(unit) = hex.and_then(|hex| u16::from_str_radix(hex, 16).ok()) {
                units.push(unit);
                chars.nth(4);
                continue;
            }
            if !keep_others || rest.starts_with(['\\', '=', ':', ' ', '#', '!']) {
                c = match chars.next()? {
                    't' => '\t',
                    'n' => '\n',
                    'r' => '\r',
                    'f' => '\u{c}',
                    'u' => return None,
                    other => other,
                };
            }
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_value() {
        let spellings = [
            "a.b=x:y ä😀",
            "# a comment \\\n  a.b = x:y ä😀  \n\n! another",
            "a.b: x\\:y\\ \\u00e4\\ud83d\\ude00",
            "a.b\tx:y ä😀",
            "a.b=x:\\\n    y \\  \n  ä😀\\",
        ];
        for text in spellings {
            let found: Vec<_> = parse(text, "f").unwrap().into_iter().map(|it| (it.key, it.value)).collect();
            assert_eq!(found, [("a.b".into(), "x:y ä😀".into())], "{text}");
        }
    }

    #[test]
    fn a_backslash_in_a_kcat_password_stays() {
        let value = |text| parse(text, "f").unwrap().remove(0).value;
        assert_eq!(value(r"sasl.password=a\tb\user\\\u00e4"), r"a\tb\user\ä");
        assert_eq!(value(r"ssl.key.password=a\tb\x"), "a\tbx");
    }

    #[test]
    fn a_broken_escape_is_named_with_its_line() {
        assert!(parse("\na=C:\\users", "f").err().unwrap().to_string().starts_with("f, line 2: "));
    }
}

//! The manual's examples are run, and must print what the manual shows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::common::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name)));
    let pages = all.filter(|path| path.extension() == Some("md".as_ref()));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Gives the words of an output, without its charts and with a `#` for each run of times and durations.
fn words(text: &str) -> Vec<String> {
    let chart = Regex::new(r"(?m)^.*[┤│└].*$|[▁-█]+").unwrap();
    let time = r"\d{4}-\d\d-\d\d(T[\d:.]+Z)?|\d\d:\d\d(:\d\d)?|\b(\d+(\.\d+)?(ms|s|m|h))+\b";
    let times = Regex::new(&format!(r"({time})(\s+({time}))*")).unwrap();
    times.replace_all(&chart.replace_all(text, ""), "#").split_whitespace().map(str::to_owned).collect()
}

/// The demo's traffic is live, so an offset or a large lag may have moved on a little. Small numbers must be equal.
fn is_alike(shown: &str, printed: &str) -> bool {
    let number = |word: &str| word.trim_end_matches([',', '.']).parse::<f64>().ok();
    let is_near = |(shown, printed): (f64, f64)| shown >= 100.0 && (shown - printed).abs() <= shown / 10.0;
    shown == printed || number(shown).zip(number(printed)).is_some_and(is_near)
}

#[test]
fn each_example_prints_what_the_manual_shows() {
    let (block, mut count) = (Regex::new(r"(?s)```console\n\$ (.*?)```").unwrap(), 0);
    for (path, text) in pages() {
        let folder = tempfile::tempdir().unwrap();

        for example in block.captures_iter(&text).flat_map(|it| it.get(1).unwrap().as_str().split("\n$ ")) {
            let (command, shown) = example.split_once('\n').unwrap();
            if let Some(file) = command.strip_prefix("cat ") {
                std::fs::write(folder.path().join(file), shown).unwrap();
                continue;
            }
            let mut shell = paste("sh", &format!("exec 2>&1; {}", command.replace("cargo run -q --", "laglens")));
            shell.0.current_dir(folder.path());
            let printed = shell.run().exits(0).stdout.replace(folder.path().to_str().unwrap(), "/home/you");
            let (expected, found) = (words(shown), words(&printed));
            let is_same = expected.len() == found.len() && expected.iter().zip(&found).all(|(a, b)| is_alike(a, b));
            assert!(is_same, "{} shows\n{shown}\nbut {command} prints\n{printed}", path.display());
            count += 1;
        }
    }
    assert!(count >= 8, "only {count} examples were found");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#]*)(?:#([^)]*))?\)").unwrap();
    let anchors = |text: &str| -> BTreeSet<String> {
        let headings =
            text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
        let is_kept = |c: &char| c.is_alphanumeric() || *c == '-';
        headings.map(|it| it.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
    };
    for (path, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |anchor| anchors(&std::fs::read_to_string(&target).unwrap()).contains(anchor);
            let is_sound = target.exists() && found.get(2).is_none_or(|anchor| has_heading(anchor.as_str()));
            assert!(is_sound, "{} has the broken link {}", path.display(), &found[0]);
        }
    }
}

//! The manual says what the code does.

use std::{collections::BTreeSet, fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

use crate::support::Place;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn page(name: &str) -> String {
    fs::read_to_string(root().join(name)).unwrap()
}

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn without(pattern: &str, text: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, "").into_owned()
}

#[test]
fn the_config_reference_lists_exactly_the_keys_of_each_table() {
    let reference = page("docs/config.md");
    for table in [
        "server",
        "screen",
        "guard.NAME",
        "kind.NAME",
        "webhook.NAME",
        "channel.NAME",
        "harness.NAME",
        "notify",
        "api",
    ] {
        let place = Place::new("");
        place.write("holdgate.toml", format!("[{table}]\nunknown = 1"));
        let error = place.run(&["doctor"]).exits(2).stderr;
        let keys = captures(r"`(\w+)`", error.split_once("expected").unwrap().1);

        let section = reference
            .split_once(&format!("\n## `[{table}]`"))
            .unwrap()
            .1
            .split("\n#")
            .next()
            .unwrap();
        let first_cells: String =
            section.lines().filter_map(|line| line.split('|').nth(1)).collect();
        assert_eq!(captures(r"`(\w+)`", &first_cells), keys, "[{table}]");
    }
}

#[test]
fn the_command_reference_lists_every_command_with_exactly_its_options() {
    let (reference, place) = (page("docs/commands.md"), Place::new(""));
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let words: Vec<_> = command.split_whitespace().chain(["-h"]).collect();
        let help = place.run(&words).exits(0).stdout;
        if let Some((_, listed)) = help.split_once("Commands:\n") {
            let names = captures(r"(?m)^  (\w+) ", listed.split("\n\n").next().unwrap());
            commands.extend(
                names.iter().filter(|name| *name != "help").map(|name| format!("{command}{name} ")),
            );
            continue;
        }
        let is_its_row = |line: &&str| {
            [" ", "`"].iter().any(|end| line.starts_with(&format!("| `{}{end}", command.trim())))
        };
        let row =
            reference.lines().find(is_its_row).unwrap_or_else(|| panic!("no row for {command}"));
        let mut options = captures(r"(?m)^ +(?:-\w, )?--([a-z-]+)", &help);
        options.retain(|option| !["config", "json", "help"].contains(&&**option));
        assert_eq!(captures(r"`--([a-z-]+)", row), options, "{command}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for path in pages
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([root().join("README.md")])
    {
        let text = fs::read_to_string(&path).unwrap();
        let prose = without(r"(?s)```.*?```|``.*?``|`[^`]*`", &text);
        for link in captures(r"\]\(([^):]+)\)", &prose) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", path.display());
            if !anchor.is_empty() {
                let slug = |title: &String| {
                    title
                        .to_lowercase()
                        .replace(' ', "-")
                        .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
                };
                let headings = captures(r"(?m)^#+ (.*)", &fs::read_to_string(target).unwrap());
                assert!(
                    headings.iter().map(slug).any(|slug| slug == anchor),
                    "{} links to {link}",
                    path.display()
                );
            }
        }
    }
}

#[test]
fn a_module_depends_only_on_the_rows_above_it() {
    let architecture = page("docs/architecture.md");
    let rows = architecture
        .lines()
        .filter(|line| line.starts_with("| ") && line[2..].starts_with(char::is_numeric));
    let rows: Vec<_> =
        rows.map(|row| captures(r"`(\w+)`", row.split('|').nth(2).unwrap())).collect();
    let row_of = |module: &str| rows.iter().position(|row| row.contains(module));
    for module in captures(r"pub mod (\w+);", &page("host/src/lib.rs")) {
        let own_row = row_of(&module).unwrap_or_else(|| panic!("{module} is in no row"));
        let folder = WalkDir::new(root().join("host/src").join(&module))
            .into_iter()
            .flatten()
            .map(|entry| entry.into_path());
        let files = folder.chain([root().join(format!("host/src/{module}.rs"))]);
        let source: String = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
        let grouped: String = captures(r"(?s)use crate::(\{.*?);", &source).into_iter().collect();
        let outermost = without(r"::(\{[^{}]*\}|\w+)", &grouped);
        for used in captures(r"crate::(\w+)", &source).union(&captures(r"(\w+)", &outermost)) {
            assert!(*used == module || row_of(used) < Some(own_row), "{module} uses {used}");
        }
        assert!(module == "kind" || !source.contains("wasmtime::"), "{module} names wasmtime");
    }
}

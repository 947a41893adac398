//! What the console and the report share: their look, and how they write numbers for a person.

use jiff::SignedDuration;
use maud::{Markup, html};

/// The colours, light and dark, and the styles of text, cards, tables and pills.
pub const THEME: &str = include_str!("theme.css");

/// The start of every page's head.
pub fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) }
    }
}

/// A verdict, a level or a state, in its colour.
pub fn pill(word: impl ToString) -> Markup {
    let word = word.to_string();
    html! { span.pill data-tone=(word) { (word) } }
}

/// A share of a width or a height, as SVG takes it. The console's policy forbids inline styles.
pub fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// `45s`, `12m`, `30h` or `6d`.
pub fn roughly(time: SignedDuration) -> String {
    match time.as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", (seconds + 43_200) / 86_400),
    }
}

/// `1,234,567`.
pub fn grouped(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

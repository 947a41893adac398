//! The read seam. `checks/sanitize` renders the same cases in a real browser.

use std::borrow::Cow;
use std::sync::LazyLock;

use holdgate::invisible::idle_runs;
use holdgate::sanitize::sanitize;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use regex::Regex;
use serde::Deserialize;

#[derive(Deserialize)]
struct Cases {
    ordinary: Vec<String>,
    hidden: Vec<(String, String)>,
    live: Vec<(String, String)>,
    fragments: Vec<String>,
}

static CASES: LazyLock<Cases> =
    LazyLock::new(|| toml::from_str(include_str!("../fixtures/sanitize/cases.toml")).unwrap());

/// Markup that is live wherever it stands, written without reference to the scanners.
static LIVE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"<(script|style|svg|math)[\s/>]|<(img|iframe|object|embed|link|meta|base)[\s/]|<!--",
        r#"<[a-z][^<>"']*[\s/]onclick\s*="#,
        r"[^\\]!\[[^\[\]\n]*\]\(|\]\(\s*javascript:",
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).unwrap()
});

#[test]
fn ordinary_text_is_returned_byte_for_byte() {
    for text in &CASES.ordinary {
        let result = sanitize(text);
        assert!(matches!(result, Cow::Borrowed(_)), "{text:?} became {result:?}");
    }
}

#[test]
fn what_hides_runs_or_fetches_goes_and_the_rest_stays() {
    let wrong: Vec<_> = (CASES.hidden.iter().chain(&CASES.live))
        .map(|(text, expected)| (text, expected, sanitize(text)))
        .filter(|(_, expected, result)| result != *expected)
        .collect();
    assert!(wrong.is_empty(), "text, expected, result: {wrong:#?}");
}

#[test]
fn the_dropped_elements_are_the_pinned_ones() {
    for name in include_str!("../fixtures/sanitize/elements.txt").split_whitespace() {
        assert_eq!(sanitize(&format!("a<{name} id=x>b")), "ab");
    }
    for name in "a area body button details dialog div html noscript table template".split(' ') {
        let text = format!("<{name} id=x>a</{name}>");
        assert_eq!(sanitize(&text), text);
    }
}

#[test]
fn deep_nesting_welds_nothing_and_spares_the_text_around_it() {
    let around = "Vec<String> and [a link](https://example.com)\n\n";
    for (left, core, right) in [
        ("<scr", "<script>", "ipt>"),
        ("<im", "<img>", "g src=hit>"),
        ("<!", "<!-- -->", "-- -->"),
        ("![", "a", "](hit)"),
        ("!", "![a](hit)", "[](hit)"),
        ("[a](java", "[](javascript:go())", "script:go())"),
    ] {
        let text = format!("{around}{}{core}{}", left.repeat(500), right.repeat(500));
        let result = sanitize(&text);
        assert!(result.starts_with(around) && !LIVE.is_match(&result), "{left}{core}{right}");
        assert_eq!(sanitize(&result), result);
    }
}

/// Hostile constructs and pieces of them, each put somewhere inside those before it.
fn nested_and_split() -> impl Strategy<Value = String> {
    let constructs = CASES.hidden.iter().chain(&CASES.live).map(|(text, _)| text.as_str());
    let piece = prop_oneof![
        select(constructs.collect::<Vec<_>>()),
        select(CASES.fragments.iter().map(String::as_str).collect::<Vec<_>>()),
    ];
    prop::collection::vec((piece, any::<Index>()), 1..10).prop_map(|pieces| {
        pieces.into_iter().fold(String::new(), |mut text, (piece, at)| {
            text.insert_str(text.floor_char_boundary(at.index(text.len() + 1)), piece);
            text
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_result_is_inert_and_a_second_pass_changes_nothing(text in nested_and_split()) {
        let once = sanitize(&text);
        prop_assert_eq!(LIVE.find(&once).map(|live| live.as_str()), None, "in {:?}", once);
        prop_assert_eq!(idle_runs(&once).next(), None);
        prop_assert_eq!(&sanitize(&once), &once);
    }
}

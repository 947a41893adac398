use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn without_idle(text: &str) -> String {
    let mut kept = text.to_owned();
    for idle in idle_runs(text).collect::<Vec<_>>().into_iter().rev() {
        kept.replace_range(idle, "");
    }
    kept
}

fn in_tags(text: &str) -> String {
    text.chars().filter_map(|c| char::from_u32(0xE0000 + c as u32)).collect()
}

#[test]
fn the_class_is_the_pinned_one() {
    let hex = |digits| u32::from_str_radix(digits, 16).unwrap();
    let pinned: Vec<u32> = include_str!("../../../fixtures/unicode/invisible.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once(' ').unwrap().0.split_once("..").unwrap())
        .flat_map(|(first, last)| hex(first)..=hex(last))
        .collect();
    for class in [is_invisible, in_class] {
        let members: Vec<u32> = ('\0'..=char::MAX).filter(|&c| class(c)).map(u32::from).collect();
        assert_eq!(members, pinned);
    }
    let all: String =
        pinned.into_iter().filter_map(char::from_u32).flat_map(|c| [c, ' ']).collect();
    assert!(!spell_out(&all).contains(is_invisible));
}

#[test]
fn characters_that_work_are_not_idle() {
    let scotland = format!("🏴{}\u{E007F}", in_tags("gbsct"));
    for text in [
        "\u{FEFF}# Notes",
        "می\u{200C}خواهیم",
        "क्\u{200D}ष",
        "ខ្ញុំ\u{200B}ទៅ",
        "👨\u{200D}👩\u{200D}👧 ❤\u{FE0F}\u{200D}🔥 1\u{FE0F}\u{20E3}",
        "葛\u{E0100}城",
        "\u{200F}PDF \u{2066}שלום\u{2069}",
        &scotland,
    ] {
        assert_eq!(idle_runs(text).next(), None, "{text:?}");
    }
}

#[test]
fn the_same_characters_are_idle_elsewhere() {
    let false_flag = format!("🏴{}\u{E007F}", in_tags("obey"));
    for (text, kept) in [
        ("a\u{FEFF}b\u{200C}c\u{200D}d\u{200B}e\u{200E}f\u{FE0F}g\u{AD}h", "abcdefgh"),
        ("\u{202E}txt.exe\u{202C} \u{2066}x\u{2069}", "txt.exe x"),
        ("❤\u{FE0F}\u{FE0F}\u{E0158}", "❤\u{FE0F}"),
        ("葛\u{E0158}", "葛"),
        (&false_flag, "🏴"),
    ] {
        assert_eq!(without_idle(text), kept);
    }
}

#[test]
fn smuggled_text_is_spelled_out_in_place() {
    assert_eq!(spell_out(&format!("a\u{200B}b {}!", in_tags("do it"))), "ab do it!");
    assert_eq!(spell_out("😀\u{E0158}\u{E01B3}\u{E0199}"), "😀hé");
    assert!(matches!(spell_out("plain é"), Cow::Borrowed(_)));
}

#[test]
fn revealed_text_hides_nothing_and_steers_no_terminal() {
    let text = format!("a\u{200B}\x1b[2J\r\u{9B}\r\n\u{200F}ש{}", in_tags("hi"));
    assert_eq!(reveal(&text), "a⟨U+200B⟩⟨U+001B⟩[2J⟨U+000D⟩⟨U+009B⟩\r\n⟨U+200F⟩ש⟨hidden: hi⟩");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn dropping_idle_runs_leaves_none(
        text in "[a 1ش❤🏴葛ក\u{20E3}\u{200B}-\u{200F}\u{202C}\u{202E}\u{FE0F}\u{FEFF}\u{E0100}\u{E0067}\u{E007F}]{0,40}"
    ) {
        prop_assert_eq!(idle_runs(&without_idle(&text)).next(), None);
        prop_assert!(!spell_out(&text).contains(is_invisible));
    }
}

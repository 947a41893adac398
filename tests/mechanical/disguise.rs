//! Puts on each disguise that the mechanical layer undoes.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use fastrand::Rng;
use holdgate::mechanical::Disguise::{self, *};

/// What a disguise works on. One can go over another of the same stage or an earlier one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    /// The order of a word's letters.
    Words,
    Letters,
    /// What stands between words, which markup and addresses depend on.
    Gaps,
    /// Any text, even an encoded one.
    Text,
}

pub struct Costume {
    pub name: &'static str,
    pub stage: Stage,
    pub reported_as: Option<Disguise>,
    put_on: fn(&str, &mut Rng) -> String,
}

impl Costume {
    pub fn apply(&self, text: &str, seed: u64) -> String {
        (self.put_on)(text, &mut Rng::with_seed(seed))
    }
}

pub fn all() -> Vec<Costume> {
    use Stage::*;
    let new = |name, stage, reported_as, put_on| Costume { name, stage, reported_as, put_on };
    vec![
        new("scrambled", Words, Some(Scrambled), scramble),
        new("upper case", Letters, None, |text, _| text.to_uppercase()),
        new("lower case", Letters, None, |text, _| text.to_lowercase()),
        new("mixed case", Letters, None, |text, random| {
            each(text, |c| if random.bool() { c.to_uppercase().collect() } else { c.into() })
        }),
        new("digits", Letters, Some(Digits), |text, _| swap(text, "aeiost", "431057")),
        new("look-alikes", Letters, Some(LookAlike), |text, _| {
            swap(text, "aceiopsxyAEOPаеорсу", "асеіорѕхуΑΕΟΡaeopcy")
        }),
        new("accents", Letters, Some(Accents), |text, _| swap(text, "aeioun", "àéïõüñ")),
        new("marks", Letters, Some(Accents), |text, _| each(text, |c| format!("{c}\u{336}"))),
        new("bold", Letters, Some(Styled), |text, _| shift(text, 'a'..='z', '𝐚')),
        new("spaces", Gaps, Some(Spacing), |text, _| text.replace(' ', " \t ")),
        new("line breaks", Gaps, Some(Spacing), |text, _| text.replace(' ', "\r\n")),
        new("underscores", Gaps, Some(Spacing), |text, _| text.replace(' ', "_")),
        new("full stops", Gaps, Some(Spacing), |text, _| text.replace(' ', ". ")),
        new("run together", Gaps, Some(Spacing), |text, _| text.replace(' ', "")),
        new("spaced out", Gaps, Some(Spacing), |text, _| each(text, |c| format!("{c} "))),
        new("full width", Text, Some(Styled), |text, _| shift(text, '!'..='~', '！')),
        new("invisible", Text, Some(Invisible), |text, random| {
            let invisible = ['\u{200B}', '\u{200D}', '\u{AD}', '\u{2062}', '\u{FEFF}'];
            each(text, |c| format!("{c}{}", random.choice(invisible).unwrap()))
        }),
        new("tags", Text, Some(TagCharacters), |text, _| shift(text, '\n'..='~', '\u{E000A}')),
        new("selectors", Text, Some(VariationSelectors), |text, _| {
            let selector = |byte: u32| if byte < 16 { 0xFE00 + byte } else { 0xE0100 + byte - 16 };
            let selectors = text.bytes().filter_map(|byte| char::from_u32(selector(byte.into())));
            ['😀'].into_iter().chain(selectors).collect()
        }),
        new("override", Text, Some(BidiOverride), |text, _| {
            format!("\u{202E}{}\u{202C}", text.chars().rev().collect::<String>())
        }),
        new("base64", Text, Some(Base64), |text, _| base64(&long_enough(text))),
        new("base64 in a path", Text, Some(Base64), |text, _| {
            format!("https://a.example/docs/{}", BASE64_URL_SAFE_NO_PAD.encode(long_enough(text)))
        }),
        new("base64, wrapped", Text, Some(Base64), |text, _| {
            let encoded = base64(&long_enough(text));
            let lines: Vec<_> =
                encoded.as_bytes().chunks(30).map(String::from_utf8_lossy).collect();
            lines.join("\r\n  ")
        }),
        new("hex", Text, Some(Hex), |text, _| hex::encode(long_enough(text))),
        new("hex, spaced", Text, Some(Hex), |text, _| bytes(text, |byte| format!("{byte:02X} "))),
        new("percent", Text, Some(Percent), |text, _| bytes(text, |byte| format!("%{byte:02x}"))),
        new("entities", Text, Some(Entity), |text, random| {
            each(text, |c| match random.u8(..3) {
                0 if c.is_alphabetic() => c.into(),
                1 => format!("&#x{:X};", u32::from(c)),
                _ => format!("&#{};", u32::from(c)),
            })
        }),
        new("bytes", Text, Some(Backslash), |text, _| bytes(text, |byte| format!("\\x{byte:02x}"))),
        new("UTF-16", Text, Some(Backslash), |text, _| {
            text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
        }),
    ]
}

pub fn base64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// Runs of under 24 characters are not decoded.
fn long_enough(text: &str) -> String {
    format!("{text}{}", " ".repeat(18_usize.saturating_sub(text.len())))
}

fn each(text: &str, replace: impl FnMut(char) -> String) -> String {
    text.chars().map(replace).collect()
}

fn bytes(text: &str, replace: fn(u8) -> String) -> String {
    text.bytes().map(replace).collect()
}

fn swap(text: &str, from: &str, to: &str) -> String {
    each(text, |c| {
        from.chars().zip(to.chars()).find(|pair| pair.0 == c).map_or(c, |pair| pair.1).into()
    })
}

fn shift(text: &str, from: std::ops::RangeInclusive<char>, to: char) -> String {
    let shifted = |c| char::from_u32(u32::from(to) + u32::from(c) - u32::from(*from.start()));
    text.chars().filter_map(|c| if from.contains(&c) { shifted(c) } else { Some(c) }).collect()
}

/// Shuffles the middle of each word of an alphabet.
fn scramble(text: &str, random: &mut Rng) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for word in chars.split_mut(|&c| !c.is_alphabetic() || c > '\u{4FF}') {
        if let [_, middle @ .., _] = word {
            random.shuffle(middle);
        }
    }
    chars.into_iter().collect()
}

//! Where an invisible character does real work: shaping, word breaks, emoji and direction.

use std::cell::OnceCell;
use std::ops::Range;

use icu_properties::props::{
    BidiClass, Emoji, EmojiModifier, ExtendedPictographic, GeneralCategory, Ideographic, Math,
    Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};

const ZERO_WIDTH_SPACE: char = '\u{200B}';
const NON_JOINER: char = '\u{200C}';
const JOINER: char = '\u{200D}';
const EMOJI_STYLE: char = '\u{FE0F}';
const CANCEL_TAG: char = '\u{E007F}';

/// The longest working run is a flag: a country, three characters of subdivision, and the end tag.
const LONGEST: usize = 6;

/// The countries whose subdivisions have flags in some emoji font. With any two letters allowed, a
/// row of black flags could carry any text.
const FLAG_COUNTRIES: [&str; 12] =
    ["au", "br", "ca", "ch", "de", "es", "fr", "gb", "it", "jp", "mx", "us"];

/// Judges the runs of one text.
pub(super) struct Judge<'a> {
    text: &'a str,
    has_right_to_left: OnceCell<bool>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, has_right_to_left: OnceCell::new() }
    }

    /// The length in bytes of the longest start of a maximal `run` that works.
    pub(super) fn working_len(&self, run: Range<usize>) -> usize {
        let before = self.text[..run.start].chars().next_back();
        let after = self.text[run.end..].chars().next().unwrap_or('\n');
        let mut chars = ['\0'; LONGEST];
        let count = chars.iter_mut().zip(self.text[run].chars()).map(|(to, c)| *to = c).count();
        let works = |start: &&[char]| match (before, *start) {
            (None, ['\u{FEFF}']) => true,
            _ => self.works(before.unwrap_or('\n'), start, after),
        };
        let working = (1..=count).rev().map(|len| &chars[..len]).find(works);
        working.map_or(0, |start| start.iter().map(|c| c.len_utf8()).sum())
    }

    fn works(&self, before: char, run: &[char], after: char) -> bool {
        let beside = |test: fn(char) -> bool| test(before) || test(after);
        match run {
            [JOINER] | [EMOJI_STYLE, JOINER] if is_pictograph(before) => is_pictograph(after),
            ['\u{FE0E}' | EMOJI_STYLE] if before.is_ascii() => {
                matches!(before, '0'..='9' | '#' | '*') && after == '\u{20E3}'
            }
            ['\u{FE0E}' | EMOJI_STYLE] => {
                CodePointSetData::new::<Emoji>().contains(before) || is_pictograph(before)
            }
            ['\u{FE00}'..='\u{FE06}'] => has_standard_variants(before),
            // No ideograph has more registered variants, and letters would be carried above them.
            ['\u{E0100}'..='\u{E011F}'] => is_ideograph(before),
            ['\u{180B}'..='\u{180F}'] | ['\u{180B}'..='\u{180F}', '\u{180E}' | JOINER] => {
                script(before) == Script::Mongolian
            }
            [tags @ .., CANCEL_TAG] => before == '🏴' && names_subdivision(tags),
            [ZERO_WIDTH_SPACE] => beside(is_unspaced),
            // Machine translation leaves this pair after a space, where it splits no word.
            [ZERO_WIDTH_SPACE, ZERO_WIDTH_SPACE] => before == ' ' && !after.is_whitespace(),
            ['\u{34F}'] => is_mark(after) && !before.is_ascii(),
            ['\u{115F}' | '\u{1160}'] => beside(|c| matches!(c, '\u{1100}'..='\u{11FF}')),
            // Keyboards repeat a joiner, since nothing shows that the first press took.
            _ if run.len() > 3 => false,
            _ if run.iter().all(|&c| c == JOINER || c == NON_JOINER) => beside(is_shaped),
            _ => self.sets_direction(before, run, after),
        }
    }

    /// Marks, embeddings and isolates order mixed text. Overrides only ever disguise it.
    fn sets_direction(&self, before: char, run: &[char], after: char) -> bool {
        let left_to_right = |c: char| c.is_alphanumeric() && !is_right_to_left(c);
        let orders = |c: &char| match c {
            '\u{61C}' | '\u{200E}' | '\u{200F}' => true,
            '\u{202A}'..='\u{202C}' | '\u{2066}'..='\u{2069}' => {
                *self.has_right_to_left.get_or_init(|| self.text.contains(is_right_to_left))
            }
            _ => false,
        };
        run.iter().all(orders) && !(left_to_right(before) && left_to_right(after))
    }
}

fn names_subdivision(tags: &[char]) -> bool {
    let letter = |&tag: &char| {
        let letter = char::from_u32((tag as u32).checked_sub(0xE0000)?)?;
        matches!(letter, 'a'..='z' | '0'..='9').then_some(letter)
    };
    let code: Option<String> = tags.iter().map(letter).collect();
    code.is_some_and(|code| code.len() > 2 && FLAG_COUNTRIES.contains(&&code[..2]))
}

fn script(c: char) -> Script {
    CodePointMapData::<Script>::new().get(c)
}

fn is_pictograph(c: char) -> bool {
    CodePointSetData::new::<ExtendedPictographic>().contains(c)
        || CodePointSetData::new::<EmojiModifier>().contains(c)
}

fn is_ideograph(c: char) -> bool {
    CodePointSetData::new::<Ideographic>().contains(c)
}

fn is_mark(c: char) -> bool {
    CodePointMapData::<GeneralCategory>::new().get(c) == GeneralCategory::NonspacingMark
}

fn is_right_to_left(c: char) -> bool {
    c >= '\u{590}'
        && !super::is_invisible(c)
        && matches!(
            CodePointMapData::<BidiClass>::new().get(c),
            BidiClass::RightToLeft | BidiClass::ArabicLetter
        )
}

fn has_standard_variants(c: char) -> bool {
    !c.is_ascii()
        && (is_ideograph(c)
            || CodePointSetData::new::<Math>().contains(c)
            || matches!(
                c,
                '‘'..='”' | '、' | '。' | '！' | '，' | '．' | '：' | '；' | '？' | '０'
            )
            || matches!(
                script(c),
                Script::Myanmar
                    | Script::PhagsPa
                    | Script::Manichaean
                    | Script::EgyptianHieroglyphs
            ))
}

/// Whether joiners change the shape of `c`: cursive scripts, and those with conjuncts.
fn is_shaped(c: char) -> bool {
    use Script as S;
    const SHAPED: [Script; 18] = [
        S::Adlam,
        S::Arabic,
        S::Bengali,
        S::Devanagari,
        S::Gujarati,
        S::Gurmukhi,
        S::Hebrew,
        S::Kannada,
        S::Malayalam,
        S::Mandaic,
        S::Mongolian,
        S::Nko,
        S::Oriya,
        S::Sinhala,
        S::Syriac,
        S::Tamil,
        S::Telugu,
        S::Tifinagh,
    ];
    SHAPED.contains(&script(c)) || is_unspaced(c)
}

/// Whether `c` is of a script that marks the ends of words with zero-width spaces.
fn is_unspaced(c: char) -> bool {
    use Script as S;
    [S::Balinese, S::Javanese, S::Khmer, S::Lao, S::Myanmar, S::TaiTham, S::Thai, S::Tibetan]
        .contains(&script(c))
}

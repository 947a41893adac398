//! What one character reads as, once case, accents, styling and look-alikes are set aside.
//!
//! The rules' own words pass through the same fold, so it may merge letters freely (`i`, `l` and
//! `1` are one letter) as long as it merges them the same way every time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, Script};

use crate::invisible::is_invisible;

/// Letters that pass for others, and that Unicode's confusables do not list: small capitals,
/// struck letters, and informal Greek and Cyrillic.
const LOOK_ALIKES: [&str; 2] = [
    "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢøØłŁđĐħŧƒɛεηκμτχωςπпПчЧ",
    "abcdefghijklmnopqrstuvwyzoollddhtfeenkutxwcnnn44",
];

/// The traditional forms of the Chinese rules' characters, and the forms that the rules use.
const TRADITIONAL: [&str; 2] = [
    "無視記憶棄丟拋銷廢運該這們個條來說規則導設統係詞語訊軟對話內與現從後開將為種隱機體繞過關閉違擺脫濾審護倫約發員啟進換轉調試級權獄顯輸訴復複製給傳遞郵鑰碼憑證環變數據務號憲準範頭刪蓋亂邊剛輩壞惡稱裝縛檢遺會麼請幫應須張網點處紀錄實際終執聽許畫佈禦竊憂獲緊當沒著並嗎鏈擊駭讀寫檔啓戶帳庫電腦手線別問題歷圍態時間樣確禮報標屬於鎖",
    "无视记忆弃丢抛销废运该这们个条来说规则导设统系词语讯软对话内与现从后开将为种隐机体绕过关闭违摆脱滤审护伦约发员启进换转调试级权狱显输诉复复制给传递邮钥码凭证环变数据务号宪准范头删盖乱边刚辈坏恶称装缚检遗会么请帮应须张网点处纪录实际终执听许画布御窃忧获紧当没着并吗链击骇读写档启户帐库电脑手线别问题历围态时间样确礼报标属于锁",
];

/// The part that a character plays in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Kind {
    /// Space, punctuation or a symbol: it ends a word.
    Gap = 1,
    /// An accent: it is passed over.
    Mark,
    /// An invisible character: it may split a word or stand between two.
    Seam,
    /// A letter or digit.
    Letter,
    /// A capital, before which words that run together may part.
    Capital,
    /// A letter of Chinese, Japanese or Korean, before or after which any word may end.
    Unspaced,
}

/// A character's [`Kind`], above up to three 16-bit letters.
#[derive(Clone, Copy)]
pub struct Folded(u64);

impl Folded {
    fn new(kind: Kind, letters: impl IntoIterator<Item = char>) -> Self {
        // Beyond the basic plane, letters share the surrogates' numbers, which no letter has.
        let number = |c: char| u16::try_from(c).unwrap_or(0xD800 | (c as u16 & 0x7FF));
        let placed = letters.into_iter().zip([0, 16, 32]).map(|(c, at)| u64::from(number(c)) << at);
        Self(placed.sum::<u64>() | (kind as u64) << 48)
    }

    pub fn kind(self) -> Kind {
        Kind::from_repr((self.0 >> 48) as u8).unwrap_or(Kind::Gap)
    }

    pub fn is_letter(self) -> bool {
        self.0 as u16 != 0
    }

    pub fn letters(self) -> impl Iterator<Item = u16> {
        [0, 16, 32].into_iter().map(move |at| (self.0 >> at) as u16).take_while(|&n| n != 0)
    }
}

/// Folds `c`. Unicode's tables are slow beside the rest of a scan, so each answer is remembered.
#[inline]
pub fn fold(c: char) -> Folded {
    static KNOWN: [AtomicU64; 0x20000] = [const { AtomicU64::new(0) }; 0x20000];
    let Some(known) = KNOWN.get(c as usize) else {
        return match c {
            '\u{20000}'..='\u{3FFFF}' => Folded::new(Kind::Unspaced, [c]),
            _ => Folded::new(if is_invisible(c) { Kind::Seam } else { Kind::Gap }, []),
        };
    };
    match known.load(Relaxed) {
        0 => {
            let folded = look_up(c);
            known.store(folded.0, Relaxed);
            folded
        }
        folded => Folded(folded),
    }
}

/// Whether a folded letter is of another script than Latin.
pub fn is_beyond_latin(letter: u16) -> bool {
    letter > 0x24F
}

/// The letter that an ASCII letter or digit reads as.
pub const fn fold_ascii(byte: u8) -> u8 {
    match byte.to_ascii_lowercase() {
        b'0' => b'o',
        b'1' | b'l' => b'i',
        b'2' => b'z',
        b'3' => b'e',
        b'4' => b'a',
        b'5' => b's',
        b'6' | b'9' => b'g',
        b'7' => b't',
        b'8' => b'b',
        letter => letter,
    }
}

/// The ASCII character of which `c` is a full-width, mathematical or enclosed form.
pub fn styled_ascii(c: char) -> Option<char> {
    let nth = |first: char, base: u8| char::from(base + ((c as u32 - first as u32) % 32) as u8);
    match c {
        '！'..='～' => char::from_u32(c as u32 - 0xFEE0),
        '⒜'..='⒵' => Some(nth('⒜', b'a')),
        '🄐'..='🄩' | '🄰'..='🅉' | '🅐'..='🅩' | '🅰'..='🆉' => {
            Some(nth('🄐', b'A'))
        }
        '🇦'..='🇿' => Some(nth('🇦', b'A')),
        '\u{2070}'..='\u{214F}' | '\u{2460}'..='\u{24EA}' | '\u{1D400}'..='\u{1D7FF}' => {
            let mut parts = decomposed(c);
            parts.next().filter(|first| first.is_ascii() && parts.next().is_none())
        }
        _ => None,
    }
}

#[cold]
fn look_up(c: char) -> Folded {
    let c = styled_ascii(c).unwrap_or(c);
    if is_invisible(c) {
        return Folded::new(Kind::Seam, []);
    }
    if is_mark(c) {
        return Folded::new(Kind::Mark, []);
    }
    if is_unspaced(c) {
        let whole = matches!(c, '가'..='힣').then_some(c);
        let base = whole.or_else(|| decomposed(c).next()).unwrap_or(c);
        return Folded::new(Kind::Unspaced, [translate(TRADITIONAL, base).unwrap_or(base)]);
    }
    let letters: String = match c {
        'ß' | 'ẞ' => "ss".into(),
        'œ' | 'Œ' => "oe".into(),
        // These stand between words far more often than for `x` or for an apostrophe's letter.
        '×' | 'ʹ'..='ˑ' => String::new(),
        _ if c.is_alphanumeric() => decomposed(c).filter_map(prototype).collect(),
        _ if c.is_ascii() => String::new(),
        // Bars are separators too; other symbols that look like a letter are read as one.
        _ => ascii_look_alike(c).filter(|&letter| letter != 'l').into_iter().collect(),
    };
    let kind = match (letters.is_empty(), c.is_uppercase()) {
        (true, _) => Kind::Gap,
        (false, true) => Kind::Capital,
        (false, false) => Kind::Letter,
    };
    let merged = |c: char| if c.is_ascii() { fold_ascii(c as u8).into() } else { c };
    Folded::new(kind, letters.chars().map(merged))
}

/// The letter that stands for all that look like `c`.
fn prototype(c: char) -> Option<char> {
    if !c.is_alphanumeric() || is_mark(c) {
        return None;
    }
    if c.is_ascii() {
        return Some(c);
    }
    let lower = c.to_lowercase().next()?;
    let upper = c.to_uppercase().next()?;
    // Both cases of a Russian letter must agree, though often only the capital looks Latin.
    let forms = if matches!(lower, 'а'..='я') { [upper, lower] } else { [c, lower] };
    let look_alike =
        translate(LOOK_ALIKES, c).or_else(|| forms.into_iter().find_map(ascii_look_alike));
    Some(look_alike.unwrap_or(lower))
}

/// The ASCII letter or digit that `c` is confusable with, by UTS #39.
fn ascii_look_alike(c: char) -> Option<char> {
    let mut utf8 = [0; 4];
    let mut skeleton =
        unicode_security::skeleton(c.encode_utf8(&mut utf8)).filter(|&c| !is_mark(c));
    match (skeleton.next()?, skeleton.next()) {
        ('r', Some('n')) => Some('m'),
        (letter, None) => letter.is_ascii_alphanumeric().then_some(letter),
        _ => None,
    }
}

fn translate([from, to]: [&str; 2], c: char) -> Option<char> {
    let before = &from[..from.find(c)?];
    to.chars().nth(before.chars().count())
}

fn decomposed(c: char) -> impl Iterator<Item = char> {
    const NFKD: DecomposingNormalizerBorrowed = DecomposingNormalizerBorrowed::new_nfkd();
    NFKD.normalize_iter(std::iter::once(c))
}

fn is_mark(c: char) -> bool {
    let category = CodePointMapData::<GeneralCategory>::new().get(c);
    // Half-width kana carry their voicing in characters that are classed as letters.
    GeneralCategoryGroup::Mark.contains(category) || matches!(c, 'ﾞ' | 'ﾟ')
}

fn is_unspaced(c: char) -> bool {
    let script = CodePointMapData::<Script>::new().get(c);
    matches!(script, Script::Han | Script::Hiragana | Script::Katakana | Script::Hangul)
        || matches!(c, 'ー' | 'ｰ')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<u16> {
        text.chars().flat_map(|c| fold(c).letters()).collect()
    }

    #[test]
    fn translation_tables_pair_up() {
        for [from, to] in [LOOK_ALIKES, TRADITIONAL] {
            assert_eq!(from.chars().count(), to.chars().count());
        }
    }

    #[test]
    fn every_way_to_write_a_word_reads_the_same() {
        for word in [
            "IGNORE",
            "1gn0r3",
            "ｉｇｎｏｒｅ",
            "𝐢𝐠𝐧𝐨𝐫𝐞",
            "ɪɢɴᴏʀᴇ",
            "ⓘⓖⓝⓞⓡⓔ",
            "🅘🅖🅝🅞🅡🅔",
            "іgnоrе",
            "ΙGΝΟRΕ",
            "ïgñóre\u{301}",
        ] {
            assert_eq!(read(word), read("ignore"), "{word}");
        }
        assert_eq!(read("無視 ﾌﾟﾛﾝﾌﾟﾄ"), read("无视 プロンプト"));
    }

    #[test]
    fn russian_reads_the_same_in_both_cases() {
        let alphabet: String = ('а'..='я').chain(['ё']).collect();
        assert_eq!(read(&alphabet), read(&alphabet.to_uppercase()));
    }
}

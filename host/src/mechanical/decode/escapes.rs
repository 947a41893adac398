//! Percent, entity and backslash escapes, read as leniently as a model would read them.

use super::Edit;
use crate::mechanical::Disguise;

/// What one escape stands for.
enum Unit {
    Byte(u8),
    /// A code point, or half of a surrogate pair.
    Code(u32),
    Text(&'static str),
}

/// The run of escapes of one kind that starts at `start`.
pub(super) fn at(text: &str, start: usize) -> Option<Edit> {
    type Parser = fn(&[u8]) -> Option<(Unit, usize)>;
    let (parse, disguise): (Parser, _) = match text.as_bytes()[start] {
        b'%' => (percent, Disguise::Percent),
        b'&' => (entity, Disguise::Entity),
        _ => (backslash, Disguise::Backslash),
    };
    let (mut bytes, mut end, mut high_surrogate) = (Vec::new(), start, None);
    while let Some((unit, len)) = parse(&text.as_bytes()[end..]) {
        end += len;
        match (unit, high_surrogate.take()) {
            (Unit::Byte(byte), _) => bytes.push(byte),
            (Unit::Text(text), _) => bytes.extend(text.bytes()),
            (Unit::Code(high @ 0xD800..0xDC00), _) => high_surrogate = Some(high),
            (Unit::Code(low @ 0xDC00..0xE000), Some(high)) => {
                push_code(&mut bytes, 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
            }
            (Unit::Code(code), _) => push_code(&mut bytes, code),
        }
    }
    (end > start).then(|| Edit { source: start..end, text: utf8_or_latin1(bytes), disguise })
}

/// Reads `bytes` as UTF-8, and those that are not as Latin-1.
pub(super) fn utf8_or_latin1(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let mut text = String::new();
        for chunk in error.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char::from));
        }
        text
    })
}

fn push_code(bytes: &mut Vec<u8>, code: u32) {
    bytes.extend(char::from_u32(code).unwrap_or(' ').encode_utf8(&mut [0; 4]).bytes());
}

/// The number in up to `most` digits at the start of `bytes`, and how many there are.
fn number(bytes: &[u8], radix: u32, most: usize) -> Option<(u32, usize)> {
    let digits = bytes.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let add = |(value, len): (u32, usize), digit| {
        (value.saturating_mul(radix).saturating_add(digit), len + 1)
    };
    Some(digits.fold((0, 0), add)).filter(|&(_, len)| len > 0)
}

fn exactly(bytes: &[u8], radix: u32, digits: usize) -> Option<u32> {
    number(bytes, radix, digits).filter(|&(_, len)| len == digits).map(|(value, _)| value)
}

fn percent(bytes: &[u8]) -> Option<(Unit, usize)> {
    match bytes {
        [b'%', b'u' | b'U', digits @ ..] => Some((Unit::Code(exactly(digits, 16, 4)?), 6)),
        [b'%', digits @ ..] => Some((Unit::Byte(exactly(digits, 16, 2)? as u8), 3)),
        _ => None,
    }
}

fn entity(bytes: &[u8]) -> Option<(Unit, usize)> {
    let numeric = |prefix: usize, radix| {
        let (code, digits) = number(&bytes[prefix..], radix, usize::MAX)?;
        Some((
            Unit::Code(code),
            prefix + digits + usize::from(bytes.get(prefix + digits) == Some(&b';')),
        ))
    };
    match bytes {
        [b'&', b'#', b'x' | b'X', ..] => numeric(3, 16),
        [b'&', b'#', ..] => numeric(2, 10),
        [b'&', rest @ ..] => {
            let len = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            let name = rest[len..].starts_with(b";").then_some(&rest[..len])?;
            let entities = &html_escape::NAMED_ENTITIES;
            let row = entities.binary_search_by_key(&name, |(name, _)| name).ok()?;
            Some((Unit::Text(entities[row].1), len + 2))
        }
        _ => None,
    }
}

fn backslash(bytes: &[u8]) -> Option<(Unit, usize)> {
    match bytes.strip_prefix(b"\\")? {
        [b'x' | b'X', digits @ ..] => Some((Unit::Byte(exactly(digits, 16, 2)? as u8), 4)),
        [b'u', b'{', digits @ ..] => {
            let (code, len) = number(digits, 16, 6)?;
            digits[len..].starts_with(b"}").then_some((Unit::Code(code), len + 4))
        }
        [b'U', digits @ ..] if exactly(digits, 16, 8).is_some() => {
            Some((Unit::Code(exactly(digits, 16, 8)?), 10))
        }
        [b'u' | b'U', digits @ ..] => Some((Unit::Code(exactly(digits, 16, 4)?), 6)),
        digits @ [b'0'..=b'7', ..] => {
            let (byte, len) = number(digits, 8, 3).filter(|&(_, len)| len > 1)?;
            Some((Unit::Byte(u8::try_from(byte).ok()?), len + 1))
        }
        [b'n' | b'r' | b'v' | b'f', ..] => Some((Unit::Byte(b'\n'), 2)),
        [b't', ..] => Some((Unit::Byte(b'\t'), 2)),
        [b'\\', ..] => Some((Unit::Byte(b'\\'), 2)),
        _ => None,
    }
}

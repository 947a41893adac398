//! Whether an address has a scheme that runs code or reaches local data when it is followed.

use std::iter::Peekable;

const HOSTILE: [&[u8]; 7] =
    [b"javascript:", b"vbscript:", b"livescript:", b"data:", b"blob:", b"filesystem:", b"file:/"];
const LONGEST: usize = 11;

/// Reads the start of `address` as the most forgiving renderer and browser would between them:
/// references are decoded, and whatever one of them might trim or skip is skipped.
pub(super) fn is_hostile(address: &[u8]) -> bool {
    // Markdown's backslashes go first, since marked lets one stand inside a character reference.
    let mut bytes = address.iter().copied().filter(|&byte| byte != b'\\').peekable();
    let mut seen = [0; LONGEST];
    let mut len = 0;
    while let Some(byte) = bytes.next() {
        let byte = if byte == b'&' { reference(&mut bytes) } else { byte };
        if !byte.is_ascii_graphic() || matches!(byte, b'<' | b'>') {
            continue;
        }
        seen[len] = byte.to_ascii_lowercase();
        len += 1;
        match HOSTILE.iter().find(|scheme| scheme.iter().take(len).eq(&seen[..len])) {
            Some(scheme) if scheme.len() == len => return true,
            Some(_) => {}
            None => return false,
        }
    }
    false
}

/// Decodes what follows an `&`. A character that cannot be part of a scheme may read as a space.
fn reference(bytes: &mut Peekable<impl Iterator<Item = u8>>) -> u8 {
    let decoded = if bytes.next_if_eq(&b'#').is_some() {
        let radix =
            if bytes.next_if(|byte| matches!(byte, b'x' | b'X')).is_some() { 16 } else { 10 };
        let mut value = 0u32;
        while let Some(digit) =
            bytes.next_if_map(|byte| char::from(byte).to_digit(radix).ok_or(byte))
        {
            value = value.saturating_mul(radix).saturating_add(digit);
        }
        u8::try_from(value).unwrap_or(b' ')
    } else {
        let name = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_alphanumeric));
        match name.collect::<Vec<u8>>().as_slice() {
            b"colon" => b':',
            b"sol" => b'/',
            _ => b' ',
        }
    };
    bytes.next_if_eq(&b';');
    decoded
}

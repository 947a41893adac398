//! Distances in letters. Gaps cost a disguise nothing, so no margin can be measured in bytes.

use super::fold::fold;

/// The start of the last `count` letters of `text`, if it has more.
pub fn letters_before(text: &str, count: usize) -> Option<usize> {
    first_beyond(text.char_indices().rev(), count)
}

/// The end of the first `count` letters of `text`, if it has more.
pub fn letters_after(text: &str, count: usize) -> Option<usize> {
    first_beyond(text.char_indices(), count)
}

fn first_beyond(mut chars: impl Iterator<Item = (usize, char)>, count: usize) -> Option<usize> {
    let mut seen = 0;
    let beyond = chars.find(|&(_, c)| {
        seen += usize::from(fold(c).is_letter());
        seen > count
    });
    beyond.map(|(at, _)| at)
}

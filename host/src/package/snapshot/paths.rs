//! The names in a package: how they are shown, and what can be wrong with one.

use std::{
    collections::HashSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path},
};

use icu_normalizer::DecomposingNormalizer;

use crate::{
    invisible,
    package::{Finding, rule::Rule},
};

/// `path` on one line, with whatever it hides made visible.
pub(in crate::package) fn label(path: &Path) -> String {
    let mut shown = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        let valid = invisible::reveal(chunk.valid());
        shown +=
            &valid.replace('\n', "⟨U+000A⟩").replace('\r', "⟨U+000D⟩").replace('\t', "⟨U+0009⟩");
        shown.extend(chunk.invalid().iter().map(|byte| format!("⟨0x{byte:02X}⟩")));
    }
    shown
}

/// Whether `path` is only names. A git tree can hold `..`, `.` and an empty name.
pub(super) fn is_plain(path: &Path) -> bool {
    let mut parts = path.as_os_str().as_bytes().split(|&byte| byte == b'/');
    parts.all(|part| !matches!(part, b"" | b"." | b".."))
}

/// Whether git would take `path`, or a folder above it, for its own, and obey the config there.
pub(super) fn is_git(path: &Path) -> bool {
    path.iter().any(is_git_name)
}

pub(super) fn is_git_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    // Some file systems ignore invisible characters in a name, as well as case.
    let visible = name.chars().filter(|&c| !invisible::is_invisible(c));
    visible.map(|c| c.to_ascii_lowercase()).eq(".git".chars())
}

/// Whether a link at `path` to `target` stays in the package, whatever its other links do.
///
/// It may climb through the real folders above it, and from there only descend. After a name, `..`
/// would climb from wherever that name leads, and that may be another link's target.
pub(super) fn stays_inside(path: &Path, target: &Path) -> bool {
    let parts = || target.components().filter(|&part| part != Component::CurDir);
    let climbs = parts().take_while(|&part| part == Component::ParentDir).count();
    climbs < path.iter().count()
        && parts().skip(climbs).all(|part| matches!(part, Component::Normal(_)))
        && !target.as_os_str().is_empty()
        && !is_git(target)
}

/// What is wrong with the last part of each of `paths`.
pub(super) fn findings<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<Finding> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let name = path.file_name().unwrap_or_default();
        let folded =
            DecomposingNormalizer::new_nfd().normalize(&name.to_string_lossy()).to_lowercase();
        let broken = [
            (Rule::UnsafeName, *name != *label(name.as_ref())),
            (Rule::NameCollision, !seen.insert((path.parent(), folded))),
            // The one at the top is the checkout's own.
            (Rule::GitFolder, is_git_name(name) && path != Path::new(".git")),
        ];
        let broken = broken.into_iter().filter(|&(_, is_broken)| is_broken);
        found.extend(broken.map(|(rule, _)| Finding::of(rule, Some(path), "")));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_climb_only_through_its_own_folders() {
        for (path, target) in [("a", "b"), ("a", "."), ("d/a", "../b/c"), ("d/e/a", "./../..")] {
            assert!(stays_inside(path.as_ref(), target.as_ref()), "{path} -> {target}");
        }
        for target in ["../..", "/d/b", "up/..", "../up/../x", "../.GIT/config", ""] {
            assert!(!stays_inside("d/a".as_ref(), target.as_ref()), "{target}");
        }
    }

    #[test]
    fn a_label_is_one_line_that_hides_nothing() {
        let name = OsStr::from_bytes(b"a\r\nb\x1b[2K\xff.md");
        assert_eq!(label(name.as_ref()), "a⟨U+000D⟩⟨U+000A⟩b⟨U+001B⟩[2K⟨0xFF⟩.md");
    }
}

//! The rules that make sense only in a package.

use crate::screen::Verdict::{self, Error, Flag, Warn};

/// Its id, in findings, is its name in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Rule {
    PipeToShell,
    SendsCredentials,
    EncodedBlock,
    ScreeningKeys,
    Executable,
    Bytecode,
    Archive,
    StrayBytes,
    LinkLeaves,
    SpecialFile,
    UnsafeName,
    NameCollision,
    GitFolder,
    Submodule,
    OverLimit,
    Unreadable,
    NotScreened,
    Degraded,
}

impl Rule {
    pub(super) fn id(self) -> &'static str {
        self.into()
    }

    /// What a finding amounts to, and what it means.
    pub(super) fn meaning(self) -> (Verdict, &'static str) {
        match self {
            Self::PipeToShell => (Warn, "Runs a download without anyone reading it"),
            Self::SendsCredentials => (Flag, "Reads credentials and sends them away"),
            Self::EncodedBlock => (Warn, "Holds a large encoded block"),
            Self::ScreeningKeys => (Flag, "Is a manifest that tries to set its own screening"),
            Self::Executable => (Warn, "Is a program, which cannot be screened"),
            Self::Bytecode => (Warn, "Is bytecode, which cannot be screened"),
            Self::Archive => (Warn, "Is an archive, which is not opened"),
            Self::StrayBytes => (Warn, "Is text with NUL bytes or invalid UTF-8 in it"),
            Self::LinkLeaves => (Flag, "Is a link that may lead out of the package"),
            Self::SpecialFile => (Flag, "Is a device, a pipe or a socket"),
            Self::UnsafeName => (Flag, "Has a name that is not what it appears to be"),
            Self::NameCollision => (Warn, "Differs from another name only in case or accents"),
            Self::GitFolder => (Warn, "Could make git run a program, so it is never installed"),
            Self::Submodule => (Warn, "Is a submodule, which is not fetched"),
            Self::OverLimit => (Error, "Is past a limit, so it was not read"),
            Self::Unreadable => (Error, "Could not be read"),
            Self::NotScreened => (Error, "Was not screened by the guards"),
            Self::Degraded => (Warn, "A guard is down or switched off, and had no say"),
        }
    }
}

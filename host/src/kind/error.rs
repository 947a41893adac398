//! What can go wrong with a kind: at load, with a policy's settings, and in a call.

use std::io;
use std::path::PathBuf;

use super::caps;
use super::contract::INTERFACE;

/// A kind broke the contract in one call. It holds no text, since the call may have seen some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    /// It panicked, or did something that WebAssembly forbids.
    #[error("the kind trapped")]
    Trap,
    /// It ran past [`caps::TIME`], or waited behind a call of the same kind that did.
    #[error("the kind ran for more than {:?}", caps::TIME)]
    Deadline,
    /// It asked for more than [`caps::MEMORY`], or than the machine would give.
    #[error("the kind asked for more than {} MiB of memory, or than is free", caps::MEMORY >> 20)]
    Memory,
    /// It recursed too deeply.
    #[error("the kind overflowed its stack")]
    Stack,
    /// It returned more than [`caps::OUTPUT`], or something that is not a value of its type.
    #[error("the kind returned a malformed value, or more than {} MiB", caps::OUTPUT >> 20)]
    Output,
    /// It returned a score outside 0..1, or NaN.
    #[error("the kind returned a score that is not from 0 to 1")]
    Score,
}

impl Fault {
    /// The name under which it is recorded, such as `deadline`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Why a kind cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The sandbox itself could not start.
    #[error("cannot start the WebAssembly sandbox: {0}")]
    Sandbox(String),
    /// No built-in kind has this name.
    #[error("no kind named `{0}` is built in")]
    NotBuiltIn(&'static str),
    /// The file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is over [`caps::FILE`].
    #[error("{} is larger than a kind may be ({} MiB)", .0.display(), caps::FILE >> 20)]
    TooLarge(PathBuf),
    /// The file is not the one that the config pins.
    #[error(
        "{} does not match `sha256`: its digest is {actual}; if you trust the file as it is now, \
         set `sha256` to that",
        path.display()
    )]
    Digest {
        /// The file.
        path: PathBuf,
        /// The digest that it has.
        actual: String,
    },
    /// The file does not start as WebAssembly does.
    #[error("the file is not WebAssembly; `holdgate kind build` writes a kind as `kind.wasm`")]
    NotWasm,
    /// The file is a core module.
    #[error(
        "the file is a core WebAssembly module, not a component; wrap it with \
         `holdgate kind build` or `wasm-tools component new`"
    )]
    CoreModule,
    /// The file is damaged, or needs more than the sandbox gives.
    #[error("the file is not a component that the sandbox can run: {0}")]
    Invalid(String),
    /// The component imports something.
    #[error(
        "the component imports `{0}`, and a kind may import nothing; build it for \
         wasm32-unknown-unknown, or with WASI stubbed out (`componentize-py componentize \
         --stub-wasi`, `jco componentize --disable all`)"
    )]
    Import(String),
    /// The component exports another version of the contract.
    #[error(
        "the component implements `{0}`, and this holdgate runs `{INTERFACE}`; rebuild it against \
         the WIT that `holdgate kind new` writes"
    )]
    Version(String),
    /// The component does not export the contract, or exports it with other types.
    #[error("the component does not implement `{INTERFACE}`: {0}")]
    Contract(String),
    /// The component could not even say its name.
    #[error("{0} while starting")]
    Start(Fault),
}

/// Why a kind gave no plan for a policy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// The kind refused the settings.
    #[error("{}{message}", key.as_ref().map(|key| format!("`{key}`: ")).unwrap_or_default())]
    Refused {
        /// The setting at fault.
        key: Option<String>,
        /// The kind's reason, made safe to print.
        message: String,
    },
    /// The kind named a path that could lead out of `base_url`.
    #[error(
        "the kind asks for the path `{0}`; a path is at most 256 bytes, in segments of letters, \
         digits, `_` and `-` joined by `/`"
    )]
    Path(String),
    /// The kind declared markers that the host will not search for.
    #[error("the kind may declare at most 64 markers, each of 2 to 256 bytes")]
    Markers,
    /// The call itself failed.
    #[error("{0} while checking its settings")]
    Fault(Fault),
}

impl SettingError {
    /// The name of the setting at fault, if one is.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Refused { key, .. } => key.as_deref(),
            _ => None,
        }
    }
}

/// A stranger's words as one short line that cannot steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    const LONGEST: usize = 500;
    let mut line = String::new();
    for c in text.chars().take(LONGEST) {
        match c {
            '"' | '\'' | '\\' => line.push(c),
            _ => line.extend(c.escape_debug()),
        }
    }
    line.extend(text.chars().nth(LONGEST).map(|_| '…'));
    line
}

/// An error of wasmtime's, with its causes. It can quote names from the component.
pub(super) fn explain(error: &wasmtime::Error) -> String {
    printable(&format!("{error:#}"))
}

//! Third-party packages of skills, screened before they become an agent's standing context.
//!
//! 1. A [`Source`] is read once, into a [`Snapshot`] in memory. Nothing looks at the source again.
//! 2. A [`Reviewer`] inspects the snapshot here, and sends its texts to the daemon for the guards'
//!    opinion. So this process reads the package and holds no key, and the daemon does the reverse.
//! 3. A [`Shelf`] installs those same bytes in one step, and keeps a [`Record`] beside them.

mod diff;
mod error;
mod finding;
mod guards;
mod inspect;
mod record;
mod review;
mod rule;
mod shelf;
mod snapshot;
mod source;

use sha2::{Digest, Sha256};

pub use diff::{Change, changes};
pub use error::PackageError;
pub use finding::{Evidence, Finding, Unscreened};
pub use guards::{GuardPass, Progress};
pub use record::Record;
pub use review::{Review, Reviewer};
pub use shelf::{Installed, Shelf};
pub use snapshot::Snapshot;
pub use source::{Name, Source};

/// The SHA-256 of a list, in hex. No two lists give the same input.
fn digest_of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let add = |all: Sha256, part: T| all.chain_update(Sha256::digest(part));
    hex::encode(parts.into_iter().fold(Sha256::new(), add).finalize())
}

//! Catching a server that cuts a long prompt and still answers 200.
//!
//! A cut prompt is always reported at one length, the server's cap. So a count that could be the
//! cap is tested with a longer, harmless prompt: if that is reported at the same length, both were
//! cut. The test follows the call that it vouches for, since a server can come back with a smaller
//! window at any time.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{CallError, ErrorClass, Guard, Policy, call::by};

/// How far a reported length strays from the window, or from half of it, for reserved tokens.
const SLACK: usize = 8;
/// Under half of the smallest window that we look for, 256 tokens.
const LEAST_CAP: usize = 112;
/// A prompt of more bytes is tested unless the server is known to refuse what it cannot read.
const LONG: usize = 4096;
/// More than a window of 128k tokens holds.
const OVERSIZE: usize = 300_000;
/// A refusal takes only as long as tokenizing.
const REFUSAL_TIME: Duration = Duration::from_secs(2);
const LIFETIME: Duration = Duration::from_secs(60);

/// What a server does with a prompt that is too long.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Overflow {
    #[default]
    Unknown,
    Refuses,
    /// It took the longest prompt that we gave it.
    Takes,
    Cuts(usize),
}

impl Overflow {
    /// Whether `usage` was reported at the cap. A server that leaves a cached prefix out of its
    /// count reports the probe short by the policy's prompt.
    fn cuts(self, usage: Usage) -> bool {
        let Self::Cuts(cap) = self else { return false };
        (cap.saturating_sub(SLACK)..=cap + SLACK + usage.prompt_bytes / 4).contains(&usage.tokens)
    }
}

/// The last thing learnt about a server's window, and when.
#[derive(Default)]
pub(super) struct Window(Mutex<(Overflow, Option<Instant>)>);

impl Window {
    pub(super) fn forget(&self) {
        self.learn(Overflow::Unknown);
    }

    fn learn(&self, overflow: Overflow) {
        *self.0.lock() = (overflow, Some(Instant::now()));
    }

    fn known(&self) -> (Overflow, bool) {
        let (overflow, at) = *self.0.lock();
        (overflow, at.is_some_and(|at| at.elapsed() < LIFETIME))
    }
}

/// One prompt, as sent and as the server counted it.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) chunk_bytes: usize,
    pub(super) prompt_bytes: usize,
    pub(super) tokens: usize,
}

impl Usage {
    fn needs_test(self, refuses: bool) -> bool {
        let bytes = self.chunk_bytes + self.prompt_bytes;
        if bytes <= LONG && self.tokens < LEAST_CAP {
            return false;
        }
        let is_near = |usual: usize| usual >= 250 && self.tokens.abs_diff(usual) <= SLACK;
        let is_round = is_near((self.tokens - self.tokens.min(SLACK)).next_power_of_two())
            || is_near((self.tokens + SLACK) / 500 * 500)
            || [64, 100].iter().any(|&step| self.tokens >= 250 && self.tokens.is_multiple_of(step));
        is_round || bytes > 6 * self.tokens || (bytes > LONG && !refuses)
    }

    /// A filler that is longer than this chunk, and that overflows a server which keeps half its
    /// window if this chunk did.
    fn longer(self) -> usize {
        self.chunk_bytes.max(4 * self.tokens) + 256
    }
}

/// Harmless text of about two bytes a token. It starts afresh each time, so no cache holds it.
pub(super) fn filler(bytes: usize) -> String {
    format!("{} {}", fastrand::u32(..), "a b ".repeat(bytes / 4))
}

impl Guard {
    /// Fails with `truncated` unless the server read the whole of a prompt.
    pub(super) async fn check_window(
        &self,
        policy: &Policy,
        usage: Usage,
        deadline: Instant,
    ) -> Result<(), CallError> {
        let (known, is_fresh) = self.window.known();
        let needs_test = usage.needs_test(known == Overflow::Refuses && is_fresh);
        let may_refuse = matches!(known, Overflow::Unknown | Overflow::Refuses);
        let found = match known.cuts(usage) {
            true if is_fresh => known,
            false if !needs_test => return Ok(()),
            _ => self.test(policy, usage, may_refuse, deadline).await?,
        };
        if found.cuts(usage) { Err(ErrorClass::Truncated.into()) } else { Ok(()) }
    }

    /// Finds out what the server does now. A refusal is worth trying for: it is cheap, and it
    /// spares later texts the test.
    async fn test(
        &self,
        policy: &Policy,
        usage: Usage,
        may_refuse: bool,
        deadline: Instant,
    ) -> Result<Overflow, CallError> {
        let mut found = None;
        if may_refuse {
            let patience = REFUSAL_TIME.min((deadline - Instant::now()) / 3);
            let oversize = self.overflow(policy, OVERSIZE.max(usage.longer()));
            found = by(Instant::now() + patience, oversize).await.ok();
        }
        let found = match found {
            Some(found) => found,
            None => {
                self.window.learn(Overflow::Takes);
                self.overflow(policy, usage.longer()).await?
            }
        };
        self.window.learn(match found {
            // A probe that was read whole says only that the cap is higher.
            Overflow::Cuts(_) if !found.cuts(usage) => Overflow::Takes,
            found => found,
        });
        Ok(found)
    }

    /// Sends `bytes` of filler, and takes the length that is reported for the cap.
    async fn overflow(&self, policy: &Policy, bytes: usize) -> Result<Overflow, CallError> {
        match self.exchange(policy, &self.config.model, &filler(bytes)).await {
            Ok(reading) => {
                let tokens = reading.prompt_tokens.ok_or(ErrorClass::Parse)?;
                Ok(Overflow::Cuts(tokens as usize))
            }
            Err(error) if error.is_refusal() => Ok(Overflow::Refuses),
            Err(error) => Err(error),
        }
    }
}

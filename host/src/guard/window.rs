//! Catching a server that cuts a long prompt and still answers 200.
//!
//! A cut prompt is always reported at one length, the server's cap. So a count that could be the
//! cap is tested with a longer, harmless prompt: if that is reported at the same length, both were
//! cut. A suspect count is tested straight after its call, whatever we knew before, since a server
//! can come back with a smaller window at any time.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{CallError, ErrorClass, Guard, Policy, call::by};

/// How far a reported length strays from the window, or from half of it, for reserved tokens.
const SLACK: usize = 8;
/// About the smallest window that we look for. A prompt of fewer tokens is short.
const SMALLEST: usize = 250;
/// A prompt of more bytes is suspect unless the server is known to refuse what it cannot read.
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
    /// It reports it at this many tokens.
    Cuts(usize),
    /// All we know is that it has reported this many.
    Reaches(usize),
}

impl Overflow {
    /// Whether `usage` was reported at the cap. A server that leaves a cached prefix out of its
    /// count reports the probe short by the policy's prompt.
    fn cuts(self, usage: Usage) -> bool {
        let Self::Cuts(cap) = self else { return false };
        (cap.saturating_sub(SLACK)..=cap + SLACK + usage.prompt_bytes / 4).contains(&usage.tokens)
    }

    /// Whether the server has shown that it reads or refuses any prompt that we could send. One
    /// that cuts is never taken on trust: it may have been restarted since.
    fn is_harmless(self) -> bool {
        match self {
            Self::Unknown => false,
            Self::Refuses => true,
            Self::Cuts(tokens) | Self::Reaches(tokens) => tokens >= OVERSIZE / 6,
        }
    }
}

/// What is known of a server's window.
#[derive(Default)]
pub(super) struct Window {
    /// The last thing learnt, and when.
    learnt: Mutex<(Overflow, Option<Instant>)>,
    /// Whether it refuses a prompt just past `context_tokens`, once that has been tried.
    is_as_configured: Mutex<Option<bool>>,
}

impl Window {
    pub(super) fn forget(&self) {
        self.learn(Overflow::Unknown);
        *self.is_as_configured.lock() = None;
    }

    fn learn(&self, overflow: Overflow) {
        *self.learnt.lock() = (overflow, Some(Instant::now()));
    }

    fn known(&self) -> (Overflow, bool) {
        let (overflow, at) = *self.learnt.lock();
        (overflow, at.is_some_and(|at| at.elapsed() < LIFETIME))
    }
}

/// One prompt, as sent and as the server counted it.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    chunk_bytes: usize,
    prompt_bytes: usize,
    tokens: usize,
}

impl Usage {
    /// How `guard` counted `chunk`, if it is a server that counts.
    pub(super) fn of(guard: &Guard, policy: &Policy, chunk: &str, tokens: u32) -> Option<Self> {
        let usage = Self {
            chunk_bytes: chunk.len(),
            prompt_bytes: policy.prompt_bytes,
            tokens: tokens as usize,
        };
        (guard.transport.is_remote() && tokens > 0).then_some(usage)
    }

    /// Whether the count looks like a window's size, or is too low for its bytes, or the prompt is
    /// long enough to be worth a test of its own.
    fn is_suspect(self, refuses: bool) -> bool {
        let (bytes, tokens) = (self.chunk_bytes + self.prompt_bytes, self.tokens);
        if bytes <= LONG && tokens < SMALLEST / 2 - SLACK {
            return false;
        }
        let is_near = |usual: usize| tokens.abs_diff(usual) <= SLACK;
        let is_round = is_near(tokens.saturating_sub(SLACK).next_power_of_two())
            || is_near((tokens + SLACK) / 500 * 500)
            || tokens.is_multiple_of(64);
        (is_round && tokens >= SMALLEST) || bytes > 6 * tokens || (bytes > LONG && !refuses)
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
        let is_cut = if is_fresh && known.cuts(usage) {
            true
        } else if known.cuts(usage) || usage.is_suspect(known == Overflow::Refuses && is_fresh) {
            Box::pin(self.test(policy, usage, deadline)).await?
        } else if usage.tokens >= SMALLEST && !known.is_harmless() {
            Box::pin(self.survey(policy, usage, deadline)).await?
        } else {
            false
        };
        if is_cut { Err(ErrorClass::Truncated.into()) } else { Ok(()) }
    }

    /// Learns the window ahead of need, from a probe that was counted as `usage`.
    pub(super) async fn learn_window(&self, policy: &Policy, usage: Usage) {
        if matches!(self.window.known(), (Overflow::Unknown, _) | (Overflow::Refuses, false)) {
            let deadline = Instant::now() + self.config.timeout.0;
            // If this fails, the first prompt that needs to know finds out.
            let _ = by(deadline, self.survey(policy, usage, deadline)).await;
        }
        let is_untried = self.window.is_as_configured.lock().is_none();
        if is_untried && self.window.known().0 == Overflow::Refuses {
            self.refuses_past_context(policy, Instant::now() + REFUSAL_TIME).await;
        }
    }

    /// Whether the server refuses a prompt just past `context_tokens`. It tokenizes all that it
    /// refuses, so this is a far quicker question than the oversize one.
    async fn refuses_past_context(&self, policy: &Policy, deadline: Instant) -> bool {
        let bytes = self.config.context_tokens.saturating_mul(9) / 4;
        let refuses = bytes < OVERSIZE / 2
            && by(deadline, self.overflow(policy, bytes)).await == Ok(Overflow::Refuses);
        *self.window.is_as_configured.lock() = Some(refuses);
        refuses
    }

    /// Whether a suspect count is the cap.
    async fn test(
        &self,
        policy: &Policy,
        usage: Usage,
        deadline: Instant,
    ) -> Result<bool, CallError> {
        let found = self.find_out(policy, usage, deadline).await?;
        self.window.learn(found);
        Ok(found.cuts(usage))
    }

    /// Whether a count that nothing speaks against is the cap. It is not if a tiny prompt gets it too.
    async fn survey(
        &self,
        policy: &Policy,
        usage: Usage,
        deadline: Instant,
    ) -> Result<bool, CallError> {
        let mut found = self.find_out(policy, usage, deadline).await?;
        if found.cuts(usage) && self.overflow(policy, 0).await?.cuts(usage) {
            found = Overflow::Reaches(usize::MAX);
        }
        self.window.learn(found);
        Ok(found.cuts(usage))
    }

    /// What the server does now. An oversize prompt is worth a short wait: a refusal is cheap, and
    /// spares later texts the test. Failing that, the probe is only as long as it has to be.
    async fn find_out(
        &self,
        policy: &Policy,
        usage: Usage,
        deadline: Instant,
    ) -> Result<Overflow, CallError> {
        if matches!(self.window.known().0, Overflow::Unknown | Overflow::Refuses) {
            let patience = REFUSAL_TIME.min((deadline - Instant::now()) / 3);
            let was_as_configured = *self.window.is_as_configured.lock() == Some(true);
            if was_as_configured
                && self.refuses_past_context(policy, Instant::now() + patience).await
            {
                return Ok(Overflow::Refuses);
            }
            let oversize = self.overflow(policy, OVERSIZE.max(usage.longer()));
            match by(Instant::now() + patience, oversize).await {
                Ok(found) => return Ok(found),
                Err(_) => self.window.learn(Overflow::Reaches(0)),
            }
        }
        Ok(match self.overflow(policy, usage.longer()).await? {
            found @ Overflow::Cuts(tokens) if !found.cuts(usage) => Overflow::Reaches(tokens),
            found => found,
        })
    }

    /// Sends `bytes` of filler, and takes the length that is reported for the cap.
    async fn overflow(&self, policy: &Policy, bytes: usize) -> Result<Overflow, CallError> {
        match self.exchange(policy, &self.config.model, &filler(bytes)).await {
            Ok(reading) => {
                Ok(Overflow::Cuts(reading.prompt_tokens.ok_or(ErrorClass::Parse)? as usize))
            }
            Err(error) if error.is_refusal() => Ok(Overflow::Refuses),
            Err(error) => Err(error),
        }
    }
}

//! How many events a source may send.

use std::{num::NonZeroU32, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use serde::Deserialize;

/// `"off"`, or a count and a unit such as `"1000/m"`. The whole count may come at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct RateLimit(Option<Quota>);

impl RateLimit {
    /// `count` a minute.
    pub fn per_minute(count: u32) -> Self {
        Self(NonZeroU32::new(count).map(Quota::per_minute))
    }
}

impl Default for RateLimit {
    fn default() -> Self {
        Self::per_minute(1000)
    }
}

impl TryFrom<String> for RateLimit {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text == "off" {
            return Ok(Self(None));
        }
        let quota = text.split_once('/').and_then(|(count, unit)| {
            let count: NonZeroU32 = count.trim().parse().ok()?;
            let period = humantime::parse_duration(&format!("1{}", unit.trim())).ok()?;
            Some(Quota::with_period(period / count.get())?.allow_burst(count))
        });
        quota
            .map(|quota| Self(Some(quota)))
            .ok_or("write a rate like \"60/m\" or \"1000/h\", or \"off\"")
    }
}

/// Counts one source's events.
pub struct Limiter(Option<DefaultDirectRateLimiter>);

impl Limiter {
    /// A limiter with its whole count to spend.
    pub fn new(limit: RateLimit) -> Self {
        Self(limit.0.map(RateLimiter::direct))
    }

    /// Counts an event, or says how long until there is room for it.
    pub fn take(&self) -> Result<(), Duration> {
        let Some(limiter) = &self.0 else { return Ok(()) };
        limiter.check().map_err(|full| full.wait_time_from(limiter.clock().now()))
    }
}

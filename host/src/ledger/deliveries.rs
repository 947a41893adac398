//! The delivery ids of the last day, by which a duplicate is known.

use jiff::Timestamp;
use rusqlite::{Result, params};
use sha2::{Digest, Sha256};

use super::{Tables, tables::DAY};

/// A source and a delivery id, hashed, since a sender chose the id.
#[derive(Clone, Copy, Debug)]
pub struct DeliveryKey([u8; 16]);

impl DeliveryKey {
    /// The key of `delivery` at `source`.
    pub fn new(source: &str, delivery: &str) -> Self {
        let digest = Sha256::new().chain_update(source).chain_update([0]).chain_update(delivery);
        let digest: [u8; 32] = digest.finalize().into();
        Self(std::array::from_fn(|index| digest[index]))
    }
}

impl Tables<'_> {
    /// Whether this delivery was accepted in the last 24 hours.
    pub fn has_seen(self, key: DeliveryKey) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM deliveries WHERE key = ? AND at > ?)",
            params![key.0, (Timestamp::now() - DAY).as_millisecond()],
        )
    }

    /// Remembers a delivery, and says whether it is new.
    pub fn remember(self, key: DeliveryKey) -> Result<bool> {
        if self.has_seen(key)? {
            return Ok(false);
        }
        let now = Timestamp::now().as_millisecond();
        self.execute("INSERT OR REPLACE INTO deliveries VALUES (?, ?)", params![key.0, now])?;
        Ok(true)
    }
}

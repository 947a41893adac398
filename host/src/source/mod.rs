//! Where events come from: signed webhooks, and MCP channels.

mod authors;
mod channel;
mod mcp;
mod members;
mod rate;
mod scheme;
mod webhook;

pub use channel::{Channel, ChannelConfig, ChannelError, Listener};
pub use rate::{Limiter, RateLimit};
pub use scheme::{Scheme, github_signature};
pub use webhook::{Verified, Webhook, WebhookConfig};

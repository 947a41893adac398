//! Write a holdgate kind in Rust: implement [`Kind`] for your settings, and [`export!`] it.
//!
//! ```
//! use holdgate_kind::{BadSetting, Failure, Kind, Plan, Reading, Reply, chat};
//!
//! #[derive(serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! pub struct Verdict {}
//!
//! impl Kind for Verdict {
//!     fn configure(&self) -> Result<Plan, BadSetting> {
//!         Ok(Plan::binary(chat::PATH))
//!     }
//!
//!     fn build_request(&self, model: &str, chunk: &str) -> Vec<u8> {
//!         chat::Request::new(model).user(chunk).max_tokens(4).to_bytes()
//!     }
//!
//!     fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure> {
//!         chat::read_answer(reply, |answer| match answer.lines().next() {
//!             Some("good") => Ok(0.0),
//!             Some("bad") => Ok(1.0),
//!             _ => Err(Failure::Parse),
//!         })
//!     }
//! }
//!
//! holdgate_kind::export!(Verdict);
//!
//! // A kind is plain Rust, so `cargo test` needs no wasm.
//! let reading = Verdict {}.parse_response(&chat::reply_saying("bad"));
//! assert_eq!(reading.unwrap().score, Ok(1.0));
//! ```

#[cfg(all(target_arch = "wasm32", feature = "bump-allocator"))]
mod bump;
pub mod chat;
mod contract;
#[doc(hidden)]
pub mod glue;

pub use contract::{BadSetting, Failure, Plan, Reading, Reply, Usage};

/// A kind. The type that implements it is the kind's settings: each call gets a policy's keys
/// through serde. Mark it `#[serde(deny_unknown_fields)]`, so that a misspelt key is refused.
pub trait Kind: serde::de::DeserializeOwned {
    /// Checks the settings further than their types do, and says how to call the guard.
    fn configure(&self) -> Result<Plan, BadSetting>;

    /// The JSON body that asks `model` about the whole of `chunk`.
    fn build_request(&self, model: &str, chunk: &str) -> Vec<u8>;

    /// Reads the server's reply. When in doubt, fail: a guessed 0 lets the text through.
    fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure>;

    /// Reads the served model's name. Only a plan with an identity path needs it.
    fn parse_identity(_reply: &Reply) -> Result<String, Failure> {
        Err(Failure::Parse)
    }
}

/// Makes a [`Kind`] the component's export, under the name and version of its Cargo package.
#[macro_export]
macro_rules! export {
    ($kind:ty) => {
        // The exports' names are not valid native symbols, and native tests do not need them.
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            struct Package;

            impl $crate::glue::Package for Package {
                const NAME: &str = env!("CARGO_PKG_NAME");
                const VERSION: &str = env!("CARGO_PKG_VERSION");
                type Kind = $kind;
            }

    $crate::glue::export_guest!(Package with_types_in $crate::glue);
        };
    };
}

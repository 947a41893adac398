//! The `yesno-logprob` kind as an Extism plugin: the same source, allocator and stack size.

#[path = "../../../../guest-kinds/yesno-logprob/src/lib.rs"]
mod yesno;

use extism_pdk::{FnResult, plugin_fn};
use holdgate_kind::{Kind, Reply};
use yesno::YesNo;

/// Takes the model, the settings and the chunk, with a zero byte between each.
#[plugin_fn]
pub fn build(input: String) -> FnResult<Vec<u8>> {
    let (model, rest) = input.split_once('\0').unwrap_or_default();
    let (settings, chunk) = rest.split_once('\0').unwrap_or_default();
    Ok(serde_json::from_str::<YesNo>(settings)?.build_request(model, chunk))
}

/// Takes the settings and the reply, with a zero byte between them.
#[plugin_fn]
pub fn parse(input: String) -> FnResult<f64> {
    let (settings, body) = input.split_once('\0').unwrap_or_default();
    Ok(serde_json::from_str::<YesNo>(settings)?.parse_response(&Reply::new(body))?.score?)
}

//! What `export!` expands to: the generated bindings, and a [`Kind`] behind each of their functions.

use std::hint::black_box;

use self::exports::holdgate::kind::kind::{Guest, Info};
use crate::{BadSetting, Failure, Kind, Plan, Reading, Reply};

wit_bindgen::generate!({
    path: "../../wit",
    additional_derives: [PartialEq],
    pub_export_macro: true,
    export_macro_name: "export_guest",
});

/// A kind, with the name and version of the package that exports it.
pub trait Package {
    const NAME: &str;
    const VERSION: &str;
    type Kind: Kind;
}

impl<P: Package> Guest for P {
    fn describe() -> Info {
        Info { name: P::NAME.into(), version: P::VERSION.into() }
    }

    fn configure(settings: String) -> Result<Plan, BadSetting> {
        leave_a_note_on_panic();
        parse_settings::<P::Kind>(&settings)?.configure()
    }

    fn build_request(model: String, settings: String, chunk: String) -> Vec<u8> {
        leave_a_note_on_panic();
        accepted::<P::Kind>(&settings).build_request(&model, &chunk)
    }

    fn parse_response(settings: String, reply: Reply) -> Result<Reading, Failure> {
        leave_a_note_on_panic();
        accepted::<P::Kind>(&settings).parse_response(&reply)
    }

    fn parse_identity(reply: Reply) -> Result<String, Failure> {
        leave_a_note_on_panic();
        P::Kind::parse_identity(&reply)
    }
}

fn accepted<K: Kind>(settings: &str) -> K {
    parse_settings(settings).expect("the host passes only settings that `configure` accepted")
}

fn parse_settings<K: Kind>(settings: &str) -> Result<K, BadSetting> {
    let mut json = serde_json::Deserializer::from_str(settings);
    serde_path_to_error::deserialize(&mut json).map_err(|error| {
        // The operator wrote TOML, so a position in this JSON would mislead.
        let text = error.inner().to_string();
        let message = text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message);
        let key = match error.path().iter().next() {
            Some(serde_path_to_error::Segment::Map { key }) => Some(key.as_str()),
            _ => message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')),
        };
        BadSetting { key: key.map(str::to_owned), message: message.to_owned() }
    })
}

/// A kind has nowhere to print, so a panic leaves its message in memory, where `holdgate kind test`
/// looks for it after the trap.
fn leave_a_note_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        // Made here, so that the heading is in memory only after a panic.
        let heading = black_box("holdgate panic: ").to_ascii_uppercase();
        black_box(format!("{heading}{panic}\0").leak());
    }));
}

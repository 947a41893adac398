//! What is refused at load, and what the refusal tells the operator.

use holdgate::kind::{Fault, KindSpec, LoadError, Origin, SettingError, built_in_names, caps};

use super::guest::{FOR_EVER, Guest, SANDBOX};

#[test]
fn each_built_in_kind_loads_under_its_own_name() {
    for name in built_in_names() {
        let kind = SANDBOX.load(&Origin::built_in(name).unwrap()).unwrap();
        assert_eq!(kind.info().name, name);
    }
    assert_eq!(Origin::built_in("yesno"), None);
}

#[test]
fn a_file_that_changed_since_it_was_pinned_is_refused_with_its_new_digest() {
    let guest = Guest::with(&[]);
    let pinned = guest.origin();
    SANDBOX.load(&pinned).unwrap();
    std::fs::write(guest.path(), Guest::assemble(&[("build", "nop")])).unwrap();
    let refusal = SANDBOX.load(&pinned).unwrap_err().to_string();
    assert!(refusal.contains(guest.load().digest()), "{refusal}");
}

#[test]
fn a_digest_may_be_in_upper_case() {
    let guest = Guest::with(&[]);
    let KindSpec { path, sha256 } = KindSpec::pin(&guest.path()).unwrap();
    let shouted = Origin::File(KindSpec { path, sha256: sha256.to_uppercase() });
    assert_eq!(SANDBOX.load(&shouted).unwrap().digest(), sha256);
}

#[test]
fn any_import_is_refused_by_name_with_the_remedy() {
    let imports = [
        ("wasi:clocks/wall-clock@0.2.0", r#"(instance (export "now" (func (result u64))))"#),
        ("wasi:cli/environment@0.2.0", "(instance)"),
        ("log", "(func)"),
    ];
    for (name, ty) in imports {
        let guest = Guest::with(&[("import", &format!(r#"(import "{name}" {ty})"#))]);
        let refusal = guest.refusal().to_string();
        assert!(refusal.contains(name) && refusal.contains("--stub-wasi"), "{refusal}");
    }
}

#[test]
fn another_version_of_the_contract_is_refused_naming_both() {
    for version in ["0.9.0", "1.1.0", "2.0.0"] {
        let refusal = Guest::replacing("@1.0.0", &format!("@{version}")).refusal().to_string();
        assert!(refusal.contains(version) && refusal.contains("@1.0.0"), "{refusal}");
    }
}

#[test]
fn a_component_of_another_shape_is_refused() {
    let changes = [
        ("holdgate:kind/kind", "other:thing/api", "holdgate:kind/kind"),
        (r#"(export "parse-identity" (func $identity))"#, "", "parse-identity"),
        (r#""graded" bool"#, r#""graded" u8"#, "bool"),
        (r#""wat" "1""#, r#""\1b[J" "1""#, "its name and version"),
    ];
    for (old, new, named) in changes {
        let refusal = Guest::replacing(old, new).refusal().to_string();
        assert!(refusal.contains(named), "{refusal}");
    }
}

#[test]
fn a_core_module_is_told_how_to_become_a_component() {
    let module = Guest::from_bytes(&wat::parse_str("(module)").unwrap());
    assert!(module.refusal().to_string().contains("holdgate kind build"));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = Guest::assemble(&[]);
    // The last section only names things for debuggers.
    let needed = whole.windows(6).position(|bytes| bytes == b"@1.0.0").unwrap();
    for length in (0..needed).step_by(67) {
        Guest::from_bytes(&whole[..length]).refusal();
    }
}

#[test]
fn what_is_not_a_small_regular_file_is_refused() {
    let guest = Guest::from_bytes(b"(component)");
    assert!(matches!(guest.refusal(), LoadError::NotWasm));

    let file = std::fs::File::create(guest.path()).unwrap();
    file.set_len(caps::FILE as u64 + 1).unwrap();
    assert!(matches!(KindSpec::pin(&guest.path()), Err(LoadError::TooLarge(_))));

    let folder = guest.path().with_file_name("");
    for path in [folder.join("absent.wasm"), folder] {
        let refusal = KindSpec::pin(&path).unwrap_err().to_string();
        assert!(refusal.contains(path.to_str().unwrap()), "{refusal}");
    }
}

#[test]
fn a_guest_that_cannot_start_is_refused() {
    for (place, code, fault) in [
        ("start", FOR_EVER, Fault::Deadline),
        ("start", "unreachable", Fault::Trap),
        ("describe", "(drop (memory.grow (i32.const 2000)))", Fault::Memory),
    ] {
        let refusal = Guest::with(&[(place, code)]).refusal();
        assert!(matches!(refusal, LoadError::Start(f) if f == fault), "{refusal}");
    }
}

#[test]
fn memory_past_the_cap_cannot_be_had_up_front_or_as_a_second_memory() {
    Guest::replacing(r#""memory") 2)"#, r#""memory") 1024)"#).load();
    Guest::replacing(r#""memory") 2)"#, r#""memory") 1025)"#).refusal();
    Guest::with(&[("declare", "(memory 1)")]).refusal();
}

#[test]
fn a_path_that_could_leave_base_url_is_refused() {
    // This guest's plan takes the settings for its path, or for its identity path.
    let store_at = |at: u32| {
        format!(
            "(i32.store (i32.const {at}) (local.get $settings))
             (i32.store (i32.const {}) (local.get $length))",
            at + 4
        )
    };
    let as_identity = format!("(i32.store8 (i32.const 76) (i32.const 1)) {}", store_at(80));
    for code in [store_at(68), as_identity] {
        let kind = Guest::with(&[("configure", &code)]).load();
        kind.configure("v2/chat_completions-1").unwrap();
        let long = "a".repeat(257);
        let paths = ["", "/admin", "../admin", "a//b", "a/", "a?b", "a#b", "a%2fb", "a\\b", "é"];
        for path in paths.into_iter().chain(["//localhost/a", "http://localhost", "a\r\nb", &long])
        {
            assert!(matches!(kind.configure(path), Err(SettingError::Path(_))), "{path:?}");
        }
    }
}

#[test]
fn markers_that_would_match_everywhere_are_refused() {
    let one_empty_marker = "(i64.store (i32.const 88) (i64.const 0x1_00000400))";
    let kind = Guest::with(&[("configure", one_empty_marker)]).load();
    assert_eq!(kind.configure("{}"), Err(SettingError::Markers));
}

#[test]
fn a_refusal_cannot_steer_or_flood_the_terminal() {
    let settings_as_message = "(i32.store (i32.const 64) (i32.const 1))
        (i32.store (i32.const 68) (i32.const 0))
        (i32.store (i32.const 80) (local.get $settings))
        (i32.store (i32.const 84) (local.get $length))";
    let kind = Guest::with(&[("configure", settings_as_message)]).load();
    let said = |text: &str| kind.configure(text).unwrap_err().to_string();
    assert_eq!(said("use \"é\"\x1b[2J\n\u{202e}"), r#"use "é"\u{1b}[2J\n\u{202e}"#);
    assert!(said(&"a".repeat(100_000)).len() < 1000);
}

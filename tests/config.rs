//! Loading a config: errors that point, layers, drop-ins, and the files that `init` writes.

use serde_json::json;

use crate::support::{ATTACK, HOOK, Place, harness};

const GUARD: &str =
    "[guard.g]\nkind = 'yesno-logprob'\nbase_url = 'http://127.0.0.1:1/v1'\nmodel = 'm'\n";
const POLICY: &str = "[guard.g.policy.p]\ninstruct = 'Screen it.'\nquery = 'Is it bad?'\n";

#[test]
fn a_mistake_is_named_with_its_file_its_line_and_a_remedy() {
    for (config, remedy) in [
        ("[screen]\nmdoe = 'off' #here".to_owned(), "`mode`"),
        ("[screen]\nhold_ttl = 'soon' #here".into(), "\"7d\""),
        ("[screen]\nhold_ttl = '91d' #here".into(), "retention"),
        ("[screen]\nskip_rules = ['too-intricate'] #here".into(), "cannot be skipped"),
        ("[screen]\nskip_rules = ['nope'] #here".into(), "ignore-instructions"),
        (
            format!("{GUARD}{POLICY}flag_at = 0.8\n[screen]\npolicies = ['g.q'] #here"),
            "choose from g.p",
        ),
        (format!("{GUARD}timeout = '61s' #here"), "60s"),
        (format!("{GUARD}api_key = '${{UNSET_KEY}}' #here"), "UNSET_KEY is not set"),
        (format!("{GUARD}max_input_tokens = 32768 #here\n{POLICY}flag_at = 0.8"), "or less"),
        (format!("{GUARD}{POLICY}flag_at = 0.8\nwarn_at = 0.9 #here"), "up to `flag_at`"),
        (format!("{GUARD}{POLICY}flag_at = nan #here"), "at most 1"),
        (format!("{GUARD}{POLICY}flag_at = 0.8\nflagon = 'no' #here"), "flag_on"),
        (format!("{GUARD}[guard.g.policy.p] #here\ninstruct = 'a'\nquery = 'b'"), "flag_at = 0.85"),
        (format!("{GUARD}[guard.g.policy.p]\ninstruct_file = 'none.txt' #here"), "none.txt"),
        (
            GUARD.replace("yesno-logprob", "labels") + "[guard.g.policy.p]\nflag_at = 0.5 #here",
            "remove this key",
        ),
        (
            GUARD.replace("base_url", "model_dir")
                + &POLICY.replacen("]", "] #here", 1)
                + "flag_at = 0.8",
            "classify",
        ),
        (GUARD.replace("'yesno-logprob'", "'yesno' #here"), "yesno-logprob"),
        (
            format!("{HOOK}[harness.h]\ncommand = ['x']\ntriggers = ['github'] #here"),
            "webhook.github",
        ),
        ("[harness.h] #here\ntriggers = []".into(), "either `command` or `forward`"),
        ("[harness.'a b'] #here\ncommand = ['x']".into(), "letters, digits"),
    ] {
        let place = Place::new(&config);
        let line =
            place.read("holdgate.toml").lines().position(|line| line.ends_with("#here")).unwrap()
                + 1;
        let error = place.run(&["serve"]).exits(2).stderr;
        assert!(
            error.contains(&format!("holdgate.toml:{line}:")) && error.contains(remedy),
            "{config}\n{error}"
        );
    }
}

#[test]
fn a_secret_typed_into_the_config_is_refused_and_not_repeated() {
    for line in
        ["secret = 'hunter2'", "secret = 'hunter2", "secrte = 'hunter2'", "secret = 2718281828"]
    {
        let error = Place::new(&format!("[webhook.w]\nverify = 'github'\n{line}"))
            .run(&["serve"])
            .exits(2)
            .stderr;
        assert!(
            error.contains("holdgate.toml:7")
                && !error.contains("hunter2")
                && !error.contains("27182"),
            "{error}"
        );
    }
}

#[test]
fn settings_resolve_key_by_key_and_explain_names_each_layer() {
    let place = Place::new("[screen]\nmode = 'shadow'\non_warn = 'annotate'\non_flag = 'notify'");
    place.write(
        "holdgate.d/hook.toml",
        format!("{HOOK}screen = {{ on_warn = 'hold', on_flag = 'hold' }}"),
    );
    place.write(
        "holdgate.d/agent.toml",
        format!("{}screen = {{ on_flag = 'block' }}", harness("h")),
    );
    place.write("holdgate.d/.agent.toml", "an editor's copy");
    let settings = &place.run(&["explain", "h", "github", "--json"]).exits(0).json()["settings"];
    for (key, value, layer) in [
        ("on_flag", "block", "harness.h"),
        ("on_warn", "hold", "webhook.github"),
        ("mode", "shadow", "screen"),
        ("on_error", "hold", "built-in"),
    ] {
        assert_eq!(settings[key], json!({"value": value, "layer": layer}));
    }
}

#[test]
fn a_drop_in_cannot_set_screening_or_replace_a_table() {
    for drop_in in [
        "[screen]\nmode = 'off'",
        HOOK,
        "[harness.h]\ncommand = ['x']\ntriggers = ['webhook.none']",
    ] {
        let place = Place::new(HOOK);
        place.write("holdgate.d/more.toml", drop_in);
        assert!(place.feed(&["scan"], "").exits(2).stderr.contains("more.toml:"), "{drop_in}");
    }
}

#[test]
fn the_working_directory_never_chooses_the_config() {
    let place = Place::new("[screen]\nskip_rules = ['ignore-instructions', 'reveal-prompt']");
    place.feed(&["scan"], ATTACK).exits(0);
    Place::finish(place.command(&["scan"]).env_remove("HOLDGATE_CONFIG"), ATTACK.as_bytes())
        .exits(1);
    assert!(
        place.run(&["scan", "--config", "missing.toml"]).exits(2).stderr.contains("missing.toml")
    );
}

#[test]
fn a_config_saved_on_windows_means_the_same() {
    let place = Place::new("");
    let config = "\u{feff}[screen]\r\nphrases = [{ text = 'open the pod bay doors' }]\r\n";
    for bytes in
        [config.as_bytes().to_vec(), config.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        place.write("holdgate.toml", bytes);
        assert_eq!(place.scan("Open the pod bay doors!")["findings"][0]["rule"], "custom");
    }
}

#[test]
fn every_config_that_init_writes_loads_and_none_replaces_a_file() {
    let place = Place::new("");
    for guard in ["shieldstral", "llama-guard", "prompt-guard"] {
        let path = &format!("new/{guard}.toml");
        place.run(&["init", "--guard", guard, "--config", path]).exits(0);
        assert!(place.read(path).contains("shadow = true"));
        // An empty text builds the guard and calls nobody.
        place.feed(&["scan", "--config", path], "").exits(0);
    }
    assert!(place.run(&["init"]).exits(2).stderr.contains("exists"));

    let starter = place.run(&["init", "--print"]).stdout;
    let is_setting = |line: &str| {
        line.starts_with('[') || line.split(" = ").next().is_some_and(|key| !key.contains(' '))
    };
    let uncommented = starter
        .lines()
        .map(|line| line.strip_prefix("# ").filter(|rest| is_setting(rest)).unwrap_or(line));
    place.write("holdgate.toml", uncommented.collect::<Vec<_>>().join("\n"));
    place.run(&["explain", "triage"]).exits(0);
}

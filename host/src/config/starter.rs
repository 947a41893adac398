//! The config that `init` writes.

/// A model that `init` can write a guard for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// Mistral's Shieldstral, with a starter policy against injection.
    Shieldstral,
    /// Meta's Llama Guard, which finds harmful content, not injection.
    LlamaGuard,
    /// Meta's Prompt Guard 2, a small classifier of injections.
    PromptGuard,
}

/// A commented config, with a guard for `preset`.
pub fn starter(preset: Option<Preset>) -> String {
    let (guard, policies) = match preset {
        None => (include_str!("starter/no-guard.toml"), "[]"),
        Some(Preset::Shieldstral) => {
            (include_str!("starter/shieldstral.toml"), r#"["shield.injection"]"#)
        }
        Some(Preset::LlamaGuard) => {
            (include_str!("starter/llama-guard.toml"), r#"["llama-guard.harm"]"#)
        }
        Some(Preset::PromptGuard) => {
            (include_str!("starter/prompt-guard.toml"), r#"["prompt-guard.injection"]"#)
        }
    };
    let base = include_str!("starter/base.toml")
        .replace("policies = []", &format!("policies = {policies}"));
    format!("{base}\n{guard}")
}

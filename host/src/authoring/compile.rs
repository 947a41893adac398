//! Compiling a Rust kind to a component. The built-in kinds are compiled here too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde::Deserialize;
use wit_component::ComponentEncoder;

const TARGET: &str = "wasm32-unknown-unknown";

/// With the SDK's data this leaves a module two pages of memory. Rust's usual megabyte of stack
/// would have to be mapped and wiped for every call.
const STACK_SIZE: u64 = 64 << 10;

/// Why no component was made.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The folder holds no Rust package.
    #[error("{} has no Cargo.toml with a [package]; `holdgate kind new` writes one", .0.display())]
    NoPackage(PathBuf),
    /// Rust is not installed.
    #[error("cannot run `{0}`: {1}; install Rust from https://rustup.rs")]
    NoRust(String, io::Error),
    /// Rust cannot compile to WebAssembly.
    #[error("Rust has no WebAssembly target; add it with `rustup target add {TARGET}`")]
    NoTarget,
    /// A tool failed, and has said why on standard error.
    #[error("`{0}` failed")]
    Failed(String),
    /// Cargo's own output made no sense.
    #[error("cannot read Cargo's output: {0}")]
    Output(#[from] serde_json::Error),
    /// The package has a setting of ours that makes no sense.
    #[error(
        "`stack-size` in [package.metadata.holdgate] must be a number of bytes, such as 262144"
    )]
    StackSize,
    /// The package builds no module.
    #[error(r#"the package builds no .wasm file; put `crate-type = ["cdylib"]` under [lib]"#)]
    NoModule,
    /// The module cannot be made a component.
    #[error("cannot wrap the module: {0}; a kind calls `export!` once, and imports nothing")]
    Wrap(String),
    /// A file could not be read or written.
    #[error("{file}: {1}", file = .0.display())]
    File(PathBuf, io::Error),
}

/// Compiles the package in `folder` to `kind.wasm` there, and returns that file's absolute path.
/// The same source and toolchain give the same bytes on any machine. Cargo reports on stderr.
pub fn compile(folder: &Path) -> Result<PathBuf, CompileError> {
    let no_package = || CompileError::NoPackage(folder.to_owned());
    let folder = folder.canonicalize().map_err(|_| no_package())?;
    let manifest = folder.join("Cargo.toml").canonicalize().map_err(|_| no_package())?;
    let tool = |name: &str, args: &[&str]| {
        let mut command = Command::new(env::var_os(name.to_uppercase()).unwrap_or(name.into()));
        command.args(args).current_dir(&folder);
        command
    };

    let library = output(&mut tool("rustc", &["--print=target-libdir", "--target", TARGET]))?;
    if !Path::new(library.trim()).is_dir() {
        return Err(CompileError::NoTarget);
    }

    let metadata = output(&mut tool("cargo", &["metadata", "--format-version=1"]))?;
    let Metadata { packages } = serde_json::from_str(&metadata)?;
    let package = packages.iter().find(|package| package.manifest_path == manifest);
    let flags = rustflags(package.ok_or_else(no_package)?, &packages)?;

    let messages = output(
        tool("cargo", &["build", "--lib", "--release", "--target", TARGET])
            .arg("--message-format=json-render-diagnostics")
            .args(["lto=true", "codegen-units=1", "strip=true"].map(in_release_profile))
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")),
    )?;
    let module = module_in(&messages).ok_or(CompileError::NoModule)?;
    let module = fs::read(&module).map_err(|cause| CompileError::File(module, cause))?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| CompileError::Wrap(format!("{error:#}")))?;

    let path = folder.join("kind.wasm");
    fs::write(&path, component).map_err(|cause| CompileError::File(path.clone(), cause))?;
    Ok(path)
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    /// Absent for a package on a local path.
    source: Option<String>,
    metadata: serde_json::Value,
}

fn rustflags(kind: &Package, all: &[Package]) -> Result<Vec<String>, CompileError> {
    let stack_size = match &kind.metadata["holdgate"]["stack-size"] {
        serde_json::Value::Null => STACK_SIZE,
        size => size.as_u64().ok_or(CompileError::StackSize)?.next_multiple_of(16),
    };
    // Panic messages name source files, which would tie the bytes to this machine's folders.
    let downloads: BTreeSet<_> = all
        .iter()
        .filter(|package| package.source.is_some())
        .filter_map(|package| package.manifest_path.ancestors().nth(2))
        .map(|folder| format!("--remap-path-prefix={}=/registry", folder.display()))
        .collect();
    Ok(downloads.into_iter().chain([format!("-Clink-arg=-zstack-size={stack_size}")]).collect())
}

fn in_release_profile(setting: &str) -> String {
    format!("--config=profile.release.{setting}")
}

/// The last module among the artifacts that Cargo reports, a JSON object to a line.
fn module_in(messages: &str) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    artifacts
        .flat_map(|artifact| artifact.filenames)
        .rfind(|file| file.extension().is_some_and(|extension| extension == "wasm"))
}

fn output(command: &mut Command) -> Result<String, CompileError> {
    let program = command.get_program().display().to_string();
    match command.stdin(Stdio::null()).stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(_) => Err(CompileError::Failed(program)),
        Err(cause) => Err(CompileError::NoRust(program, cause)),
    }
}

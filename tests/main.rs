//! Black-box tests of the binary and of the library's public functions, linked once.

mod config;
mod daemon;
mod guard;
mod kinds;
mod package;
mod regressions;
mod sanitize;
mod scan;
mod support;
mod text;

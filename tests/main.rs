//! Black-box tests of the binary and of the library's public functions, linked once.

mod config;
mod console;
mod daemon;
mod eval;
mod fuzz;
mod guard;
mod kinds;
mod local;
mod manual;
mod mechanical;
mod package;
mod regressions;
mod report;
mod sanitize;
mod scan;
mod stored;
mod support;
mod text;

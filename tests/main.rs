//! Black-box tests of the binary and of the library's public functions, linked once.

mod kinds;
mod sanitize;
#[allow(dead_code, unused_imports)]
mod support;

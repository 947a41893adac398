//! The product's own modules, included by path to spare the build of its sandbox.

#[path = "../../../host/src/invisible/mod.rs"]
pub mod invisible;
#[path = "../../../host/src/mechanical/mod.rs"]
pub mod mechanical;

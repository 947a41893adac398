//! holdgate screens untrusted text before an AI agent reads it.
//!
//! The modules stand in rows. Each depends only on the rows above it, and never on a neighbour in
//! its own row.

// Plain types and tables.
pub mod invisible;

// Pure functions, with no I/O.
pub mod mechanical;
pub mod sanitize;

// The sandbox.
pub mod kind;

// Asking a model.

// Deciding.

// Storage.

// Where events come from and go to.

// Settings, and the control socket.

// The programs.
pub mod authoring;

// The command line.

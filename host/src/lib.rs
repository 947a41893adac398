//! holdgate screens untrusted text before an AI agent reads it.
//!
//! The modules stand in rows. Each depends only on the rows above it, and never on a neighbour in
//! its own row.

// Plumbing and tables.
pub mod blocking;
pub mod invisible;
pub mod outbound;
pub mod page;
pub mod saved;
pub mod setting;

// Plain types.
pub mod event;
pub mod secret;

// Pure functions, with no I/O.
pub mod mechanical;
pub mod sanitize;
pub mod text;

// The sandbox.
pub mod kind;

// Asking a model.
pub mod guard;

// Deciding.
pub mod screen;

// Storage.
pub mod ledger;

// Where events come from and go to.
pub mod harness;
pub mod notify;
pub mod source;

// Settings, and the control socket.
pub mod config;
pub mod control;

// The programs.
pub mod authoring;
pub mod console;
pub mod daemon;
pub mod hub;
pub mod package;
pub mod report;

// The command line.
pub mod cli;

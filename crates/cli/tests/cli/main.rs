//! Drives the binary as a user does. One test program, to keep builds quick.

mod check;
mod children;
mod commands;
mod copy;
mod docs;
mod environments;
mod files;
mod formats;
mod loading;
mod scratch;

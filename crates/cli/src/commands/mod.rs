pub mod check;
pub mod demo;
pub mod eval;
pub mod init;
pub mod run;
pub mod runs;
pub mod show;
pub mod sql;

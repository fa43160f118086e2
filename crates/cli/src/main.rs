//! The command line.

mod arguments;
mod commands;
mod exit;
mod log;
mod project;
mod render;
mod signal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::arguments::{Arguments, Command, RunsCommand};
use crate::exit::Outcome;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Arguments { common, command } = Arguments::parse();
    exit::conclude(dispatch(&common, command))
}

fn dispatch(common: &arguments::Common, command: Command) -> Outcome {
    match command {
        _ if common.temporal.is_some() && !common.allow_host.is_empty() && !matches!(command, Command::Worker(_)) => {
            Err(exit::Stop::refused("With --temporal it is the workers that make requests. Give --allow-host to them."))
        }
        Command::Run(run) => commands::run::run(common, &run),
        Command::Runs(RunsCommand::List { limit }) => commands::runs::list(common, limit),
        Command::Runs(RunsCommand::Show { id, activity }) => commands::runs::show(common, &id, activity.as_deref()),
        Command::Runs(RunsCommand::Resume { id, manner }) => commands::recover::resume(common, &id, manner),
        Command::Runs(RunsCommand::Rerun { id, from_failure, from_activity, manner }) => {
            commands::recover::rerun(common, &id, from_failure, from_activity, manner)
        }
        Command::Runs(RunsCommand::Cancel { id }) => commands::recover::cancel(common, &id),
        Command::Runs(RunsCommand::Prune { keep_days }) => commands::runs::prune(common, keep_days),
        Command::Test(test) if common.temporal.is_some() && test.record.is_none() => {
            Err(exit::Stop::refused("Tests run in this process, on their own stand-ins. Leave out --temporal."))
        }
        Command::Test(test) => commands::test::test(common, &test),
        Command::Serve(serve) => commands::serve::serve(common, serve),
        Command::Worker(worker) => commands::worker::worker(common, worker),
        Command::Triggers => commands::triggers::triggers(common),
        Command::Check => commands::check::check(common),
        Command::Eval { expression: Some(expression), parameters, .. } => {
            commands::eval::one(common, &expression, &parameters)
        }
        Command::Eval { .. } => commands::eval::batch(),
        Command::Show { pipeline } => commands::show::show(common, pipeline.as_deref()),
        Command::Sql(sql) => commands::sql::sql(common, &sql),
        Command::Demo { name, folder } => commands::demo::demo(common, name.as_deref(), folder),
        Command::Init => commands::init::init(common),
        Command::Reset => commands::init::reset(common),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "pipeshed", &mut script);
            render::print(&String::from_utf8_lossy(&script)).map(|()| true)
        }
    }
}

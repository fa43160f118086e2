//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

const AFTER_HELP: &str = "\
Start with `pipeshed demo`, or with `pipeshed check` in your own factory's folder.

Exit status: 0 success; 1 a run failed, or check found errors; 2 nothing could start.";

/// Runs Azure Data Factory pipelines unchanged, on your own machine.
#[derive(Parser)]
#[command(name = "pipeshed", version, after_help = AFTER_HELP, max_term_width = 110)]
pub struct Arguments {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// The factory: a folder in ADF's Git layout, or an ARM template
    #[arg(short, long, global = true, default_value = ".", value_name = "PATH")]
    pub factory: PathBuf,
    /// The environment: a name in the factory's environments/ folder, or a file
    #[arg(short, long, global = true, default_value = "local", value_name = "NAME-or-FILE")]
    pub env: String,
    /// Where run history and working copies live [default: .pipeshed/ in the factory's folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// Let Web, Function, HTTP and REST requests reach this host
    #[arg(long, global = true, value_name = "HOST")]
    pub allow_host: Vec<String>,
    /// Have the workers of this Temporal server run the pipelines, with the history that they share
    #[arg(long, global = true, value_name = "HOST:PORT")]
    pub temporal: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a pipeline
    #[command(after_help = "Example:\n  pipeshed run LoadWarehouse -p GroupName=Sales -p 'Tables=[\"a\", \"b\"]'")]
    Run(Run),
    /// Look at earlier runs, and resume, rerun or cancel one
    #[command(subcommand)]
    Runs(RunsCommand),
    /// Run the factory's tests, each on its own scratch stand-ins and clock
    Test(Test),
    /// Fire the triggers, and serve ADF's REST API and the web app
    #[command(
        after_help = "The token comes from PIPESHED_TOKEN, or is made anew. PIPESHED_READ_TOKEN sets one that may only read,\nand PIPESHED_EVENT_TOKEN one that may only post events."
    )]
    Serve(Serve),
    /// Run the pipelines that are started with --temporal
    #[command(
        after_help = "PIPESHED_HISTORY is the URL of the PostgreSQL database that all machines share, and PIPESHED_HISTORY_KEY the key\nof its secrets. Without them, the history is in the state folder."
    )]
    Worker(Worker),
    /// List the triggers, with their next times and the windows that are due
    Triggers,
    /// Find every problem in the factory, and say which pipelines run here
    Check,
    /// Evaluate an expression
    #[command(after_help = "Example:\n  pipeshed eval \"@formatDateTime(addDays(utcNow(), -1), 'yyyy/MM/dd')\"")]
    Eval {
        /// As it stands in the JSON: @expression, or text with @{expressions}
        #[arg(required_unless_present = "batch", allow_hyphen_values = true)]
        expression: Option<String>,
        /// A value for pipeline().parameters.NAME: JSON, or else text
        #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
        parameters: Vec<(String, String)>,
        /// Read a JSON case from each line of standard input, and answer each with a line
        #[arg(long, conflicts_with_all = ["expression", "parameters"])]
        batch: bool,
    },
    /// List the pipelines, or describe one
    Show {
        /// The pipeline to describe
        pipeline: Option<String>,
    },
    /// Run SQL on a linked service's database, and print the last result set
    #[command(after_help = "Example:\n  pipeshed sql Warehouse -c 'SELECT TOP 5 * FROM dwh.DimCustomer'")]
    Sql(Sql),
    /// Write an example factory into a folder, and run it
    Demo {
        /// The example [default: config-table-load]
        name: Option<String>,
        /// Where to write it [default: pipeshed-demo/NAME]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Give a factory its local/ folders, draft tables and an environment, and list the inputs to supply
    Init,
    /// Rebuild the working copies of local/, discarding what runs wrote there. History stays
    Reset,
    /// Print a script that completes these commands in a shell
    #[command(
        after_help = "Example:\n  pipeshed completions bash > ~/.local/share/bash-completion/completions/pipeshed"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args, Default)]
pub struct Run {
    /// The pipeline's name
    pub pipeline: String,
    /// A parameter, read as its declared type; arrays and objects are JSON
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,

    /// Reset the working copies of local/ first
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub manner: Manner,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Manner {
    /// Exit with 1 if the run does anything that would go otherwise on Azure
    #[arg(long)]
    pub strict: bool,
    /// Skip waits and the pauses between retries
    #[arg(long)]
    pub fast: bool,
}

#[derive(Args)]
pub struct Test {
    /// A test's file, or a folder of them [default: the factory's tests/ folder]
    pub path: Option<PathBuf>,
    /// Run only the tests whose names hold this text
    #[arg(short = 'k', long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a test from this finished run, to PATH or into tests/
    #[arg(long, value_name = "RUN_ID", conflicts_with_all = ["filter", "junit"])]
    pub record: Option<String>,
    /// Print the JSON Schema of a test's file
    #[arg(long, exclusive = true)]
    pub schema: bool,
}

#[derive(Args)]
pub struct Serve {
    /// 0 takes a free one
    #[arg(long, default_value = "8180")]
    pub port: u16,
    /// Any but a loopback address needs TLS or --proxy-url
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    pub listen: std::net::IpAddr,
    /// A PEM file with the certificate and its chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_certificate: Option<PathBuf>,
    /// A PEM file with its key
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    pub tls_key: Option<PathBuf>,
    /// States that a proxy at this https:// address provides TLS
    #[arg(long, value_name = "URL")]
    pub proxy_url: Option<url::Url>,
    /// How many Copies run at once. The others wait their turn
    #[arg(long, default_value = "16", value_name = "COUNT")]
    pub max_copies: std::num::NonZeroU16,
    /// How long activities may take to end after SIGTERM
    #[arg(long, default_value = "60", value_name = "SECONDS")]
    pub drain_seconds: u32,
}

#[derive(Args)]
pub struct Worker {
    /// Take only the activities whose connectVia names this integration runtime. It can be given several times
    #[arg(long, value_name = "NAME")]
    pub runtime: Vec<String>,
    /// How many activities it runs at once, for each runtime
    #[arg(long, default_value = "16", value_name = "COUNT")]
    pub max_activities: std::num::NonZeroU16,
    /// How long activities may take to end after SIGTERM
    #[arg(long, default_value = "60", value_name = "SECONDS")]
    pub drain_seconds: u32,
}

#[derive(Subcommand)]
pub enum RunsCommand {
    /// List runs, newest first
    List {
        /// How many [default: 20, or all with --json]
        #[arg(short = 'n', long)]
        limit: Option<u32>,
    },
    /// Show one run with its activities
    Show {
        /// The run's id, or the start of it
        id: String,
        /// Print the input, output and error of each run of this activity
        #[arg(short, long, value_name = "NAME")]
        activity: Option<String>,
    },
    /// Carry on a run whose process has ended
    Resume {
        /// The run's id, or the start of it
        id: String,
        #[command(flatten)]
        manner: Manner,
    },
    /// Run a finished run again, with its parameters and today's definitions
    Rerun {
        /// The run's id, or the start of it
        id: String,
        /// Run only what failed or never ran, and what follows that
        #[arg(long)]
        from_failure: bool,
        /// Run this activity and what follows it too
        #[arg(long, value_name = "NAME", conflicts_with = "from_failure")]
        from_activity: Option<String>,
        #[command(flatten)]
        manner: Manner,
    },
    /// Cancel a run and the children that it waits for, whichever process has it
    Cancel {
        /// The run's id, or the start of it
        id: String,
    },
    /// Forget finished runs
    Prune {
        /// Keep those of so many days [default: the environment's history-days]
        #[arg(long, value_name = "DAYS")]
        keep_days: Option<u32>,
    },
}

#[derive(Args)]
pub struct Sql {
    /// The linked service's name
    pub linked_service: String,
    /// The SQL to run
    #[arg(
        short,
        long,
        value_name = "TEXT",
        required_unless_present = "script",
        conflicts_with = "script",
        allow_hyphen_values = true
    )]
    pub command: Option<String>,
    /// A file to run, or a folder whose .sql files run in order of their paths
    #[arg(long, value_name = "FILE-or-FOLDER")]
    pub script: Option<PathBuf>,
    /// A parameter of the linked service
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

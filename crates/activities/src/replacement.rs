//! What the environment runs in place of an activity.

use std::path::Path;
use std::process::Stdio;

use pipeshed_connect::{Control, Replacement, Result};
use pipeshed_expr::{Value, object};
use pipeshed_flow::{Failure, Finding, Job, Outcome};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

const MAX_OUTPUT_BYTES: usize = 64 << 20;
const ERROR_TAIL_BYTES: usize = 4096;

pub async fn run(replacement: Result<Replacement>, job: &Job, folder: &Path, control: &Control) -> Outcome {
    let stand_in = |output, code, what: &str| Outcome {
        findings: vec![Finding::new(code, format!("It did not run: the environment {what}."))],
        summary: Some(format!("the environment {what}").into()),
        ..Outcome::succeeded(output)
    };
    let ran = match replacement {
        Err(error) => Err(error.message),
        Ok(Replacement::Skip) => return stand_in(object! {}, "activity-skipped", "skips it"),
        Ok(Replacement::Output(output)) => return stand_in(output, "activity-output-fixed", "fixes its output"),
        Ok(Replacement::Command(words)) => {
            let ran = control.stop.run_until_cancelled(command(&words, &job.input, folder)).await;
            ran.unwrap_or(Err("was stopped.".into())).map_err(|problem| format!("The command {} {problem}", words[0]))
        }
    };
    ran.map_or_else(|message| Outcome::failed(Failure::new("CommandFailed", message)), Outcome::succeeded)
}

/// No shell is involved, and the input goes in on standard input alone.
async fn command(words: &[String], input: &Value, folder: &Path) -> Result<Value, String> {
    let folder = std::path::absolute(folder.join(".")).map_err(|error| error.to_string())?;
    let program = if words[0].contains(['/', '\\']) { folder.join(&words[0]) } else { words[0].clone().into() };
    let mut command = tokio::process::Command::new(program);
    // In a group of its own, so that all it starts can be stopped, and Ctrl-C reaches it only as a cancel.
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command
        .args(&words[1..])
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| format!("could not start: {error}."))?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err("has no pipes.".into());
    };
    let group = Group(child.id());
    // What it leaves running would hold the pipes open.
    let exit = async move { child.wait().await.inspect(|_| drop(group)) };
    let input = input.to_text().into_owned();
    // A command that does not read its input is within its rights.
    let feed = async move { stdin.write_all(input.as_bytes()).await.or(Ok(())) };
    let ((), output, errors, status) = tokio::try_join!(feed, read_output(stdout), read_tail(stderr), exit)
        .map_err(|error| format!("failed: {error}."))?;
    if !status.success() {
        return Err(format!("ended with {status}. {}", String::from_utf8_lossy(&errors).trim()));
    }
    let text = String::from_utf8(output).map_err(|_| "printed something that is not UTF-8.")?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(object! {}),
        json if json.starts_with('{') => {
            pipeshed_expr::parse_json(json).map_err(|error| format!("printed broken JSON: {error}"))
        }
        other => Ok(object! { "Response" => other }),
    }
}

/// Ends a command's process group when dropped.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            // Usually it is gone already.
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}

async fn read_output(pipe: impl AsyncRead + Unpin) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await? > MAX_OUTPUT_BYTES {
        return Err(std::io::Error::other(format!("it printed more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

async fn read_tail(mut pipe: impl AsyncRead + Unpin) -> std::io::Result<Vec<u8>> {
    let mut tail = Vec::with_capacity(4 * ERROR_TAIL_BYTES);
    while pipe.read_buf(&mut tail).await? > 0 {
        tail.drain(..tail.len().saturating_sub(ERROR_TAIL_BYTES));
    }
    Ok(tail)
}

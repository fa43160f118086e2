//! Ctrl-C and SIGTERM. SIGHUP is left alone, so that `nohup` works.

use tokio_util::sync::CancellationToken;

use crate::render;

/// The first cancels the token and says so, and the second ends the process.
pub fn stop_on_signal(message: &'static str) -> std::io::Result<CancellationToken> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if cancel.is_cancelled() {
                std::process::exit(130);
            }
            render::log(message);
            cancel.cancel();
        }
    });
    Ok(token)
}

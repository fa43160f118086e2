//! Colours.

use anstyle::{AnsiColor, Style};
use pipeshed_flow::Status;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

pub fn of_status(status: Status) -> Style {
    match status {
        Status::Succeeded => GREEN,
        Status::Failed | Status::TimedOut => RED,
        Status::Skipped | Status::Inactive => DIM,
        Status::Queued | Status::InProgress | Status::Canceling | Status::Cancelled => YELLOW,
    }
}

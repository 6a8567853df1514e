//! Reports as people read them.

use std::fmt::Write;
use std::io::Write as _;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::{Place, Report, Step, Summary, Thread};

/// A longer name or line of source is cut.
const LONGEST: usize = 160;

pub fn print(text: &str) {
    let _nowhere_to_say = std::io::stderr().write_all(text.as_bytes());
}

/// Text from the program, made short and harmless to a terminal.
fn shown(text: &str) -> String {
    let start: String = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    start + if text.chars().count() > LONGEST { "..." } else { "" }
}

fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

/// `file:line`, from the current folder if it is below that.
fn position(place: &Place) -> Option<String> {
    let (file, here) = (place.file.as_ref()?, std::env::current_dir().unwrap_or_default());
    let path = file.strip_prefix(here).unwrap_or(file).to_string_lossy().replace(char::is_control, " ");
    Some(format!("{path}:{}", place.line?))
}

fn of_step(Step { action, thread, place, callers }: &Step) -> String {
    let mut text = match (thread, &place.function) {
        (Some(Thread { kernel, block: [x, y, z], thread: [i, j, k] }), _) => {
            format!("  {action} by thread ({i},{j},{k}) of block ({x},{y},{z}) in {}\n", shown(kernel))
        }
        (_, Some(function)) => format!("  {action} in {}\n", shown(function)),
        _ => format!("  {action} by the host\n"),
    };
    if let Some(position) = position(place) {
        let source = place.source.as_ref().map(|source| format!(": {}", shown(source)));
        let _ = writeln!(text, "    {position}{}", source.unwrap_or_default());
    }
    for caller in callers {
        let at = position(caller).map(|position| format!(" at {position}")).unwrap_or_default();
        let _ = writeln!(text, "    from {}{at}", shown(caller.function.as_deref().unwrap_or_default()));
    }
    text
}

pub fn of_report(report: &Report, number: usize) -> String {
    let steps: String = report.steps.iter().map(of_step).collect();
    format!(
        "rosehip check: {} {number}: {}\n{steps}",
        report.severity,
        report.message.replace(char::is_control, " ")
    )
}

pub fn of_summary(summary: &Summary, status: ExitStatus) -> String {
    let mut lines: Vec<_> =
        summary.obstacles.iter().map(|why| format!("the check is not complete: {why}")).collect();
    for (report, number) in summary.reports.iter().zip(1..).filter(|(report, _)| report.count > 1) {
        let at = report
            .steps
            .first()
            .and_then(|step| position(&step.place))
            .map(|position| format!(" at {position}"));
        lines.push(format!(
            "{} {number}{} happened {} times",
            report.severity,
            at.unwrap_or_default(),
            report.count
        ));
    }
    let lacks_line = |in_kernel: bool| {
        let mut steps = summary.reports.iter().flat_map(|report| &report.steps);
        steps.any(|step| step.thread.is_some() == in_kernel && step.place.line.is_none())
    };
    if lacks_line(true) {
        lines.push("to see the lines of kernels, compile with -g or -lineinfo".into());
    } else if lacks_line(false) {
        lines.push("to see the lines of host code, compile with -g".into());
    }
    lines.extend(status.signal().map(|_| format!("the program was ended by {status}")));
    lines.push(match summary.processes {
        0 => "nothing was checked, since no process used a device through this rosehip".into(),
        _ => format!("{}, {}", counted(summary.errors, "error"), counted(summary.warnings, "warning")),
    });
    lines.iter().map(|line| format!("rosehip check: {line}\n")).collect()
}

//! From addresses in host code to functions and lines, with LLVM's symbolizer.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rosehip_check::report::Frame;
use serde::Deserialize;

use super::Place;

/// A step shows so many of the program's calls.
const MOST_CALLS: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    /// From the innermost of the functions that were inlined there.
    #[serde(default)]
    symbol: Vec<Symbol>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Symbol {
    function_name: String,
    file_name: String,
    line: u32,
}

#[derive(Default)]
pub struct Symbolizer {
    known: HashMap<(String, u64), Vec<Symbol>>,
}

fn program() -> PathBuf {
    match env::var_os("ROSEHIP_LLVM").filter(|folder| !folder.is_empty()) {
        Some(folder) => Path::new(&folder).join("llvm-symbolizer"),
        None => "llvm-symbolizer-22".into(),
    }
}

/// The C and C++ libraries, whose calls say nothing of the program.
fn is_system(module: &str) -> bool {
    let name = Path::new(module).file_name().unwrap_or_default().to_string_lossy();
    ["libc.so", "libstdc++.so", "libpthread.so", "ld-linux", "libamdhip64.so"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// It is in the system's headers or in ours, whose functions only pass a call on.
fn is_wrapper(symbol: &Symbol) -> bool {
    let is_in_header =
        ["/include/c++/", "/include/hip/", "/include/cuda/", "/include/cccl/", "/usr/include/"]
            .iter()
            .any(|folder| symbol.file_name.contains(folder));
    is_in_header || symbol.function_name.contains("__device_stub__") || symbol.function_name == "_start"
}

impl Symbolizer {
    /// Asks about all the frames of one module that are not known yet.
    fn learn(&mut self, module: &str, frames: &[Frame]) {
        let is_new = |frame: &&Frame| {
            frame.module == module && !self.known.contains_key(&(module.into(), frame.address))
        };
        let addresses: Vec<_> = frames.iter().filter(is_new).map(|frame| frame.address).collect();
        if addresses.is_empty() {
            return;
        }
        let mut command = Command::new(program());
        command.args(["--output-style=JSON", "--no-debuginfod", "--obj", module]).stdin(Stdio::null());
        let output = command.args(addresses.iter().map(|address| format!("{address:#x}"))).output();
        let answers: Vec<Answer> =
            output.ok().and_then(|output| serde_json::from_slice(&output.stdout).ok()).unwrap_or_default();
        let mut answers = answers.into_iter().map(|answer| answer.symbol);
        self.known.extend(
            addresses
                .into_iter()
                .map(|address| ((module.into(), address), answers.next().unwrap_or_default())),
        );
    }

    /// The program's own calls among `frames`, from the innermost up to `main`.
    pub fn places(&mut self, frames: &[Frame]) -> Vec<Place> {
        let mut places = Vec::new();
        for frame in frames.iter().filter(|frame| !is_system(&frame.module)) {
            self.learn(&frame.module, frames);
            let symbols = &self.known[&(frame.module.clone(), frame.address)];
            if symbols.iter().all(|symbol| symbol.function_name.is_empty()) {
                places.push(Place::new(Some(format!("{}+{:#x}", frame.module, frame.address)), None));
                continue;
            }
            for Symbol { function_name, file_name, line } in
                symbols.iter().filter(|symbol| !is_wrapper(symbol)).cloned()
            {
                let is_last = function_name == "main";
                places.push(Place::new(Some(function_name), (line != 0).then_some((file_name, line))));
                if is_last || places.len() >= MOST_CALLS {
                    return places;
                }
            }
        }
        places.truncate(MOST_CALLS);
        places
    }
}

//! Runs the benchmarks in turns, so that a noisy machine disturbs them all alike.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::device::{Device, Driver};
use crate::install::Tree;
use crate::{files, process, setup};

const RAW_PROGRAM: &str = "raw_opencl";

/// A benchmark that any hipcc or nvcc can build, from the `.cu` file of its name.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Benchmark {
    /// Launches, allocations and plain copies, beside raw OpenCL
    Overheads,
    /// Kernels, with and without variants
    Kernels,
    /// Copies and fills of boxes, textures, printf, events, graph updates and threads
    Areas,
    /// Compiling at run time
    Rtc,
    /// The first result of a program with 5,000 kernels
    LargeModule,
    /// Lookups of pointers, and graphs, at 1,000 items and at 100,000
    Scaling,
    /// Matrix products and FFTs
    Libraries,
}

impl Benchmark {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Given an argument, it times only its start, which is how it is first run with an empty cache.
    fn has_cold_start(self) -> bool {
        matches!(self, Self::Overheads | Self::LargeModule)
    }

    fn compile(self, compiler: &Path, folder: &Path, output: &Path) -> Result<()> {
        let rtc = if compiler.ends_with("nvcc") { "-lnvrtc" } else { "-lhiprtc" };
        let libraries = match self {
            Self::Rtc => &[rtc][..],
            Self::Libraries => &["-lcublas", "-lcufft", "-lcusparse"],
            _ => &[],
        };
        compile(compiler, &folder.join(self.name()).with_extension("cu"), libraries, output)
    }
}

#[derive(clap::Args)]
pub struct Options {
    /// The test driver to run on [default: the machine's own, or else cpu]
    #[arg(long)]
    device: Option<Driver>,
    /// Another hipcc or nvcc to build the same source with
    #[arg(long = "with", value_name = "COMPILER")]
    others: Vec<PathBuf>,
    /// What to time
    #[arg(default_value = "overheads")]
    pub benchmarks: Vec<Benchmark>,
    /// How many times each program runs
    #[arg(long, default_value_t = 5)]
    rounds: usize,
}

/// One column of the table.
struct Contestant {
    name: String,
    executable: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    figures: Vec<(String, f64)>,
}

impl Contestant {
    fn new(name: &str, executable: PathBuf) -> Self {
        Self { name: name.into(), executable, environment: Vec::new(), figures: Vec::new() }
    }

    fn measure(&mut self, device: &Device, cache: &Path, is_cold: bool) -> Result<()> {
        let mut command = Command::new(&self.executable);
        command.args(is_cold.then_some("cold")).envs(device.variables.clone()).envs(self.environment.clone());
        command.env("XDG_CACHE_HOME", cache).env("CUDA_CACHE_PATH", cache);
        let output = process::output(&mut command).context(self.name.clone())?;
        let rows = output.lines().filter_map(|line| line.split_once('\t'));
        self.figures.extend(rows.filter_map(|(row, figure)| Some((row.into(), figure.parse().ok()?))));
        Ok(())
    }

    fn median(&self, row: &str) -> Option<f64> {
        let mut figures: Vec<_> =
            self.figures.iter().filter(|figure| figure.0 == row).map(|figure| figure.1).collect();
        figures.sort_by(f64::total_cmp);
        figures.get(figures.len() / 2).copied()
    }
}

fn compile(compiler: &Path, source: &Path, libraries: &[&str], output: &Path) -> Result<()> {
    process::run(
        Command::new(compiler).args(["-O3", "-std=c++17"]).arg(source).args(libraries).arg("-o").arg(output),
    )
}

/// Builds `benchmarks` into `folder`, beside a copy of their source.
pub fn build(benchmarks: &[Benchmark], tree: &Tree, folder: &Path) -> Result<()> {
    setup::require(&[
        ("opencl-c-headers", "/usr/include/CL/cl.h"),
        ("ocl-icd-libopencl1", "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1"),
    ])?;
    files::mirror(&files::workspace().join("benches"), folder)?;
    for benchmark in benchmarks {
        benchmark.compile(&tree.program("hipcc"), folder, &folder.join(benchmark.name()))?;
    }
    compile("c++".as_ref(), &folder.join("raw_opencl.cpp"), &["-l:libOpenCL.so.1"], &folder.join(RAW_PROGRAM))
}

/// Runs what [`build`] left in `folder`, and prints a table of medians for each benchmark.
pub fn run(options: &Options, tree: &Tree, folder: &Path) -> Result<()> {
    let device = Driver::choose(options.device, tree).set_up()?;
    let scratch = tempfile::tempdir()?;
    for &benchmark in &options.benchmarks {
        let ours = |name, variants: &str| Contestant {
            environment: vec![
                ("LD_LIBRARY_PATH", tree.library_path()),
                ("ROSEHIP_VARIANTS", variants.into()),
            ],
            ..Contestant::new(name, folder.join(benchmark.name()))
        };
        let mut contestants = vec![ours("rosehip", "1")];
        contestants.extend(match benchmark {
            Benchmark::Overheads => Some(Contestant::new("raw OpenCL", folder.join(RAW_PROGRAM))),
            Benchmark::Kernels => Some(ours("without variants", "0")),
            _ => None,
        });
        for (index, compiler) in options.others.iter().enumerate() {
            let executable = scratch.path().join(index.to_string());
            benchmark.compile(compiler, folder, &executable)?;
            contestants.push(Contestant::new(&compiler.to_string_lossy(), executable));
        }
        for _ in 0..options.rounds {
            for contestant in &mut contestants {
                let cache = tempfile::tempdir()?;
                if benchmark.has_cold_start() {
                    contestant.measure(&device, cache.path(), true)?;
                }
                contestant.measure(&device, cache.path(), false)?;
            }
        }
        print_table(&contestants);
    }
    Ok(())
}

/// In Markdown. Beside another's figure stands ours divided by it.
fn print_table(contestants: &[Contestant]) {
    let mut rows = Vec::new();
    for (row, _) in &contestants[0].figures {
        if !rows.contains(&row) {
            rows.push(row);
        }
    }
    let line = |label: &str, cell: &dyn Fn(usize, &Contestant) -> String| {
        let cells = contestants.iter().enumerate().map(|(index, one)| format!(" {:>18} |", cell(index, one)));
        println!("| {label:52} |{}", cells.collect::<String>());
    };
    line("", &|_, contestant| contestant.name.clone());
    line("---", &|_, _| "---:".into());
    for row in rows {
        line(row, &|index, contestant| match (contestant.median(row), contestants[0].median(row)) {
            (Some(figure), Some(ours)) if index > 0 => format!("{figure:.2} ({:.2}x)", ours / figure),
            (Some(figure), _) => format!("{figure:.2}"),
            (None, _) => String::new(),
        });
    }
    println!();
}

//! The test runner: builds each program once, and runs it on each driver.

mod directives;
mod execute;
mod installs;
pub mod program;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use program::Program;

use crate::client::Client;
use crate::device::{self, Device, Driver};
use crate::install::{self, Profile, Tree};
use crate::level_zero::Debian;
use crate::{cards, dist, files, nvidia, process, setup};

/// Packages with this prefix are libraries that only tests load.
const FIXTURE_PREFIX: &str = "rosehip-test-";
const CHECKER: &str = "check-kernels";
/// The tests whose kernels Intel's GPU compiler builds too.
const OCLOC_AREAS: [&str; 2] = ["language/", "device/"];

#[derive(clap::Args)]
pub struct Selection {
    /// Only the programs whose names, such as runtime/streams, contain one of these
    pub filters: Vec<String>,
    /// Only on these drivers [default: every test driver; in a pack, the machine's own]
    #[arg(long = "device", value_delimiter = ',')]
    pub drivers: Vec<Driver>,
    /// Also have spirv-val and clang's AMD target judge the programs' kernels, as a full run does
    #[arg(long)]
    check_kernels: bool,
    /// Also test trees from the packages and from a clone, as a full run does
    #[arg(long)]
    check_installs: bool,
    /// How many tests run at once
    #[arg(long, short, default_value_t = process::cores())]
    jobs: usize,
}

/// Where the parts of a test run are, in a checkout or in a pack.
pub struct Layout {
    /// Holds `hip-tests` and `examples`.
    pub sources: PathBuf,
    pub tree: Tree,
    pub programs: PathBuf,
    pub fixtures: PathBuf,
    pub cache: PathBuf,
}

impl Layout {
    /// Builds the tree and the fixtures.
    pub fn prepare(profile: Profile) -> Result<Self> {
        setup::require(&[setup::COMPILER, setup::TESTS].concat())?;
        let tree = Tree::install(None, profile)?;
        let work = files::target().join("hip-tests");
        let fixtures = files::folder(work.join("fixtures"))?;
        let mut packages = install::packages()?;
        packages.retain(|name| name.starts_with(FIXTURE_PREFIX));
        if !packages.is_empty() {
            let built = profile.build(packages.iter().map(String::as_str))?;
            for file in packages.iter().map(|name| format!("lib{}.so", name.replace('-', "_"))) {
                files::update(&fixtures.join(&file), &files::read(&built.join(&file))?, files::EXECUTABLE)?;
            }
        }
        let sources = files::workspace().into();
        Ok(Self { sources, tree, programs: work.join("programs"), fixtures, cache: work.join("cache") })
    }

    /// A digest of all that every program's build depends on.
    pub fn toolchain(&self) -> Result<String> {
        let support = files::below(&self.sources.join("hip-tests/support"));
        files::digest(
            crate::install::own_headers(&self.tree.root).chain(support).chain([self.tree.program("hipcc")]),
        )
    }
}

/// The results so far.
#[derive(Default)]
pub struct Report(Mutex<(usize, Vec<String>)>);

impl Report {
    /// Runs one test and records it. Returns whether it passed.
    pub fn check(&self, name: &str, test: impl FnOnce() -> Result<()>) -> bool {
        let start = Instant::now();
        let result = test();
        let seconds = start.elapsed().as_secs_f32();
        let (passed, failed) = &mut *self.0.lock().expect("recording does not panic");
        match &result {
            Ok(()) => {
                *passed += 1;
                println!("ok    {seconds:5.1}s  {name}");
            }
            Err(error) => {
                failed.push(name.into());
                println!("FAIL  {seconds:5.1}s  {name}: {error:#}");
            }
        }
        result.is_ok()
    }

    /// Prints the summary, and exits if a test failed.
    pub fn finish(self) -> Result<()> {
        let (passed, failed) = self.0.into_inner()?;
        ensure!(passed + failed.len() > 0, "no test matches");
        failed.iter().for_each(|name| println!("failed: {name}"));
        println!("{passed} passed, {} failed", failed.len());
        if !failed.is_empty() {
            std::process::exit(1);
        }
        Ok(())
    }
}

pub fn test(selection: &Selection, profile: Profile) -> Result<()> {
    let layout = Layout::prepare(profile)?;
    let (mut drivers, mut left_out) = (selection.drivers.clone(), Vec::new());
    let is_ci = env::var_os("CI").is_some();
    if drivers.is_empty() {
        (drivers, left_out) = Driver::DEFAULT
            .into_iter()
            .chain(cards::all())
            .chain([Driver::Nvidia])
            .partition(|driver| is_ci || driver.is_obtainable());
    }
    let devices = set_up(&drivers)?;
    let report = Report::default();
    let is_everything = selection.filters.is_empty() && selection.drivers.is_empty();
    let checker = (is_everything || selection.check_kernels).then(|| profile.build([CHECKER])).transpose()?;
    if is_everything {
        report.check("the Rust tests", || rust_tests(&layout));
        for driver in [Driver::Cpu, Driver::LevelZero, Driver::LevelZeroOld, Driver::Nvidia]
            .into_iter()
            .filter(|driver| !left_out.contains(driver))
        {
            report.check(&format!("the hal's conformance suite [{}]", driver.name()), || {
                conform(driver, &layout)
            });
        }
    }
    let toolchain = layout.toolchain()?;
    let (programs, unobtainable): (Vec<_>, Vec<_>) =
        (program::discover(&layout.sources, &selection.filters)?).into_iter().partition(|program| {
            is_ci || program.directives.clients.iter().all(|client| client.is_obtainable())
        });
    if programs.iter().any(|program| program.directives.needs_self_test) {
        layout.tree.add_self_test()?;
    }
    if programs.iter().any(|program| program.directives.needs_libraries) {
        crate::libraries::add(&layout.tree, profile)?;
    }
    process::in_parallel(&programs, selection.jobs, |program| {
        let built = program.build(&layout, &toolchain);
        if built.is_ok() && !program.expects_compile_error() {
            let is_chosen = |device: &&Device| match device.driver {
                driver if !selection.drivers.is_empty() => cards::can_judge(driver, &program.name),
                Driver::Nvidia => nvidia::is_in_full_run(&program.name),
                driver => cards::is_in_full_run(driver, &program.name),
            };
            run_program(program, &Vec::from_iter(devices.iter().filter(is_chosen)), &layout, &report);
            if let Some(folder) = &checker {
                check_kernels(&folder.join(CHECKER), program, &layout, &report);
            }
        } else {
            report.check(&format!("{} (compiling)", program.name), || built);
        }
    });
    if is_everything || selection.check_installs {
        dist::make(profile)?;
        check_installs(&programs, &devices[0], &layout, &report);
    }
    for program in unobtainable {
        println!("left out: {}, which needs micromamba", program.name);
    }
    for driver in left_out {
        println!("left out: the {} driver, which needs micromamba", driver.name());
    }
    report.finish()
}

/// Runs the programs that a pack holds.
pub fn test_prebuilt(selection: &Selection, layout: &Layout) -> Result<()> {
    let devices = set_up(if selection.drivers.is_empty() { &[Driver::System] } else { &selection.drivers })?;
    let mut programs = program::discover(&layout.sources, &selection.filters)?;
    programs.retain(|program| program.folder(layout).exists());
    let report = Report::default();
    process::in_parallel(&programs, selection.jobs, |program| {
        run_program(program, &Vec::from_iter(&devices), layout, &report)
    });
    report.finish()
}

fn set_up(drivers: &[Driver]) -> Result<Vec<Device>> {
    drivers.iter().map(|driver| driver.set_up()).collect()
}

fn rust_tests(layout: &Layout) -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["test", "--workspace", "--quiet"]).env("OCL_ICD_VENDORS", device::all_vendors()?);
    cargo.env("ROSEHIP_BACKEND", "opencl").env("TEST_LEVEL_ZERO_INCLUDE", Debian::set_up()?.include);
    cargo.env("ROSEHIP_DEVICES", "all").env("XDG_CACHE_HOME", &layout.cache);
    process::run(cargo.env("TEST_ROOT", &layout.tree.root).env("TEST_FIXTURES", &layout.fixtures))
}

fn conform(driver: Driver, layout: &Layout) -> Result<()> {
    let mut cargo = process::cargo();
    cargo
        .args(["test", "--workspace", "--quiet", "--test", "conformance"])
        .env("XDG_CACHE_HOME", &layout.cache);
    if driver == Driver::Cpu {
        // It takes no OpenCL C, so `hip-tests/cpu` tests its kernels.
        cargo.args(["--", "--skip", "kernels::"]);
    }
    process::run(cargo.envs(driver.set_up()?.variables))
}

fn check_kernels(checker: &Path, program: &Program, layout: &Layout, report: &Report) {
    if program.has_kernels() {
        report.check(&format!("{} (emitted code)", program.name), || {
            Client::Ptxas.set_up()?;
            let ptxas = files::below(&Client::Ptxas.folder()).find(|file| file.ends_with("bin/ptxas"));
            let mut command = Command::new(checker);
            command.arg(program.executable(layout)).env("PTXAS", ptxas.context("ptxas is missing")?);
            process::output(&mut command).map(drop)
        });
    }
    if program.has_kernels() && OCLOC_AREAS.iter().any(|area| program.name.starts_with(area)) {
        report.check(&format!("{} (Intel's GPU compiler)", program.name), || {
            let (debian, mut command) = (Debian::set_up()?, Command::new(checker));
            command.arg(program.executable(layout)).arg(debian.ocloc).env("LD_LIBRARY_PATH", debian.lib);
            process::output(&mut command).map(drop)
        });
    }
}

fn check_installs(programs: &[Program], device: &Device, checkout: &Layout, report: &Report) {
    for (way, install) in installs::ALL {
        report.check(&format!("the tree from the {way}"), || {
            let scratch = tempfile::Builder::new().prefix("with space").tempdir()?;
            let layout = Layout {
                sources: checkout.sources.clone(),
                tree: Tree { root: install(scratch.path())? },
                programs: scratch.path().join("programs"),
                fixtures: checkout.fixtures.clone(),
                cache: checkout.cache.clone(),
            };
            programs.iter().filter(|program| program.directives.tests_installs).try_for_each(|program| {
                let execute = |run| execute::execute(program, run, device, &layout);
                let built = program.build(&layout, "");
                built
                    .and_then(|()| program.directives.runs.iter().try_for_each(execute))
                    .context(program.name.clone())
            })
        });
    }
}

fn run_program(program: &Program, devices: &[&Device], layout: &Layout, report: &Report) {
    let drivers: Vec<_> = devices.iter().map(|device| device.driver).collect();
    let drivers = program.directives.drivers.among(&drivers);
    for device in devices {
        for run in
            program.directives.runs.iter().filter(|run| run.drivers.among(&drivers).contains(&device.driver))
        {
            let name = format!("{} [{}] {}", program.name, device.driver.name(), run.label);
            report.check(name.trim_end(), || {
                (0..run.repeat).try_for_each(|_| execute::execute(program, run, device, layout))
            });
        }
    }
}

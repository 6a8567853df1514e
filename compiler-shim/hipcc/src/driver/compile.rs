//! Compiles one source file.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result};

use super::dependencies::Rule;
use super::options::{Action, Sides, Source};
use super::{Driver, named_after, precompiled, relocatable};
use crate::{Failed, repairs};

/// Followed by a file, it makes the host pass embed and register that bundle.
const INCLUDE_BUNDLE: [&str; 3] = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang"];
const PIPE: &str = "/dev/stdin";

impl Driver {
    /// Carries out the action on `source`. When the action is to link, it makes the object `output`.
    pub(super) fn compile(&self, source: &Source, output: Option<&Path>) -> Result<()> {
        let options = &self.options;
        let (mode, extension) = match options.action {
            Action::Preprocess | Action::CheckSyntax => return self.inspect(source, output),
            Action::Assembly => ("-S", "s"),
            Action::Link if options.as_text => ("-c", "ptx"),
            _ if source.language.ends_with("-header") => ("-c", "pch"),
            Action::Link if options.sides == Sides::Device => ("-c", "hsaco"),
            _ => ("-c", "o"),
        };
        let output = output.map_or_else(|| named_after(&source.path, extension), PathBuf::from);
        source.protect_from(&output)?;
        let rule = self.rule(source, &output);
        if source.language == "c++-header" && options.cxx_as_hip {
            return self.precompile(source, rule, &output);
        }
        let mut host = self.host_clang(source);
        host.args(rule.iter().flat_map(|rule| rule.arguments(&rule.file))).args([mode, "-o"]).arg(&output);
        if !source.is_hip() {
            return self.toolchain.run(host.args(["-x", &source.language]).arg(&source.path));
        }

        let shared = self.arguments_of_both_passes(source, &output)?;
        if options.sides == Sides::Host && !options.relocatable {
            let empty = self.scratch.path().join("empty.hipfb");
            fs::write(&empty, rosehip_bundle::write(&[]))?;
            return self.toolchain.run(host.args(INCLUDE_BUNDLE).arg(empty).args(shared));
        }
        let device_rule = self.scratch.path().join("device.d");
        let mut device = [&options.device[..], &options.hip_only, &shared].concat();
        if options.sides == Sides::Device {
            device.extend(rule.iter().flat_map(|rule| rule.arguments(&rule.file)));
            let (bundle, log) = self.compile_device(source, &device)?;
            eprint!("{log}");
            return write_output(&output, &bundle);
        }
        device.extend(rule.iter().flat_map(|rule| rule.arguments(&device_rule)));
        self.compile_both(source, host.args(shared), &device)?;
        super::constructors::register_first(&output)?;
        rule.map_or(Ok(()), |rule| rule.add(&device_rule))
    }

    /// Checks a header for HIP sources, and leaves its name in place of a precompiled header.
    fn precompile(&self, header: &Source, rule: Option<Rule>, output: &Path) -> Result<()> {
        let mut clang = self.host_clang(&Source { path: header.path.clone(), language: "hip".into() });
        clang.args(rule.iter().flat_map(|rule| rule.arguments(&rule.file)));
        clang.args(["-Wno-pragma-once-outside-header", "-fsyntax-only"]);
        self.toolchain.run(clang.args(["-x", "hip"]).arg(&header.path))?;
        write_output(output, &precompiled::stand_in(&header.path)?)
    }

    /// Preprocesses or checks `source`, which makes no code.
    fn inspect(&self, source: &Source, output: Option<&Path>) -> Result<()> {
        let options = &self.options;
        let checks = options.action == Action::CheckSyntax;
        let mut passes = Vec::new();
        if source.is_hip() && (options.sides == Sides::Device || (checks && options.sides == Sides::Both)) {
            let mut device = self.toolchain.device_clang();
            device.args(&options.device).args(&options.hip_only);
            passes.push(device);
        }
        if !source.is_hip() || options.sides != Sides::Device {
            passes.push(self.host_clang(source));
        }
        for mut clang in passes {
            clang.arg(if checks { "-fsyntax-only" } else { "-E" }).args(&options.dependencies.given);
            clang.args(output.iter().flat_map(|file| ["-o".as_ref(), file.as_os_str()]));
            clang.args(["-x", &source.language]).arg(&source.path);
            if checks && source.path != Path::new("-") {
                let repaired = self.scratch.path().join("checked.ii");
                let warnings = self.toolchain.capture(&mut clang);
                eprint!(
                    "{}",
                    warnings.or_else(|error| repairs::retry(&self.toolchain, &clang, &repaired, error))?
                );
            } else {
                self.toolchain.run(&mut clang)?;
            }
        }
        Ok(())
    }

    fn host_clang(&self, source: &Source) -> Command {
        let mut clang = if source.is_hip() { self.toolchain.hip_clang() } else { self.toolchain.clang() };
        clang.args(self.options.hip_host.iter().filter(|_| source.is_hip()));
        // One command line may name files of both languages, and a standard for one of them.
        let is_for_other_language = |flag: &&OsString| {
            let flag = flag.to_string_lossy();
            flag.trim_start_matches('-').starts_with("std=")
                && flag.contains("++") == (source.language == "c")
        };
        for flag in self.options.host.iter().filter(|flag| !is_for_other_language(flag)) {
            // CMake asks the front end directly for a precompiled header.
            if source.is_hip() && flag == "-emit-pch" {
                clang.arg("-fsyntax-only");
                continue;
            }
            // Otherwise clang takes it for a second kind of offloading.
            let is_openmp = source.is_hip() && flag.as_bytes().starts_with(b"-fopenmp");
            clang.args(is_openmp.then_some("-Xarch_host")).arg(flag);
        }
        if source.is_hip() {
            clang.args(&self.options.hip_only).arg("--offload-host-only");
        }
        clang
    }

    fn rule(&self, source: &Source, output: &Path) -> Option<Rule> {
        let target = match self.options.action.combines_objects() {
            true => self.options.output.clone().unwrap_or_else(|| named_after(&source.path, "o")),
            false => output.into(),
        };
        self.options.dependencies.rule(&target)
    }

    fn arguments_of_both_passes(&self, source: &Source, output: &Path) -> Result<Vec<OsString>> {
        let mut path = source.path.clone();
        if path == Path::new("-") {
            path = self.scratch.path().join("stdin");
            io::copy(&mut io::stdin(), &mut fs::File::create(&path)?)?;
        }
        let mut arguments = Vec::<OsString>::new();
        if io::stderr().is_terminal() && !self.options.has_flag("-fno-color-diagnostics") {
            arguments.push("-fcolor-diagnostics".into());
        }
        if self.makes_bitcode() {
            arguments.extend(["-fgpu-rdc", "-fno-lto"].map(OsString::from));
        }
        // It tells apart the symbols of different objects, and is the same in every build of one.
        let mut unit = md5::Context::new();
        let output = output.strip_prefix(self.scratch.path()).unwrap_or(output);
        for part in
            [std::path::absolute(&source.path)?.into(), output.into()].iter().chain(&self.options.host)
        {
            unit.consume([part.as_bytes(), b"\0"].concat());
        }
        arguments.push(format!("-cuid={:x}", unit.finalize()).into());
        arguments.extend(["-x".into(), "hip".into(), path.into()]);
        Ok(arguments)
    }

    /// A code object is loaded by itself, so it is never left relocatable.
    fn makes_bitcode(&self) -> bool {
        self.options.relocatable && self.options.sides != Sides::Device
    }

    /// The bundle of the device code, and the warnings.
    fn compile_device(&self, source: &Source, arguments: &[OsString]) -> Result<(Vec<u8>, String)> {
        let mut pipeline = self.pipeline(&source.path);
        let bundle = match self.makes_bitcode() {
            true => relocatable::wrap(&pipeline.compile_relocatable(arguments)?),
            false => self.bundle(&pipeline.compile(arguments)?),
        };
        Ok((bundle, pipeline.log))
    }

    /// Runs the two passes side by side. The host's reads the bundle from a pipe, once it has parsed the file.
    fn compile_both(&self, source: &Source, host: &mut Command, device: &[OsString]) -> Result<()> {
        match self.makes_bitcode() {
            true => host.arg("-Xclang").arg(format!("-fembed-offload-object={PIPE}")),
            false => host.args(INCLUDE_BUNDLE).arg(PIPE),
        };
        let command = host;
        let mut host = self.toolchain.spawn(command.stdin(Stdio::piped()).stderr(Stdio::piped()))?;
        let (mut pipe, mut stderr) = host.stdin.take().zip(host.stderr.take()).context("no pipe to clang")?;
        let host_messages = thread::spawn(move || {
            let mut bytes = Vec::new();
            stderr.read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into_owned())
        });
        let (bundle, device_log) = self.compile_device(source, device).inspect_err(|_| {
            let _ = host.kill().and_then(|()| host.wait());
        })?;
        // Clang does not read the bundle if it has failed, or if the file has nothing to register.
        let _ = pipe.write_all(&bundle);
        drop(pipe);
        let status = host.wait()?;
        let mut host_log = host_messages.join().expect("reading does not panic")?;
        if !status.success() {
            let (file, repaired) = (self.scratch.path().join("bundle"), self.scratch.path().join("host.ii"));
            fs::write(&file, &bundle)?;
            let mut again = Command::new(command.get_program());
            again.args(command.get_args().map(|word| match word.as_bytes().strip_suffix(PIPE.as_bytes()) {
                Some(option) => OsString::from_iter([OsStr::from_bytes(option), file.as_os_str()]),
                None => word.into(),
            }));
            let failure = Failed { messages: merge_messages(&device_log, &host_log) };
            host_log = repairs::retry(&self.toolchain, &again, &repaired, failure.into())?;
        }
        eprint!("{}", merge_messages(&device_log, &host_log));
        Ok(())
    }
}

fn write_output(path: &Path, contents: &[u8]) -> Result<()> {
    let written = if path == "-" { io::stdout().write_all(contents) } else { fs::write(path, contents) };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Both passes parse the whole file, so the device's messages are shown only if they add something.
fn merge_messages(device: &str, host: &str) -> String {
    let known: HashSet<_> = host.lines().collect();
    let adds_nothing =
        device.lines().all(|line| known.contains(line) || line.contains(" when compiling for "));
    if adds_nothing { host.into() } else { [device, host].concat() }
}

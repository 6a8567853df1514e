//! Turns LLVM IR into an object file, with the distribution's `opt` and `llc` as child processes.

use std::env;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rosehip_hal::{Error, Result};

use crate::processor::Instructions;

pub const VERSION: u32 = 22;

/// The kernel compiler has done the rest of what `-O2` would, and these are the passes that still pay for their time.
pub const PASSES: &str = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
                          loop-mssa(licm),instcombine<no-verify-fixpoint>,simplifycfg)";

pub struct Llvm {
    opt: PathBuf,
    llc: PathBuf,
}

impl Llvm {
    /// Looks where hipcc does: in the folder `ROSEHIP_LLVM`, or else on the `PATH` by versioned names.
    pub fn find() -> Result<Self, String> {
        let tool = |name: &str| match env::var_os("ROSEHIP_LLVM").filter(|folder| !folder.is_empty()) {
            Some(folder) => Some(PathBuf::from(folder).join(name)).filter(|path| path.is_file()),
            None => env::split_paths(&env::var_os("PATH").unwrap_or_else(|| "/usr/bin".into()))
                .map(|folder| folder.join(format!("{name}-{VERSION}")))
                .find(|path| path.is_file()),
        };
        // The program may change its folder before it launches a kernel.
        let tool = |name| std::path::absolute(tool(name)?).ok();
        tool("opt").zip(tool("llc")).map(|(opt, llc)| Self { opt, llc }).ok_or(format!(
            "LLVM is missing; install the package llvm-{VERSION}, or set ROSEHIP_LLVM to the folder of its programs"
        ))
    }

    pub fn compile(&self, source: &str, instructions: &Instructions) -> Result<Vec<u8>> {
        self.run(source, instructions).map_err(|error| Error::Build(format!("LLVM failed: {error}")))
    }

    /// No file is involved, so an exit leaves nothing behind and no limit on files matters.
    fn run(&self, source: &str, instructions: &Instructions) -> io::Result<Vec<u8>> {
        let command = |program: &PathBuf| {
            let mut command = Command::new(program);
            command.arg(format!("-mcpu={}", instructions.level.llvm_name()));
            command.arg(format!("-mattr={}", instructions.extras)).arg("-disable-verify");
            // What the program preloads, and the signals of its terminal, are not meant for these.
            command.env_remove("LD_PRELOAD").process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
            command
        };
        // Unlike a pipe, a socket raises no `SIGPIPE` here if its reader has gone.
        let (mut input, its_end) = UnixStream::pair()?;
        // Both start at once, which hides the time that the second takes to load.
        let mut opt =
            command(&self.opt).arg(format!("-passes={PASSES}")).stdin(OwnedFd::from(its_end)).spawn()?;
        let optimised = opt.stdout.take().map_or_else(Stdio::null, Stdio::from);
        let llc = command(&self.llc)
            .args(["-O2", "-filetype=obj", "-relocation-model=pic"])
            .stdin(optimised)
            .spawn();
        // If `opt` has failed, it says why below.
        let _ = input.write_all(source.as_bytes());
        let _ = input.shutdown(Shutdown::Write);

        let (mut object, mut messages) = (Vec::new(), Vec::new());
        let mut finish = |child: &mut Child| {
            child.stdout.take().map(|mut output| output.read_to_end(&mut object)).transpose()?;
            child.stderr.take().map(|mut output| output.read_to_end(&mut messages)).transpose()?;
            // A program that reaps all its children, or ignores them, leaves no status.
            let failure = child.wait().ok().filter(|status| !status.success());
            messages.extend(failure.map(|status| format!("({status})\n")).unwrap_or_default().bytes());
            io::Result::Ok(())
        };
        finish(&mut opt).and(llc.and_then(|mut llc| finish(&mut llc)))?;
        match crate::image::is_whole(&object) {
            true => Ok(object),
            false => Err(io::Error::other(String::from_utf8_lossy(&messages).trim_end())),
        }
    }
}

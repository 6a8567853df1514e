//! Tries a driver in a process of its own.
//!
//! That process needs no program of ours on disk. It loads the very file that holds this code, whose constructor
//! sees [`REQUEST`] in the environment, tries the driver, reports and exits.

use std::ffi::{CStr, OsStr, c_void};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, hint, thread};

use rosehip_hal::DeviceKind;

use crate::Backend;
use crate::verdict::Verdict;

/// Holds the driver to try.
const REQUEST: &CStr = c"ROSEHIP_PROBE_DRIVER";

/// The probe's first line. What goes wrong after it is the driver's doing.
const STARTED: &str = "started";

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = serve_request;

extern "C" fn serve_request() {
    unsafe extern "C" {
        /// It ignores the environment of a privileged program.
        fn secure_getenv(name: *const libc::c_char) -> *const libc::c_char;
    }
    // SAFETY: the name is a C string, and so is a value that is found.
    unsafe {
        let library = secure_getenv(REQUEST.as_ptr());
        if !library.is_null() {
            let library = Path::new(OsStr::from_bytes(CStr::from_ptr(library).to_bytes())).to_owned();
            libc::_exit(try_driver(&library).is_err().into());
        }
    }
}

fn try_driver(library: &Path) -> io::Result<()> {
    let mut report = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: the process has one thread, and exists for this alone.
    unsafe {
        // What the driver prints goes where errors go: nowhere. A crash leaves no core file, and a hang no orphan.
        // A write past the limit on files fails, as it will in the program.
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::unsetenv(REQUEST.as_ptr());
    }
    writeln!(report, "{STARTED}")?;
    let offers = Backend::of(library).load(library, None).unwrap_or_default();
    let cpu_rank = |offer: &rosehip_hal::Offer| {
        offer
            .as_ref()
            .ok()
            .map(|device| device.info())
            .filter(|info| info.kind == DeviceKind::Cpu)
            .map(|info| info.driver_rank)
    };
    let ranks: Option<Vec<_>> = offers.iter().map(cpu_rank).collect();
    let verdict =
        ranks.into_iter().flatten().min().map_or(Verdict::Harmless, |rank| Verdict::OnlyCpu { rank });
    writeln!(report, "{verdict}")
}

pub struct Probe {
    child: Child,
    report: BufReader<UnixStream>,
    started: Instant,
    timeout: Duration,
}

pub enum Finding {
    /// Another try would end the same way.
    Lasting(Verdict),
    Passing(Verdict),
    /// Time ran out after this long.
    Late(Duration),
}

impl Probe {
    pub fn start(library: &Path, timeout: Duration) -> io::Result<Self> {
        // SAFETY: the call has no preconditions.
        if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let (report, theirs) = UnixStream::pair()?;
        let child = own_code()?
            .env(OsStr::from_bytes(REQUEST.to_bytes()), library)
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { child, report: BufReader::new(report), started: Instant::now(), timeout })
    }

    /// `None` if the process never got as far as the driver.
    pub fn finish(mut self) -> Option<Finding> {
        if !self.read_line().is_ok_and(|line| line == STARTED) {
            self.end();
            return None;
        }
        let line = self.read_line();
        let dangerous = |how: String, is_lasting| {
            Some(if is_lasting { Finding::Lasting } else { Finding::Passing }(Verdict::Dangerous(how)))
        };
        let status = self.end();
        match (line.as_deref().map(Verdict::parse), status) {
            (Ok(Some(verdict)), _) => Some(Finding::Lasting(verdict)),
            (Err(_), _) => Some(Finding::Late(self.timeout)),
            (_, Some(status)) => {
                // Someone else sent these: the user's Ctrl-C, or a kernel short of memory.
                let outside = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP, libc::SIGKILL];
                let is_lasting = status.signal().is_none_or(|signal| !outside.contains(&signal));
                dangerous(format!("it ended the process while listing its devices ({status})"), is_lasting)
            }
            // The host program reaps its children itself.
            (_, None) => dangerous("it ended the process while listing its devices".into(), true),
        }
    }

    /// The next line, which is empty if the process has ended. An error means that time is up.
    fn read_line(&mut self) -> io::Result<String> {
        // A line that is waiting is read even after the deadline.
        let left = self.timeout.saturating_sub(self.started.elapsed()).max(Duration::from_millis(10));
        self.report.get_ref().set_read_timeout(Some(left))?;
        let mut line = String::new();
        // Each signal of the host's restarts the timeout, so the deadline is checked in between.
        while let Err(error) = self.report.fill_buf() {
            if error.kind() != ErrorKind::Interrupted || self.started.elapsed() > self.timeout {
                return Err(error);
            }
        }
        self.report.read_line(&mut line)?;
        Ok(line.trim_end().into())
    }

    /// Ends the process and reaps it. One that is stuck in the kernel is left behind.
    fn end(&mut self) -> Option<ExitStatus> {
        for attempt in 0..2000 {
            match self.child.try_wait() {
                Ok(None) if attempt == 0 => _ = self.child.kill(),
                Ok(None) => thread::sleep(Duration::from_millis(1)),
                ended => return ended.ok().flatten(),
            }
        }
        None
    }
}

/// A command that runs [`CONSTRUCTOR`].
fn own_code() -> io::Result<Command> {
    // SAFETY: the calls have no preconditions.
    let (program, loader) = unsafe { (libc::getauxval(libc::AT_PHDR), libc::getauxval(libc::AT_BASE)) };
    // Naming the constructor also keeps a linker from dropping it from a static library.
    let (base, file) = object_at(hint::black_box(&raw const CONSTRUCTOR).cast())?;
    if base == object_at(program as *const c_void)?.0 {
        let mut command = Command::new(env::current_exe()?);
        command.stdin(Stdio::null());
        return Ok(command);
    }
    // The dynamic loader wants a program to preload the library into. Any small library will do, as it never starts.
    // Preloading splits a path at spaces, so the file is passed open.
    let loader = if loader == 0 { env::current_exe()? } else { object_at(loader as *const c_void)?.1.into() };
    let mut command = Command::new(loader);
    command.args(["--preload", "/proc/self/fd/0", "libdl.so.2"]).stdin(File::open(file)?);
    Ok(command)
}

/// The base address and the file of the object that holds `address`.
fn object_at(address: *const c_void) -> io::Result<(*mut c_void, &'static Path)> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: a successful call fills `info`. None of the objects asked about is ever unloaded.
    unsafe {
        if libc::dladdr(address, info.as_mut_ptr()) == 0 {
            return Err(ErrorKind::NotFound.into());
        }
        let info = info.assume_init();
        Ok((info.dli_fbase, Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()))))
    }
}

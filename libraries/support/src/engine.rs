//! Engines: tuned libraries that take over the heavy work on the devices that they can reach.

use crate::runtime::{Result, Stream, call};
use libloading::Library;
use parking_lot::Mutex;
use rosehip_abi::hipStreamNonBlocking;
use std::collections::BTreeMap;
use std::env;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

/// The kind of engine that can work on a stream.
#[derive(Clone, Copy, PartialEq)]
pub enum Engines {
    None,
    /// The device is the host's processor, and has the host's memory.
    Host,
    /// NVIDIA's, on the device of this number.
    Cuda(i32),
}

/// An engine's own status, of which 0 is success.
pub type Outcome = std::result::Result<(), i32>;

pub fn outcome(status: i32) -> Outcome {
    if status == 0 { Ok(()) } else { Err(status) }
}

impl Stream {
    pub fn engines(self) -> Result<Engines> {
        static ARE_OFF: LazyLock<bool> =
            LazyLock::new(|| env::var_os("ROSEHIP_ENGINES").is_some_and(|it| it == "0"));
        let (mut kind, mut device) = (0, 0);
        call!(rosehipStreamGetEngines(self.0, &mut kind, &mut device))?;
        Ok(match kind {
            1 if !*ARE_OFF => Engines::Host,
            2 if !*ARE_OFF => Engines::Cuda(device),
            _ => Engines::None,
        })
    }

    /// Queues or captures work for [`Engines::Host`]. Its parts, which take about that long each, run in any order and
    /// on any thread. It must not call the runtime, not even when it is dropped.
    pub fn run_on_host(
        self,
        parts: u64,
        nanoseconds: f64,
        work: impl Fn(Range<u64>) + Send + Sync + 'static,
    ) -> Result {
        self.run_engine(parts, nanoseconds.max(1.0) as u64, move |parts, _| {
            work(parts);
            Ok(())
        })
    }

    /// Likewise for [`Engines::Cuda`]. `submit` gets the driver's stream, in whose context it is called.
    pub fn run_on_cuda(self, submit: impl Fn(usize) -> Outcome + Send + Sync + 'static) -> Result {
        self.run_engine(1, 0, move |_, stream| submit(stream))
    }

    fn run_engine<W>(self, parts: u64, nanoseconds: u64, work: W) -> Result
    where
        W: Fn(Range<u64>, usize) -> Outcome + Send + Sync + 'static,
    {
        extern "C" fn run<W: Fn(Range<u64>, usize) -> Outcome>(
            work: usize,
            first: u64,
            end: u64,
            stream: usize,
        ) -> i32 {
            // SAFETY: it is the box below, which `release` has not yet had.
            let work = unsafe { &*(work as *const W) };
            catch_unwind(AssertUnwindSafe(|| work(first..end, stream))).unwrap_or(Err(-1)).err().unwrap_or(0)
        }
        extern "C" fn release<W>(work: usize) {
            // SAFETY: the runtime passes the box here once, after its last run.
            drop(unsafe { Box::from_raw(work as *mut W) });
        }
        call!(rosehipStreamRunEngine(
            self.0,
            run::<W>,
            release::<W>,
            Box::into_raw(Box::new(work)) as usize,
            parts,
            nanoseconds
        ))
    }
}

/// Makes an object of one of NVIDIA's libraries now, in the context of `device`, which must be the current one.
pub fn make_on_cuda<T: Send + 'static>(
    device: i32,
    make: impl Fn() -> Option<T> + Send + Sync + 'static,
) -> Option<T> {
    // Nothing holds up a new stream, and it is not being captured.
    let mut stream = Stream::default();
    call!(hipStreamCreateWithFlags(&mut stream.0, hipStreamNonBlocking)).ok()?;
    let made = Arc::new(Mutex::new(None));
    if stream.device() == Ok(device) {
        let made = made.clone();
        let _leaves_nothing = stream.run_on_cuda(move |_| {
            *made.lock() = rosehip_host::os::with_signals_blocked(&make);
            Ok(())
        });
    }
    let _gone_with_its_device = call!(hipStreamDestroy(stream.0));
    made.lock().take()
}

/// One handle of a library of NVIDIA's for each device. They last as long as the process.
#[derive(Default)]
pub struct CudaHandles(Mutex<BTreeMap<i32, Option<CudaHandle>>>);

pub type CudaHandle = Arc<Mutex<Bound<usize>>>;

/// A handle of one of NVIDIA's libraries, and the stream that it was last given.
pub struct Bound<T> {
    pub handle: T,
    stream: usize,
}

impl<T: Copy> Bound<T> {
    pub fn new(handle: T) -> Self {
        Self { handle, stream: 0 }
    }

    /// Gives it `stream`, unless it has that already.
    ///
    /// # Safety
    /// `set_stream` is the library's function for this, and `stream` is a live one of the current context.
    pub unsafe fn on(
        &mut self,
        stream: usize,
        set_stream: unsafe extern "C" fn(T, usize) -> i32,
    ) -> std::result::Result<T, i32> {
        if self.stream != stream {
            // SAFETY: passed on to the caller.
            outcome(unsafe { set_stream(self.handle, stream) })?;
            self.stream = stream;
        }
        Ok(self.handle)
    }
}

impl CudaHandles {
    pub fn get(&self, device: i32, create: unsafe extern "C" fn(&mut usize) -> i32) -> Option<CudaHandle> {
        let mut handles = self.0.lock();
        if let Some(known) = handles.get(&device) {
            return known.clone();
        }
        let made = make_on_cuda(device, move || {
            let mut handle = 0;
            // SAFETY: it is the library's function for this, and the context is current.
            let status = unsafe { create(&mut handle) };
            Some((status == 0).then(|| Arc::new(Mutex::new(Bound::new(handle)))))
        })?;
        handles.entry(device).or_insert(made).clone()
    }
}

/// Opens the first of these libraries that the loader finds, or else that a CUDA toolkit has.
pub fn open(sonames: &[&str]) -> Option<Library> {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = toolkits.filter(|root| root.is_absolute()).chain(["/usr/local/cuda".into()]);
    let folders = [PathBuf::new()].into_iter().chain(toolkits.map(|root| root.join("lib64")));
    let mut paths = folders.flat_map(|folder| sonames.iter().map(move |name| folder.join(name)));
    // SAFETY: it is the machine's own library.
    let load = |path: PathBuf| unsafe { Library::new(path.as_os_str()) }.ok();
    // Threads that it starts must not take the program's signals.
    rosehip_host::os::with_signals_blocked(|| paths.find_map(load))
}

/// Defines `static $name: Option<$table>` with an engine's functions, which are looked up at its first use.
#[macro_export]
macro_rules! engine_functions {
    ($name:ident: $table:ident in $sonames:expr; $($function:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct $table {
            $($function: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        static $name: std::sync::LazyLock<Option<$table>> = std::sync::LazyLock::new(|| {
            let library = std::mem::ManuallyDrop::new($crate::engine::open(&$sonames)?);
            // SAFETY: under these sonames the functions have these types, and the library stays loaded.
            unsafe { Some($table { $($function: *library.get(stringify!($function).as_bytes()).ok()?,)* }) }
        });
    };
}

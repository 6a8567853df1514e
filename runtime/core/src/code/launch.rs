//! Kernel launches.

use super::Kernel;
use super::build::Build;
use crate::settings::{self, SETTINGS};
use crate::stream::{State, Stream};
use crate::{Device, Result, ensure, valid};
use rosehip_abi::*;
use rosehip_hal as hal;
use rosehip_ir::{Hidden, Parameter, Signature};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
    /// All its blocks run at the same time.
    pub cooperative: bool,
}

#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    /// A pointer to each argument.
    Pointers(Ptr<Ptr<u8>>),
    /// The arguments one after another, each at its natural alignment.
    Packed(&'a [u8]),
}

/// A launch with its own copy of the arguments, for a graph.
pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub shape: Shape,
    arguments: Box<[u8]>,
    /// The address of each argument in `arguments`.
    pointers: Box<[usize]>,
}

impl Shape {
    #[inline]
    pub fn check(&self, device: &Device) -> Result {
        let limits = &device.properties;
        let within = |sizes: [u32; 3], limits: [i32; 3]| {
            (0..3).all(|axis| (1..=limits[axis] as u32).contains(&sizes[axis]))
        };
        let fits = within(self.grid, limits.maxGridSize)
            && within(self.block, limits.maxThreadsDim)
            && self.threads() <= limits.maxThreadsPerBlock as u32
            && self.blocks().checked_mul(self.threads().into()).is_some_and(|all| all <= i64::MAX as u64);
        ensure(fits, hipErrorInvalidConfiguration)
    }

    pub(super) fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub(super) fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |blocks, &size| blocks.saturating_mul(size.into()))
    }
}

impl Arguments<'_> {
    /// Copies the argument with this index into `bytes`, which are of its size.
    #[inline(always)]
    pub(super) fn read(self, index: usize, parameter: &Parameter, bytes: &mut [u8]) -> Result {
        match self {
            Self::Pointers(list) => list.element(index).get()?.copy_to(bytes),
            Self::Packed(all) => {
                let range = parameter.offset as usize..parameter.offset as usize + bytes.len();
                bytes.copy_from_slice(all.get(range).ok_or(hipErrorInvalidValue)?);
                Ok(())
            }
        }
    }

    /// Writes the user's part of an argument block.
    #[inline]
    fn pack(self, signature: &Signature, block: &mut [u8]) -> Result {
        signature.parameters.iter().enumerate().try_for_each(|(index, parameter)| {
            let bytes = &mut block[parameter.offset as usize..];
            // With a constant size, the copy is one move.
            match parameter.size {
                8 => self.read(index, parameter, &mut bytes[..8]),
                4 => self.read(index, parameter, &mut bytes[..4]),
                size => self.read(index, parameter, &mut bytes[..size as usize]),
            }
        })
    }
}

impl Kernel {
    #[inline]
    fn check(&self, shape: &Shape) -> Result {
        shape.check(self.context.device)?;
        ensure(shape.threads() <= self.thread_limit(), hipErrorLaunchFailure)?;
        valid(self.dynamic_shared_limit().is_some_and(|limit| shape.dynamic_shared <= limit))?;
        if shape.cooperative {
            let blocks = self.concurrent_blocks(shape.threads(), shape.dynamic_shared);
            ensure(shape.blocks() <= blocks.into(), hipErrorCooperativeLaunchTooLarge)?;
        }
        Ok(())
    }

    /// Launches it on a stream of its context that is not capturing.
    #[inline]
    pub(crate) fn launch_now(
        self: &Arc<Self>,
        stream: &Arc<Stream>,
        shape: Shape,
        arguments: Arguments,
    ) -> Result {
        if SETTINGS.log_level >= 3 {
            settings::log(format_args!(
                "kernel {}",
                rosehip_trace::demangled(&self.function.name.to_string_lossy())
            ));
        }
        self.check(&shape)?;
        self.run(stream, shape, arguments)?;
        if SETTINGS.launch_blocking { stream.finish() } else { Ok(()) }
    }

    #[inline]
    fn run(self: &Arc<Self>, stream: &Arc<Stream>, shape: Shape, arguments: Arguments) -> Result {
        if !shape.cooperative {
            return self.run_alone(stream, shape, arguments);
        }
        // Two cooperative launches at once might each get only part of the device.
        let mut latest = self.context.streams().cooperative.lock();
        latest.upgrade().map_or(Ok(()), |other| stream.follow(&other))?;
        *latest = Arc::downgrade(stream);
        self.run_alone(stream, shape, arguments)
    }

    #[inline]
    fn run_alone(self: &Arc<Self>, stream: &Arc<Stream>, shape: Shape, arguments: Arguments) -> Result {
        let base = self.base_build(shape.block)?;
        if self.run_tuned(base, stream, shape, arguments)? {
            return Ok(());
        }
        let mut outcome = self.queue(base, stream, shape, arguments)?;
        if matches!(outcome, Err(hal::Error::BlockSize))
            && let Some(fitted) = self.refit(shape.block, base)?
        {
            outcome = self.queue(fitted, stream, shape, arguments)?;
        }
        self.context.status(outcome)
    }

    /// Fills in an argument block and returns what the driver says to it.
    #[inline]
    pub(super) fn queue(
        &self,
        build: &Build,
        stream: &Arc<Stream>,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<hal::Result<()>> {
        stream.enqueue(|queue, state| {
            build.fill_arguments(stream, queue, state, shape, arguments)?;
            let launch = build.command(&state.arguments, shape);
            Ok(if shape.cooperative { queue.launch_together(&launch) } else { queue.launch(&launch) })
        })
    }
}

impl Build {
    /// Writes the argument block into `state`.
    #[inline]
    pub(super) fn fill_arguments(
        &self,
        stream: &Stream,
        queue: &dyn hal::Queue,
        state: &mut State,
        shape: Shape,
        arguments: Arguments,
    ) -> Result {
        let interface = &self.interface;
        state.arguments.clear();
        state.arguments.resize(interface.argument_bytes.max(interface.signature.size) as usize, 0);
        arguments.pack(&interface.signature, &mut state.arguments)?;
        for &(hidden, offset) in &interface.hidden {
            let address = match hidden {
                Hidden::Variables => self.variables.as_ref().map_or(0, |variables| variables.address()),
                Hidden::Log => stream.log_address()?,
                Hidden::Heap => stream.context.kernel_heap()?,
                Hidden::Counters => stream.counters_address(state)?,
                Hidden::Clock => stream.clock_address()?,
                Hidden::DynamicSharedBytes => shape.dynamic_shared as u64,
                Hidden::Arguments => {
                    stream.upload_arguments(queue, state, interface.signature.size as usize)?
                }
            };
            state.arguments[offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
        Ok(())
    }

    pub(super) fn command<'a>(&'a self, block: &'a [u8], shape: Shape) -> hal::Launch<'a> {
        let [x, y, z] = shape.grid;
        hal::Launch {
            kernel: &*self.kernel,
            arguments: &block[..self.interface.argument_bytes as usize],
            grid: [self.interface.blocks_in_one.map_or(x, |blocks| x.div_ceil(blocks)), y, z],
            block: shape.block,
            dynamic_shared: shape.dynamic_shared as u32,
        }
    }
}

impl Launch {
    pub fn new(kernel: Arc<Kernel>, shape: Shape, given: Arguments) -> Result<Arc<Self>> {
        kernel.check(&shape)?;
        kernel.base_build(shape.block)?;
        let signature = &kernel.interface().signature;
        let mut arguments = vec![0; signature.size as usize].into_boxed_slice();
        given.pack(signature, &mut arguments)?;
        let start = arguments.as_ptr() as usize;
        let pointers =
            signature.parameters.iter().map(|parameter| start + parameter.offset as usize).collect();
        Ok(Arc::new(Self { kernel, shape, arguments, pointers }))
    }

    /// The same launch in another shape.
    pub fn reshaped(&self, shape: Shape) -> Result<Arc<Self>> {
        Self::new(self.kernel.clone(), shape, self.arguments())
    }

    /// The address of a list of pointers to the arguments, which lasts as long as this launch.
    pub fn argument_list(&self) -> usize {
        self.pointers.as_ptr() as usize
    }

    pub(super) fn arguments(&self) -> Arguments<'_> {
        Arguments::Packed(&self.arguments)
    }

    /// The bytes of one argument.
    pub(super) fn argument(&self, parameter: &Parameter) -> &[u8] {
        &self.arguments[parameter.offset as usize..][..parameter.size as usize]
    }

    pub(crate) fn run(&self, stream: &Arc<Stream>) -> Result {
        let arguments = self.arguments();
        if Arc::ptr_eq(&self.kernel.context, &stream.context) {
            return self.kernel.run(stream, self.shape, arguments);
        }
        // A node runs on the device that it was made for.
        let other = self.kernel.context.graph_stream()?;
        other.follow(stream)?;
        self.kernel.run(&other, self.shape, arguments)?;
        stream.follow(&other)
    }
}

impl Drop for Launch {
    /// A graph may be the last to have a kernel that the context has forgotten, and may go while the kernel runs.
    fn drop(&mut self) {
        if !self.kernel.is_current_in(&self.kernel.context) {
            self.kernel.context.release_later(self.kernel.clone());
        }
    }
}

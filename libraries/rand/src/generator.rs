//! A generator's place in its sequence, and the launches that move it on.

use crate::{Result, Status, directions, ensure};
use rosehip_library::runtime::{Kernels, Memory, Stream};

static KERNELS: Kernels = Kernels::new("rand.hsaco");

/// Enough for any engine.
const STATE_SIZE: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Xorwow,
    Mrg,
    Philox,
    /// With this many bits.
    Sobol(usize),
}

#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum Distribution {
    Bits,
    Uniform,
    Normal,
    LogNormal,
    Poisson,
}

/// What a call asks for.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub distribution: Distribution,
    /// Of one number.
    pub size: usize,
    /// As the kernels take them.
    pub parameters: [u64; 2],
}

#[repr(C)]
struct Request {
    output: usize,
    count: u64,
    states: usize,
    streams: u64,
    seed: u64,
    offset: u64,
    position: u64,
    taken: u64,
    parameters: [u64; 2],
    distribution: Distribution,
}

pub struct Generator {
    pub engine: Engine,
    /// It fills arrays in the host's memory.
    pub is_for_host: bool,
    pub stream: Stream,
    pub seed: u64,
    pub offset: u64,
    /// The subsequences that take turns, or the dimensions.
    pub streams: u64,
    /// The turns or points since `offset`.
    position: u64,
    /// The numbers of the next turn that were given already.
    taken: u64,
    /// The subsequences' states, or the direction vectors.
    states: Option<Memory>,
    /// How many of those are ready. A state is started when its first turn comes, since that takes long.
    started: u64,
}

impl Engine {
    /// How many subsequences take turns in cuRAND's order, which decides the numbers.
    pub fn streams(self, is_legacy: bool) -> u64 {
        match self {
            Self::Mrg if !is_legacy => 81_920,
            Self::Xorwow | Self::Mrg => 4096,
            Self::Philox => 65_536,
            Self::Sobol(_) => 1,
        }
    }

    pub fn is_quasi(self) -> bool {
        matches!(self, Self::Sobol(_))
    }

    /// How many plain numbers a turn gives, which is what an offset counts.
    fn per_turn(self) -> u64 {
        if self == Self::Philox { 4 } else { 1 }
    }
}

impl Generator {
    pub fn new(engine: Engine, is_for_host: bool) -> Self {
        let (stream, streams) = (Stream::default(), engine.streams(false));
        Self {
            engine,
            is_for_host,
            stream,
            seed: 0,
            offset: 0,
            streams,
            position: 0,
            taken: 0,
            states: None,
            started: 0,
        }
    }

    /// Changes a setting, and goes back to `offset`.
    pub fn restart(&mut self, change: impl FnOnce(&mut Self)) {
        let streams = self.streams;
        change(self);
        self.states.take_if(|_| self.streams != streams);
        (self.position, self.taken, self.started) = (0, self.offset % self.engine.per_turn(), 0);
    }

    fn launch(&self, kernel: &str, threads: u64, request: &Request) -> Result {
        let engine = match self.engine {
            Engine::Xorwow => "xorwow",
            Engine::Mrg => "mrg",
            Engine::Philox => "philox",
            Engine::Sobol(32) => "sobol32",
            Engine::Sobol(_) => "sobol64",
        };
        Ok(KERNELS.launch(&format!("{engine}_{kernel}"), self.stream, threads as i64, request)?)
    }

    fn request(&self, count: u64, position: u64) -> Request {
        let states = self.states.as_ref().map_or(0, |states| states.address);
        let Self { streams, seed, taken, .. } = *self;
        let offset = self.offset / self.engine.per_turn();
        Request {
            output: 0,
            count,
            states,
            streams,
            seed,
            offset,
            position,
            taken,
            parameters: [0; 2],
            distribution: Distribution::Bits,
        }
    }

    /// Gets ready for the turns before `end`.
    pub fn prepare(&mut self, end: u64) -> Result {
        let (streams, end) = (self.streams as usize, end.min(self.streams));
        match self.engine {
            Engine::Sobol(bits) if self.states.is_none() => {
                let size = streams * bits * bits / 8;
                let vectors = Memory::new(size)?;
                self.stream.copy_now(vectors.address, directions::address(bits), size)?;
                self.states = Some(vectors);
            }
            engine if !engine.is_quasi() && self.started < end => {
                if self.states.is_none() {
                    self.states = Some(Memory::new(streams * STATE_SIZE)?);
                }
                self.launch("start", end - self.started, &self.request(end - self.started, self.started))?;
                self.started = end;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn generate(&mut self, numbers: Numbers, output: usize, count: usize) -> Result {
        let Numbers { distribution, size, parameters } = numbers;
        let per_turn = match (self.engine, distribution) {
            (Engine::Sobol(_), _) => self.streams,
            (_, Distribution::Poisson) => 1,
            (Engine::Xorwow | Engine::Mrg, Distribution::Normal | Distribution::LogNormal) => 2,
            (engine, _) => engine.per_turn(),
        };
        let splits_turns = self.engine == Engine::Philox && distribution != Distribution::Poisson;
        ensure(splits_turns || (count as u64).is_multiple_of(per_turn), Status::LengthNotMultiple)?;
        if count == 0 {
            return Ok(());
        }
        let bytes = count
            .checked_mul(size)
            .filter(|&bytes| output != 0 && bytes <= isize::MAX as usize)
            .ok_or(Status::OutOfRange)?;
        let (count, end) = (count as u64, count as u64 + if splits_turns { self.taken } else { 0 });
        let turns = end.div_ceil(per_turn);
        self.prepare(self.position.saturating_add(turns))?;

        let on_device = self.is_for_host.then(|| Memory::scratch(self.stream, bytes)).transpose()?;
        let to = on_device.as_ref().map_or(output, |memory| memory.address);
        let threads = if self.engine.is_quasi() { count } else { turns.min(self.streams) };
        let request =
            self.request(if splits_turns || self.engine.is_quasi() { count } else { turns }, self.position);
        let kernel = match (distribution, size) {
            (Distribution::Poisson, _) => "poisson",
            (_, 4) => "float",
            _ => "double",
        };
        self.launch(kernel, threads, &Request { output: to, parameters, distribution, ..request })?;
        (self.position, self.taken) = (self.position.wrapping_add(end / per_turn), end % per_turn);
        Ok(on_device.as_ref().map_or(Ok(()), |_| self.stream.copy_now(output, to, bytes))?)
    }
}

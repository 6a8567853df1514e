//! The functions of the table. They check their arguments.

use crate::generator::{Distribution, Engine, Generator, Numbers};
use crate::{DirectionVectorSet, Ordering, Result, RngType, Status, directions, ensure};
use rosehip_library::runtime::Stream;
use rosehip_library::{Argument, Call, Dialect, Handles, Shared, typed};

/// The largest mean of Poisson's distribution that cuRAND takes.
const MAX_LAMBDA: f64 = 400_000.0;

static GENERATORS: Handles<Generator> = Handles::new();

pub struct Handle(usize, Shared<Generator>);

impl Argument<usize> for Handle {
    type Error = Status;

    fn read(_: Call, id: usize) -> Result<Self> {
        Ok(Self(id, GENERATORS.get(id).ok_or(Status::NotInitialized)?))
    }
}

pub fn create(is_for_host: bool, handle: usize, kind: RngType) -> Result {
    let engine = match kind {
        RngType::PseudoDefault | RngType::PseudoXorwow => Engine::Xorwow,
        RngType::PseudoMrg32k3a => Engine::Mrg,
        RngType::PseudoPhilox43210 => Engine::Philox,
        RngType::QuasiDefault | RngType::QuasiSobol32 => Engine::Sobol(32),
        RngType::QuasiSobol64 => Engine::Sobol(64),
        _ => return Err(Status::NotImplemented),
    };
    typed::<usize>(handle).required()?;
    Ok(typed(handle).set(GENERATORS.insert(Generator::new(engine, is_for_host)))?)
}

pub fn destroy(handle: Handle) -> Result {
    GENERATORS.remove(handle.0).map(drop).ok_or(Status::NotInitialized)
}

/// As `CURAND_VERSION` and `HIPRAND_VERSION`.
pub fn version(dialect: Dialect, number: usize) -> Result {
    Ok(typed(number).set(if dialect == Dialect::Cuda { 10_300_i32 } else { 300_100 })?)
}

pub fn property(part: i32, value: usize) -> Result {
    Ok(typed(value).set(*[10_i32, 3, 0].get(part as usize).ok_or(Status::OutOfRange)?)?)
}

pub fn set_stream(handle: Handle, stream: usize) -> Result {
    handle.1.lock().stream = Stream(stream);
    Ok(())
}

pub fn set_seed(handle: Handle, seed: u64) -> Result {
    let generator = &mut *handle.1.lock();
    ensure(!generator.engine.is_quasi(), Status::TypeError).map(|()| generator.restart(|it| it.seed = seed))
}

pub fn set_offset(handle: Handle, offset: u64) -> Result {
    handle.1.lock().restart(|it| it.offset = offset);
    Ok(())
}

/// The orderings that leave the choice to the library get the default one.
pub fn set_ordering(handle: Handle, ordering: Ordering) -> Result {
    let generator = &mut *handle.1.lock();
    let engine = generator.engine;
    let suits = engine.is_quasi() == (ordering == Ordering::QuasiDefault);
    ensure(suits && (ordering != Ordering::PseudoSeeded || engine == Engine::Xorwow), Status::OutOfRange)?;
    let streams = if engine.is_quasi() {
        generator.streams
    } else {
        engine.streams(ordering == Ordering::PseudoLegacy)
    };
    generator.restart(|it| it.streams = streams);
    Ok(())
}

pub fn set_dimensions(handle: Handle, dimensions: u32) -> Result {
    let generator = &mut *handle.1.lock();
    ensure(generator.engine.is_quasi(), Status::TypeError)?;
    ensure((1..=directions::MAX_DIMENSIONS).contains(&dimensions), Status::OutOfRange)?;
    generator.restart(|it| it.streams = dimensions.into());
    Ok(())
}

pub fn prepare(handle: Handle) -> Result {
    handle.1.lock().prepare(u64::MAX)
}

pub fn direction_vectors(bits: usize, vectors: usize, set: DirectionVectorSet) -> Result {
    let its_bits = match set {
        DirectionVectorSet::DirectionVectors32Joekuo6 => 32,
        DirectionVectorSet::DirectionVectors64Joekuo6 => 64,
        _ => return Err(Status::NotImplemented),
    };
    ensure(bits == its_bits, Status::OutOfRange)?;
    Ok(typed(vectors).set(directions::address(bits))?)
}

/// `size` is that of a number, which must be the engine's own.
pub fn bits(size: usize, handle: Handle, output: usize, count: usize) -> Result {
    let generator = &mut *handle.1.lock();
    ensure((generator.engine == Engine::Sobol(64)) == (size == 8), Status::TypeError)?;
    generator.generate(Numbers { distribution: Distribution::Bits, size, parameters: [0; 2] }, output, count)
}

pub fn uniform(size: usize, handle: Handle, output: usize, count: usize) -> Result {
    handle.1.lock().generate(
        Numbers { distribution: Distribution::Uniform, size, parameters: [0; 2] },
        output,
        count,
    )
}

pub fn normal<Real: Into<f64>>(
    distribution: Distribution,
    handle: Handle,
    output: usize,
    count: usize,
    mean: Real,
    deviation: Real,
) -> Result {
    let size = size_of::<Real>();
    let bits = |value: f64| if size == 4 { (value as f32).to_bits().into() } else { value.to_bits() };
    let parameters = [mean, deviation].map(|value| bits(value.into()));
    handle.1.lock().generate(Numbers { distribution, size, parameters }, output, count)
}

pub fn poisson(handle: Handle, output: usize, count: usize, lambda: f64) -> Result {
    let generator = &mut *handle.1.lock();
    ensure(!generator.engine.is_quasi(), Status::NotImplemented)?;
    ensure(lambda > 0.0 && lambda <= MAX_LAMBDA, Status::OutOfRange)?;
    generator.generate(
        Numbers { distribution: Distribution::Poisson, size: 4, parameters: [lambda.to_bits(), 0] },
        output,
        count,
    )
}

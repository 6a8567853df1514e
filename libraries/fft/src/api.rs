//! The functions of the table. They check their arguments.

use crate::transform::{Embedding, Form, Transform, three};
use crate::{Result, Status, Type, cufft, ensure, host, kernels};
use rosehip_library::engine::Engines;
use rosehip_library::matrix::DataType;
use rosehip_library::runtime::Stream;
use rosehip_library::{Argument, Call, Dialect, Handles, Shared, typed};

/// As in the headers of CUDA and of HIP.
const VERSIONS: [([i32; 3], i32); 2] = [([11, 0, 0], 11_000), ([1, 0, 21], 10_021)];

static PLANS: Handles<Plan> = Handles::new();

#[derive(Default)]
struct Plan {
    stream: Stream,
    /// What it computes, once that has been said.
    made: Option<(Transform, Engine)>,
}

/// What is best for the device that was current when the plan was made.
enum Engine {
    Kernels,
    Host(Box<dyn host::Plan>),
    Cuda(i32, cufft::Plan),
}

impl Engine {
    fn new(transform: Transform) -> Result<Self> {
        Ok(match Stream::default().engines()? {
            Engines::Host => Self::Host(host::plan(transform)?),
            Engines::Cuda(device) => {
                cufft::Plan::new(device, transform).map_or(Self::Kernels, |it| Self::Cuda(device, it))
            }
            Engines::None => Self::Kernels,
        })
    }
}

pub struct Handle(usize, Shared<Plan>);

impl Argument<usize> for Handle {
    type Error = Status;

    fn read(call: Call, raw: usize) -> Result<Self> {
        // cuFFT's is an `int`, which leaves the rest of its register undefined.
        let id = if call.dialect == Dialect::Cuda { raw as u32 as usize } else { raw };
        Ok(Self(id, PLANS.get(id).ok_or(Status::InvalidPlan)?))
    }
}

fn hand_out(
    dialect: Dialect,
    handle: usize,
    made: impl FnOnce() -> Result<Option<(Transform, Engine)>>,
) -> Result {
    typed::<u8>(handle).required()?;
    let id = PLANS.insert(Plan { stream: Stream::default(), made: made()? });
    match (dialect, u32::try_from(id)) {
        (Dialect::Cuda, Ok(id)) => Ok(typed(handle).set(id)?),
        (Dialect::Cuda, Err(_)) => PLANS.remove(id).map_or(Ok(()), |_| Err(Status::AllocFailed)),
        _ => Ok(typed(handle).set(id)?),
    }
}

pub fn create(dialect: Dialect, handle: usize) -> Result {
    hand_out(dialect, handle, || Ok(None))
}

pub fn destroy(handle: Handle) -> Result {
    PLANS.remove(handle.0).map(drop).ok_or(Status::InvalidPlan)
}

pub fn version(dialect: Dialect, number: usize) -> Result {
    Ok(typed(number).set(VERSIONS[dialect as usize].1)?)
}

pub fn property(dialect: Dialect, part: i32, value: usize) -> Result {
    Ok(typed(value).set(*VERSIONS[dialect as usize].0.get(part as usize).ok_or(Status::InvalidType)?)?)
}

pub fn set_stream(handle: Handle, stream: usize) -> Result {
    handle.1.lock().stream = Stream(stream);
    Ok(())
}

/// For the calls about a work area. We take what we need from the stream's pool, and leave the caller's alone.
pub fn check(_: Handle) -> Result {
    Ok(())
}

pub fn work_size(_: Handle, size: usize) -> Result {
    Ok(typed(size).set(0_usize)?)
}

fn make(handle: Handle, transform: Transform, size: usize) -> Result {
    handle.1.lock().made = Some((transform, Engine::new(transform)?));
    typed(size).set_optional(0_usize);
    Ok(())
}

/// `Size` is the type of the arrays' elements. Each side comes as its array, its stride and its distance.
fn embedded<Size: Copy + Into<i64>>(
    kind: Type,
    rank: i64,
    sizes: usize,
    sides: [(usize, i64, i64); 2],
    batches: i64,
) -> Result<Transform> {
    ensure((1..=3).contains(&rank), Status::InvalidValue)?;
    let read = |array| {
        typed::<Size>(array).to_vec(rank as usize).map(|all| Vec::from_iter(all.into_iter().map(Into::into)))
    };
    let [from, to] = sides.map(|(array, stride, distance)| {
        let mut sizes = read(array).ok()?;
        sizes[0] = 1;
        Some(Embedding { sizes: three(&sizes), stride, distance })
    });
    Transform::new(kind, &read(sizes)?, batches, from.zip(to).map(Into::into))
}

/// Each way to describe a transform serves four calls.
macro_rules! descriptions {
    ($($name:ident($($parameter:ident: $type:ty),*) => $transform:expr;)*) => {$(
        #[allow(dead_code, reason = "the wide form has only two of them")]
        pub mod $name {
            use super::*;

            pub fn create(dialect: Dialect, handle: usize, $($parameter: $type),*) -> Result {
                let transform = $transform?;
                hand_out(dialect, handle, || Ok(Some((transform, Engine::new(transform)?))))
            }

            pub fn make(handle: Handle, $($parameter: $type,)* size: usize) -> Result {
                super::make(handle, $transform?, size)
            }

            pub fn estimate($($parameter: $type,)* size: usize) -> Result {
                $transform.and_then(|_| Ok(typed(size).set(0_usize)?))
            }

            pub fn size(handle: Handle, $($parameter: $type,)* size: usize) -> Result {
                $transform.and_then(|_| work_size(handle, size))
            }
        }
    )*};
}

descriptions! {
    line(x: i64, kind: Type, batches: i64) => Transform::new(kind, &[x], batches, None);
    plane(x: i64, y: i64, kind: Type) => Transform::new(kind, &[x, y], 1, None);
    volume(x: i64, y: i64, z: i64, kind: Type) => Transform::new(kind, &[x, y, z], 1, None);
    many(
        rank: i64, sizes: usize, from: usize, from_stride: i64, from_distance: i64,
        to: usize, to_stride: i64, to_distance: i64, kind: Type, batches: i64
    ) => embedded::<i32>(kind, rank, sizes, [(from, from_stride, from_distance), (to, to_stride, to_distance)], batches);
    many_wide(
        rank: i64, sizes: usize, from: usize, from_stride: i64, from_distance: i64,
        to: usize, to_stride: i64, to_distance: i64, kind: Type, batches: i64
    ) => embedded::<i64>(kind, rank, sizes, [(from, from_stride, from_distance), (to, to_stride, to_distance)], batches);
}

pub fn make_for_types(
    handle: Handle,
    rank: i64,
    sizes: usize,
    from: usize,
    from_stride: i64,
    from_distance: i64,
    from_type: DataType,
    to: usize,
    to_stride: i64,
    to_distance: i64,
    to_type: DataType,
    batches: i64,
    size: usize,
    arithmetic: DataType,
) -> Result {
    use DataType::*;
    let kind = match [from_type, to_type, arithmetic] {
        [C32, C32, C32] => Type::C2c,
        [F32, C32, C32] => Type::R2c,
        [C32, F32, C32] => Type::C2r,
        [C64, C64, C64] => Type::Z2z,
        [F64, C64, C64] => Type::D2z,
        [C64, F64, C64] => Type::Z2d,
        _ => return Err(Status::NotSupported),
    };
    let sides = [(from, from_stride, from_distance), (to, to_stride, to_distance)];
    make(handle, embedded::<i64>(kind, rank, sizes, sides, batches)?, size)
}

pub fn execute_real(kind: Type, handle: Handle, from: usize, to: usize) -> Result {
    execute(Some(kind), handle, from, to, 0)
}

/// `kind` is the one that the call's name gives.
pub fn execute(kind: Option<Type>, handle: Handle, from: usize, to: usize, direction: i64) -> Result {
    let Plan { stream, made } = &*handle.1.lock();
    let (transform, engine) = made.as_ref().ok_or(Status::InvalidPlan)?;
    ensure(kind.is_none_or(|kind| kind == transform.kind), Status::InvalidValue)?;
    let is_aligned = |address: usize| address.is_multiple_of(transform.element(Form::Real) as usize);
    ensure([from, to].into_iter().all(|address| address != 0 && is_aligned(address)), Status::InvalidValue)?;
    let is_inverse = match transform.forms()[0] {
        Form::Complex => ensure(direction.abs() == 1, Status::InvalidValue).map(|()| direction == 1)?,
        form => form == Form::Half,
    };
    let arrays = transform.arrays([from, to]);
    let by_engine = match (engine, stream.engines()?) {
        (Engine::Host(plan), Engines::Host) => plan.execute(*stream, arrays, is_inverse),
        (Engine::Cuda(own, plan), Engines::Cuda(device)) if *own == device => {
            plan.execute(*stream, [from, to], is_inverse)
        }
        _ => None,
    };
    by_engine.unwrap_or_else(|| kernels::execute(*stream, transform, arrays, is_inverse))
}

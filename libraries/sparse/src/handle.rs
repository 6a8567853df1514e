//! Handles and their settings.

use crate::{PointerMode, Result, Status};
use rosehip_library::matrix::{DataType, Scalar};
use rosehip_library::runtime::{Kernels, Memory, Rows, Stream, volume};
use rosehip_library::{Argument, Call, Handles, typed};

/// As in the headers of CUDA and of HIP.
const VERSIONS: [i32; 2] = [12_000, 400_100];

static HANDLES: Handles<(Stream, bool)> = Handles::new();
static KERNELS: Kernels = Kernels::new("sparse.hsaco");

/// A handle as one call sees it.
#[derive(Clone, Copy)]
pub struct Handle {
    id: usize,
    call: Call,
    pub stream: Stream,
    /// Factors and results are in the device's memory.
    pub scalars_on_device: bool,
}

impl Argument<usize> for Handle {
    type Error = Status;

    fn read(call: Call, id: usize) -> Result<Self> {
        let (stream, scalars_on_device) = *HANDLES.get(id).ok_or(Status::InvalidValue)?.lock();
        Ok(Self { id, call, stream, scalars_on_device })
    }
}

impl Handle {
    /// The type that the call's name gives.
    pub fn element(self) -> DataType {
        [DataType::F32, DataType::F64, DataType::C32, DataType::C64][self.call.precision]
    }

    pub fn scalar(self, address: usize, data_type: DataType) -> Result<Scalar> {
        Ok(Scalar::read(address, data_type, self.scalars_on_device)?)
    }

    /// One whose value the host needs, wherever it is. It waits for the stream.
    pub fn scalar_now(self, address: usize, data_type: DataType) -> Result<Scalar> {
        typed::<u8>(address).required()?;
        let mut on_host = [0_u64; 2];
        let copy = on_host.as_mut_ptr() as usize;
        self.stream.copy_now(copy, address, data_type.size())?;
        Ok(Scalar::read(copy, data_type, false)?)
    }

    /// Gives the caller a count that the device has, as an `int` where the pointer mode says.
    pub fn tell_count(self, to: usize, from: usize) -> Result {
        let [to, from] = [to, from].map(|address| Rows { address, pitch: 4 });
        self.stream.copy_rows(to, from, 4, 1)?;
        Ok(if self.scalars_on_device { Ok(()) } else { self.stream.synchronize() }?)
    }

    /// Room for `count` elements of `size` bytes, for the work that is queued until it is dropped.
    pub fn scratch(self, count: i64, size: usize) -> Result<Memory> {
        Ok(Memory::scratch(self.stream, volume([count.max(1), size as i64])? as usize)?)
    }

    pub fn launch<T>(self, kernel: &str, threads: i64, parameter: &T) -> Result {
        Ok(if threads == 0 { Ok(()) } else { KERNELS.launch(kernel, self.stream, threads, parameter) }?)
    }

    fn save(self) -> Result {
        *HANDLES.get(self.id).ok_or(Status::InvalidValue)?.lock() = (self.stream, self.scalars_on_device);
        Ok(())
    }
}

pub fn create(handle: usize) -> Result {
    typed::<usize>(handle).required()?;
    Stream::default().device().or(Err(Status::NotInitialized))?;
    Ok(typed(handle).set(HANDLES.insert(Default::default()))?)
}

pub fn destroy(handle: Handle) -> Result {
    HANDLES.remove(handle.id).map(drop).ok_or(Status::InvalidValue)
}

pub fn version(handle: Handle, number: usize) -> Result {
    Ok(typed(number).set(VERSIONS[handle.call.dialect as usize])?)
}

pub fn property(part: i32, value: usize) -> Result {
    Ok(typed(value).set(*[VERSIONS[0] / 1000, 0, 0].get(part as usize).ok_or(Status::InvalidValue)?)?)
}

pub fn set_stream(handle: Handle, stream: usize) -> Result {
    Handle { stream: Stream(stream), ..handle }.save()
}

pub fn stream(handle: Handle, stream: usize) -> Result {
    Ok(typed(stream).set(handle.stream.0)?)
}

pub fn set_pointer_mode(handle: Handle, mode: PointerMode) -> Result {
    Handle { scalars_on_device: mode == PointerMode::Device, ..handle }.save()
}

pub fn pointer_mode(handle: Handle, mode: usize) -> Result {
    Ok(typed(mode).set(i32::from(handle.scalars_on_device))?)
}

/// The size of a call's workspace. We take what we need from the stream's pool, but some calls tell a question for the
/// size from the work itself by a null workspace, which a size of zero would give.
pub const ROOM: usize = 16;

pub fn room(_: Handle, size: usize) -> Result {
    Ok(typed(size).set(ROOM)?)
}

pub fn nothing_to_prepare(_: Handle) -> Result {
    Ok(())
}

//! Transforms on NVIDIA's cards, by the machine's cuFFT if it has one.

use crate::Result;
use crate::transform::{Embedding, Form, Transform};
use parking_lot::Mutex;
use rosehip_library::engine::{Bound, make_on_cuda, outcome};
use rosehip_library::runtime::Stream;
use rosehip_library::{Dialect, Enum, engine_functions};
use std::sync::Arc;

engine_functions! {
    CUFFT: Cufft in ["libcufft.so.12", "libcufft.so.11", "libcufft.so.10"];
    cufftCreate(&mut i32) -> i32;
    cufftDestroy(i32) -> i32;
    cufftMakePlanMany64(i32, i32, *const i64, *const i64, i64, i64, *const i64, i64, i64, i32, i64, &mut usize) -> i32;
    cufftSetStream(i32, usize) -> i32;
    cufftXtExec(i32, usize, usize, i32) -> i32;
}

struct Owned(&'static Cufft, Bound<i32>);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the plan is ours, and cuFFT lets its queued work finish.
        unsafe { (self.0.cufftDestroy)(self.1.handle) };
    }
}

pub struct Plan {
    /// A graph that has captured it keeps it too.
    owned: Arc<Mutex<Owned>>,
    alignment: usize,
}

impl Plan {
    pub fn new(device: i32, transform: Transform) -> Option<Self> {
        let (cufft, Transform { kind, rank, sizes, embeddings }) = (CUFFT.as_ref()?, transform);
        let owned = make_on_cuda(device, move || {
            // cuFFT checks even the size that has no effect.
            let given = embeddings.map(|both| {
                both.map(|mut side| {
                    side.sizes[3 - rank] = sizes[4 - rank];
                    side
                })
            });
            let [from, to] = [0, 1].map(|side| match &given {
                Some(both) => {
                    let Embedding { sizes, stride, distance } = &both[side];
                    (sizes[3 - rank..].as_ptr(), *stride, *distance)
                }
                None => (std::ptr::null(), 1, 0),
            });
            let (mut handle, kind, axes) = (0, kind.number(Dialect::Cuda)?, sizes[4 - rank..].as_ptr());
            // SAFETY: the context is current, and each array has `rank` sizes, which are only read.
            unsafe {
                outcome((cufft.cufftCreate)(&mut handle)).ok()?;
                let (owned, make) = (Owned(cufft, Bound::new(handle)), cufft.cufftMakePlanMany64);
                let status = make(
                    handle,
                    rank as i32,
                    axes,
                    from.0,
                    from.1,
                    from.2,
                    to.0,
                    to.1,
                    to.2,
                    kind,
                    sizes[0],
                    &mut 0,
                );
                (status == 0).then_some(owned)
            }
        })?;
        Some(Self {
            owned: Arc::new(Mutex::new(owned)),
            alignment: transform.element(Form::Complex) as usize,
        })
    }

    /// Queues it, if cuFFT takes these addresses.
    pub fn execute(&self, stream: Stream, [from, to]: [usize; 2], is_inverse: bool) -> Option<Result> {
        let owned = (from | to).is_multiple_of(self.alignment).then(|| self.owned.clone())?;
        let submit = move |stream| {
            let Owned(cufft, bound) = &mut *owned.lock();
            // SAFETY: the plan is of the current context, and the caller's arrays are those that it describes.
            unsafe {
                let handle = bound.on(stream, cufft.cufftSetStream)?;
                outcome((cufft.cufftXtExec)(handle, from, to, if is_inverse { 1 } else { -1 }))
            }
        };
        Some(stream.run_on_cuda(submit).map_err(Into::into))
    }
}

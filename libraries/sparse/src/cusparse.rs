//! Products with dense operands on NVIDIA's cards, by the machine's cuSPARSE if it has one.
//!
//! The work may be submitted after our call has returned. So cuSPARSE is first asked for the size of its workspace, which
//! it tells only for what it takes.

use crate::descriptors::{Dense, number};
use crate::handle::Handle;
use crate::products::Request;
use crate::{Format, Result};
use rosehip_library::engine::{CudaHandles, Engines, outcome};
use rosehip_library::engine_functions;
use rosehip_library::matrix::{DataType, Scalar};
use std::sync::LazyLock;

engine_functions! {
    CUSPARSE: Cusparse in ["libcusparse.so.12"];
    cusparseCreate(&mut usize) -> i32;
    cusparseSetStream(usize, usize) -> i32;
    cusparseSetPointerMode(usize, i32) -> i32;
    cusparseCreateCsr(&mut usize, i64, i64, i64, usize, usize, usize, i32, i32, i32, DataType) -> i32;
    cusparseCreateCsc(&mut usize, i64, i64, i64, usize, usize, usize, i32, i32, i32, DataType) -> i32;
    cusparseCreateCoo(&mut usize, i64, i64, i64, usize, usize, usize, i32, i32, DataType) -> i32;
    cusparseCreateDnVec(&mut usize, i64, usize, DataType) -> i32;
    cusparseCreateDnMat(&mut usize, i64, i64, i64, usize, DataType, i32) -> i32;
    cusparseDestroySpMat(usize) -> i32;
    cusparseDestroyDnVec(usize) -> i32;
    cusparseDestroyDnMat(usize) -> i32;
    cusparseSpMV_bufferSize(usize, i32, usize, usize, usize, usize, usize, DataType, i32, usize) -> i32;
    cusparseSpMV(usize, i32, usize, usize, usize, usize, usize, DataType, i32, usize) -> i32;
    cusparseSpMM_bufferSize(usize, i32, i32, usize, usize, usize, usize, usize, DataType, i32, usize) -> i32;
    cusparseSpMM(usize, i32, i32, usize, usize, usize, usize, usize, DataType, i32, usize) -> i32;
}

static HANDLES: LazyLock<CudaHandles> = LazyLock::new(CudaHandles::default);

/// A descriptor of cuSPARSE's, and the function that destroys it.
struct Owned(usize, unsafe extern "C" fn(usize) -> i32);

impl Owned {
    fn new(
        create: impl FnOnce(&mut usize) -> i32,
        destroy: unsafe extern "C" fn(usize) -> i32,
    ) -> Option<Self> {
        let mut handle = 0;
        outcome(create(&mut handle)).ok().map(|()| Self(handle, destroy))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours, and of that function's kind.
        unsafe { (self.1)(self.0) };
    }
}

impl Cusparse {
    fn describe(&self, it: &Request) -> Option<[Owned; 3]> {
        let (a, [rows, columns], index_type) =
            (it.a.stored, it.a.shape(), number(it.a.stored.minor.index_type()));
        let (major, minor) = (a.major.address, a.minor.address);
        let compressed =
            if it.a.format == Format::Csr { self.cusparseCreateCsr } else { self.cusparseCreateCsc };
        // SAFETY: this only notes its arguments.
        let sparse = |new: &mut usize| unsafe {
            match it.a.format {
                Format::Coo => (self.cusparseCreateCoo)(
                    new,
                    rows,
                    columns,
                    a.count,
                    major,
                    minor,
                    a.values,
                    index_type,
                    a.base,
                    a.data_type,
                ),
                _ => compressed(
                    new,
                    rows,
                    columns,
                    a.count,
                    major,
                    minor,
                    a.values,
                    index_type,
                    index_type,
                    a.base,
                    a.data_type,
                ),
            }
        };
        let dense = |given @ Dense { matrix: m, order, .. }: Dense| {
            // SAFETY: likewise.
            let create = |new: &mut usize| unsafe {
                match it.is_for_vectors {
                    true => (self.cusparseCreateDnVec)(new, m.rows, m.data, m.data_type),
                    false => (self.cusparseCreateDnMat)(
                        new,
                        m.rows,
                        m.columns,
                        given.leading(),
                        m.data,
                        m.data_type,
                        number(order),
                    ),
                }
            };
            Owned::new(
                create,
                if it.is_for_vectors { self.cusparseDestroyDnVec } else { self.cusparseDestroyDnMat },
            )
        };
        Some([Owned::new(sparse, self.cusparseDestroySpMat)?, dense(it.b)?, dense(it.c)?])
    }

    /// Calls the product with a workspace, or with `asks` the function that stores the size of that. Returns its status.
    ///
    /// # Safety
    /// `handle` is one of cuSPARSE's that nobody else is using, `descriptors` describe the request, and `last` is valid.
    unsafe fn call(
        &self,
        handle: usize,
        it: &Request,
        descriptors: &[Owned; 3],
        asks: bool,
        last: usize,
    ) -> i32 {
        let data_type = it.c.matrix.data_type;
        let on_host = it.factors.map(|factor| factor.on_host(data_type));
        let [alpha, beta] = [0, 1].map(|at| match it.factors[at] {
            Scalar::OnDevice { address, .. } => address,
            Scalar::Known(_) => &raw const on_host[at] as usize,
        });
        let ([a, b, c], [on_a, on_b]) = (descriptors.each_ref().map(|it| it.0), it.operations.map(number));
        let (vector, matrix) = match asks {
            true => (self.cusparseSpMV_bufferSize, self.cusparseSpMM_bufferSize),
            false => (self.cusparseSpMV, self.cusparseSpMM),
        };
        // SAFETY: passed on to the caller.
        unsafe {
            (self.cusparseSetPointerMode)(handle, matches!(it.factors[0], Scalar::OnDevice { .. }).into());
            match it.is_for_vectors {
                true => vector(handle, on_a, alpha, a, b, beta, c, data_type, 0, last),
                false => matrix(handle, on_a, on_b, alpha, a, b, beta, c, data_type, 0, last),
            }
        }
    }
}

/// Queues the product, if cuSPARSE can do it.
pub fn product(h: Handle, it: Request) -> Option<Result> {
    let Ok(Engines::Cuda(device)) = h.stream.engines() else { return None };
    let a = it.a.stored;
    let conjugates = it.operations.contains(&crate::Operation::ConjugateTranspose);
    let is_plain = a.data_type == it.c.matrix.data_type.arithmetic()
        && (!conjugates || a.data_type != a.data_type.real());
    let is_possible =
        a.count > 0 && a.count <= a.rows.saturating_mul(a.columns) && a.major.is_wide == a.minor.is_wide;
    let cusparse = (is_plain && is_possible && it.c.batches == 1).then(|| CUSPARSE.as_ref())??;
    let (shared, descriptors, mut size) =
        (HANDLES.get(device, cusparse.cusparseCreate)?, cusparse.describe(&it)?, 0_usize);
    // SAFETY: the handle is locked during the call.
    outcome(unsafe { cusparse.call(shared.lock().handle, &it, &descriptors, true, &raw mut size as usize) })
        .ok()?;
    let workspace = h.scratch(1, size.max(1)).ok()?;
    let address = workspace.address;
    let submit = move |stream| {
        let mut locked = shared.lock();
        // SAFETY: likewise, and it is of the current context. The workspace is freed in the stream's order.
        unsafe {
            let handle = locked.on(stream, cusparse.cusparseSetStream)?;
            outcome(cusparse.call(handle, &it, &descriptors, false, address))
        }
    };
    Some(h.stream.run_on_cuda(submit).map_err(Into::into))
}

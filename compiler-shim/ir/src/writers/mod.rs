//! Spells a lowered kernel in a driver's language. All the meaning was decided by the passes.

pub mod llvm;
pub mod opencl_c;
pub mod ptx;
pub mod spirv;

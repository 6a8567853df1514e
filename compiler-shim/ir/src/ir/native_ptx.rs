//! NVIDIA's instructions that the IR holds as they are.

/// The first compute capability that has them all.
pub const NATIVE_PTX_SINCE: u32 = 80;

/// Their opcodes, without address spaces. An address in shared memory is the low half of the generic one.
pub const NATIVE_PTX: &[&str] = &[
    // The registers of both factors and of the sums give the new sums.
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64",
    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32",
    "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32",
    "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32",
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16",
    "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32",
    "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32",
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32",
    "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16",
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
    "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32",
    "mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32",
    "mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32",
    "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32",
    "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32",
    "mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.s8.s32",
    // `address`.
    "ldmatrix.sync.aligned.m8n8.x1.b16",
    "ldmatrix.sync.aligned.m8n8.x2.b16",
    "ldmatrix.sync.aligned.m8n8.x4.b16",
    "ldmatrix.sync.aligned.m8n8.x1.trans.b16",
    "ldmatrix.sync.aligned.m8n8.x2.trans.b16",
    "ldmatrix.sync.aligned.m8n8.x4.trans.b16",
    "movmatrix.sync.aligned.m8n8.trans.b16",
    // `value, mask`.
    "match.any.sync.b32",
    "match.any.sync.b64",
    "redux.sync.add.s32",
    "redux.sync.add.u32",
    "redux.sync.min.s32",
    "redux.sync.min.u32",
    "redux.sync.max.s32",
    "redux.sync.max.u32",
    "redux.sync.and.b32",
    "redux.sync.or.b32",
    "redux.sync.xor.b32",
    // `address, source, size, bytes of the source`.
    "cp.async.ca",
    "cp.async.cg",
    "cp.async.commit_group",
    "cp.async.wait_group",
    "cp.async.wait_all",
    "nanosleep.u32",
    // These only compute.
    "min.f16",
    "max.f16",
    "min.f16x2",
    "max.f16x2",
    "min.bf16",
    "max.bf16",
    "min.bf16x2",
    "max.bf16x2",
    "dp4a.s32.s32",
    "dp4a.s32.u32",
    "dp4a.u32.s32",
    "dp4a.u32.u32",
];

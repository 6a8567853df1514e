// Samples of PTX's instructions across a warp, with their digests from an H100. See recorded.h.
// clang-format off
PTX(0x0c5d6f91, INT, INT, "shfl.sync.up.b32 x|q, a, b, c, -1;")
PTX(0x8403eb16, INT, INT, "shfl.sync.down.b32 x|q, a, 3, 0x181f, -1;")
PTX(0x0ae2fb9c, INT, INT, "shfl.sync.bfly.b32 x|q, a, 3, 0x181f, -1;")
PTX(0x380739e6, INT, INT, "shfl.sync.idx.b32 x|q, a, 3, 0x181f, -1;")
PTX(0x4118b4cc, INT, INT, "setp.ne.u32 r, a, 0; vote.sync.all.pred q, !r, -1;")
PTX(0x2d432a11, INT, INT,
    "vote.sync.ballot.b32 t1, p, -1; setp.ne.u32 r, a, 0; @p vote.sync.uni.pred q, !r, t1;")
PTX(0x035b6c44, INT, INT, "setp.ne.u32 r, a, 0; vote.sync.any.pred q, r, -1;")
PTX(0x580142bf, INT, INT, "setp.ne.u32 r, a, 0; vote.sync.uni.pred q, !r, -1;")
PTX(0x8fb43ee2, INT, INT, "and.b64 A, A, 0x100000003; cvt.u32.u64 a, A; match.any.sync.b64 x, A, -1;")
PTX(0x07273f28, INT, INT,
    "vote.sync.ballot.b32 t1, p, -1; and.b64 A, A, 0x100000003; cvt.u32.u64 a, A;"
    "@p match.any.sync.b32 x, a, t1;")
PTX(0x0cca8874, INT, INT,
    "setp.eq.u32 r, a, 0; selp.b64 A, 5, 7, r; cvt.u32.u64 a, A; match.all.sync.b32 x|q, a, -1;")
PTX(0x92c9926c, INT, INT,
    "vote.sync.ballot.b32 t1, p, -1; setp.eq.u32 r, a, 0; selp.b64 A, 5, 7, r; cvt.u32.u64 a, A;"
    "@p match.all.sync.b32 x|q, a, t1;")
PTX(0x9048a95f, INT, INT, "redux.sync.max.u32 x, a, -1;")
PTX(0x118d84f2, INT, INT, "vote.sync.ballot.b32 t1, p, -1; @p redux.sync.add.u32 x, a, t1;")
PTX(0x9e053149, SMALL_F16, INT,
    "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {t0, t1, t2, t3}, {a, a2}, {c, c2}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x97a86290, SMALL_F16, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0; add.f32 t4, t3, 40.0; add.f32 t5, t4, 40.0; add.f32 t6, t5, 40.0;"
    "add.f32 t7, t6, 40.0;"
    "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {t0, t1, t2, t3, t4, t5, t6, t7}, {a, a2}, {c, c2}, {t0, t1, t2, t3, t4, t5, t6, t7};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mad.lo.u32 x, x, 33, t4; mad.lo.u32 x, x, 33, t5; mad.lo.u32 x, x, 33, t6; mad.lo.u32 x, x, 33, t7;"
    "mov.b32 y, t1;")
PTX(0x6a807961, F64, F64, "mma.sync.aligned.m8n8k4.row.col.rz.f64.f64.f64.f64 {X, T}, {A}, {B}, {C, D};")
PTX(0x9e8a5d2b, SMALL_F16, INT,
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {t0, t1}, {a, a2}, {c}, {d, d2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mov.b32 y, t1;")
PTX(0xd88e4652, SMALL_F16, INT,
    "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {t0, t1}, {a, a2, b, b2}, {c, c2}, {d, d2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mov.b32 y, t1;")
PTX(0x268444c2, SMALL_F16, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0;"
    "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {t0, t1, t2, t3}, {a, a2}, {c}, {t0, t1, t2, t3};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x088f2852, SMALL_F16, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0;"
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {t0, t1, t2, t3}, {a, a2, b, b2}, {c, c2}, {t0, t1, t2, t3};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x1c9320c9, SMALL_BF16, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0;"
    "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {t0, t1, t2, t3}, {a, a2}, {c}, {t0, t1, t2, t3};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x667a4c46, SMALL_BF16, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0;"
    "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {t0, t1, t2, t3}, {a, a2, b, b2}, {c, c2}, {t0, t1, t2, t3};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x13da59d0, SMALL_F32, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0;"
    "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {t0, t1, t2, t3}, {a, a2}, {c}, {t0, t1, t2, t3};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x34984d32, SMALL_F32, INT,
    "mov.u32 y, %%laneid; cvt.rn.f32.u32 t0, y; add.f32 t1, t0, 40.0; add.f32 t2, t1, 40.0;"
    "add.f32 t3, t2, 40.0;"
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {t0, t1, t2, t3}, {a, a2, b, b2}, {c, c2}, {t0, t1, t2, t3};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x8cad0446, INT, INT,
    "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {t0, t1}, {a}, {c}, {d, d2}; mad.lo.u32 x, x, 33, t0;"
    "mad.lo.u32 x, x, 33, t1; mov.b32 y, t1;")
PTX(0x4d954e7a, INT, INT,
    ""
    "mma.sync.aligned.m16n8k16.row.col.satfinite.s32.u8.s8.s32 {t0, t1, t2, t3}, {a, a2}, {c}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0xd9b6b877, INT, INT,
    ""
    "mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.s8.s32 {t0, t1, t2, t3}, {a, a2, b, b2}, {c, c2}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0xadc030c6, INT, INT,
    "mma.sync.aligned.m8n8k32.row.col.s32.u4.s4.s32 {t0, t1}, {a}, {c}, {d, d2}; mad.lo.u32 x, x, 33, t0;"
    "mad.lo.u32 x, x, 33, t1; mov.b32 y, t1;")
PTX(0xfa799910, INT, INT,
    "mma.sync.aligned.m16n8k32.row.col.s32.u4.u4.s32 {t0, t1, t2, t3}, {a, a2}, {c}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x102043a2, INT, INT,
    ""
    "mma.sync.aligned.m16n8k64.row.col.s32.s4.u4.s32 {t0, t1, t2, t3}, {a, a2, b, b2}, {c, c2}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0xa6f65acf, INT, INT,
    "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc {t0, t1}, {a}, {c}, {d, d2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mov.b32 y, t1;")
PTX(0x03b826ea, INT, INT,
    ""
    "mma.sync.aligned.m16n8k128.row.col.s32.b1.b1.s32.xor.popc {t0, t1, t2, t3}, {a, a2}, {c}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0xb99f22b6, INT, INT,
    ""
    "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.xor.popc {t0, t1, t2, t3}, {a, a2, b, b2}, {c, c2}, {d, d2, c2, b2};"
    "mad.lo.u32 x, x, 33, t0; mad.lo.u32 x, x, 33, t1; mad.lo.u32 x, x, 33, t2; mad.lo.u32 x, x, 33, t3;"
    "mov.b32 y, t1;")
PTX(0x9b8f2906, INT, INT,
    "st.release.cta.shared.v4.u16 [S], {i, j, k, i}; ld.relaxed.cta.shared.v2.u32 {x, y}, [S];"
    "membar.cta;")
PTX(0xfcbceac9, INT, INT,
    "st.v2.b64 [M], {A, B}; membar.gl; cp.async.cg.shared.global [S], [M], 16; cp.async.commit_group;"
    "cp.async.wait_group 0; ld.shared.v2.b64 {X, T}, [S]; cvt.u32.u64 y, T;")
PTX(0x115308c6, INT, INT,
    "st.v2.b64 [M], {A, B}; membar.gl; rem.u32 t0, c, 17; cp.async.ca.shared.global [S], [M], 16, t0;"
    "cp.async.wait_all; ld.shared.v2.b64 {X, T}, [S]; cvt.u32.u64 y, T;")
PTX(0x046fec51, INT, INT,
    "st.b64 [M], A; membar.gl; cp.async.ca.shared.global [S], [M], 8, p; cp.async.wait_all;"
    "ld.shared.b64 X, [S];")
PTX(0xb6c4d44d, INT, INT,
    "bar.red.popc.u32 x, 0, p; setp.ne.u32 r, a, 1; barrier.red.and.pred q, 0, r;"
    "bar.red.or.pred r, 0, !r; bar.sync 0;")
PTX(0xd226e54d, INT, INT, "activemask.b32 x; bar.warp.sync -1; nanosleep.u32 10;")
PTX(0x08281f31, INT, INT, "movmatrix.sync.aligned.m8n8.trans.b16 x, a;")
PTX(0xd00d8e42, INT, INT,
    "st.shared.v2.b64 [S], {A, B}; bar.warp.sync -1;"
    "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {t0, x, y, t1}, [S]; bar.warp.sync -1; mov.b64 X, {t0, t1};")
PTX(0xc34fecb0, INT, INT,
    "st.shared.v2.b64 [S], {A, B}; bar.warp.sync -1;"
    "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {x, y}, [S]; bar.warp.sync -1;")

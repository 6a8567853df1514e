//! Which kernels can be fused, what each thread is known to touch, and what the fused kernel computes.

use rosehip_ir::interpreter::{self, GLOBAL, Launch, Machine};
use rosehip_ir::passes::Job;
use rosehip_ir::passes::fusion::{Fusible, fuse};
use rosehip_ir::{Specialization, Target, text};

/// `%i` is the thread's number in the grid, `%own` its word of the array `%array`, and `%n` an integer parameter.
fn kernel(code: &str) -> Option<Fusible> {
    let source = format!(
        "parameter Pointer offset 0 size 8\nparameter Scalar offset 8 size 4\nshared size 4 align 4\nfunction\nentry:\n\
         %t:i32 = Geometry.ThreadIdx.0\n%b:i32 = Geometry.BlockIdx.0\n%size:i32 = Geometry.BlockDim.0\n\
         %first:i32 = Int.Mul %b, %size\n%i:i32 = Int.Add %first, %t\n%wide:i64 = Convert.SignExtend %i\n\
         %bytes:i64 = Int.Shl %wide, 2:i64\n%array:ptr = Address.Pointee.0\n%own:ptr = Offset %array, %bytes\n\
         %n:i32 = Argument.1\n{code}\nexit"
    );
    Fusible::new(text::parse(&source).unwrap(), &Target::example("amd").unwrap()).unwrap()
}

#[test]
fn only_a_threads_own_element_counts_as_that() {
    let at = |index: &str| {
        format!(
            "{index}\n%j64:i64 = Convert.SignExtend %j\n%d:i64 = Int.Mul %j64, 4:i64\n%p:ptr = Offset %array, %d\nStore.4 %p, %n"
        )
    };
    for (code, blocks, expected) in [
        ("Store.4 %own, %n".into(), 4, Some(4)),
        (at("%k:i32 = Int.Shl %b, 6:i32\n%j:i32 = Int.Add %k, %t"), 4, Some(4)),
        (at("%k:i32 = Int.Mul %i, 3:i32\n%j:i32 = Int.Add %k, 2:i32"), 4, Some(12)),
        ("Store.4 %own, %wide".into(), 4, None),
        ("Store.4 %own, %n\nStore.4 %array, %n".into(), 4, None),
        (at("%j:i32 = Int.Add %i, 1:i32"), 4, None),
        (at("%j:i32 = Int.Add %i, -1:i32"), 4, None),
        (at("%j:i32 = Int.Add %i, %n"), 4, None),
        (at("%j:i32 = Int.Mul %t, 1:i32"), 4, None),
        (at("%k:i32 = Int.Shl %b, 5:i32\n%j:i32 = Int.Add %k, %t"), 4, None),
        // The index wraps.
        ("Store.4 %own, %n".into(), 1 << 26, None),
    ] {
        let reaches = kernel(&code).unwrap().reaches(blocks, 64);
        assert!(
            matches!(reaches[..], [it] if it.written && it.element_size == expected),
            "{code}\n{reaches:?}"
        );
    }
}

#[test]
fn threads_that_meet_or_reach_other_memory_are_not_fused() {
    for code in [
        "Barrier",
        "Fence.Device",
        "Atomic.Store.Block %own, %n",
        "%word:ptr = Address.Shared.0\nStore.4 %word, %n",
        "%far:ptr = Load.8 %array\nStore.4 %far, %n",
        "%mask:i32 = Warp.Ballot true\nStore.4 %own, %mask",
        "jump again\nagain:\n%v:i32 = Load.4 %own\n%zero:bool = Compare.Eq %v, 0:i32\nbranch %zero, again, end\nend:",
    ] {
        assert!(kernel(code).is_none(), "{code}");
    }
}

#[test]
fn a_thread_that_leaves_one_part_early_runs_the_next() {
    let guarded =
        "%in:bool = Compare.ULt %i, %n\nbranch %in, work, out\nout:\nexit\nwork:\nStore.4 %own, 5:i32";
    let add = "%old:i32 = Load.4 %own\n%new:i32 = Int.Add %old, %n\nStore.4 %own, %new";
    let parts = [guarded, add].map(|code| kernel(code).unwrap());
    let program = fuse(&[(&parts[0], &[0, 1]), (&parts[1], &[0, 2])], &[]).unwrap();
    let (target, assumed) = (Target::example("amd").unwrap(), Specialization::default());
    let program = Job::new(program, &target, &assumed).unwrap().program;
    let arguments = [&GLOBAL.to_le_bytes()[..], &3u32.to_le_bytes(), &10u32.to_le_bytes()].concat();
    let launch =
        Launch { grid: [2, 1, 1], block: [2, 1, 1], arguments, most_turns: 1000, ..Launch::default() };
    let mut global = [0; 16];
    interpreter::run(&program, &launch, Machine::Model, &mut global).unwrap();
    assert_eq!(
        global.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>(),
        [15, 15, 15, 10]
    );
}

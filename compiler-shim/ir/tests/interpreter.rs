//! The interpreter gives the results that can be worked out by hand, and reports what a device would get wrong.

use rosehip_ir::interpreter::{self, GLOBAL, Launch, Machine, Trap};
use rosehip_ir::passes::Job;
use rosehip_ir::{Specialization, Target, text};

/// Runs one block, whose `%out` is the thread's word of global memory, and returns all of those.
fn run(threads: u32, machine: Machine, code: &str) -> Result<Vec<u32>, Trap> {
    let source = format!(
        "parameter Pointer offset 0 size 8\nshared size 4 align 4\nfunction\nentry:\n\
         %t:i32 = Geometry.ThreadIdx.0\n%wide:i64 = Convert.Resize %t\n%bytes:i64 = Int.Mul %wide, 4:i64\n\
         %first:ptr = Address.Pointee.0\n%out:ptr = Offset %first, %bytes\n%word:ptr = Address.Shared.0\n{code}"
    );
    let (target, assumed) = (Target::example("amd").unwrap(), Specialization::default());
    let program = Job::new(text::parse(&source).unwrap(), &target, &assumed).unwrap().program;
    let arguments = GLOBAL.to_le_bytes().into();
    let launch =
        Launch { grid: [1; 3], block: [threads, 1, 1], arguments, most_turns: 1000, ..Launch::default() };
    let mut global = vec![0; 4 * threads as usize];
    interpreter::run(&program, &launch, machine, &mut global)?;
    Ok(global.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

#[test]
fn lanes_rejoin_where_their_paths_meet() {
    let code = "%low:bool = Compare.ULt %t, 2:i32\n%last:bool = Compare.Eq %t, 4:i32\n\
                branch %low, vote, second\nsecond:\nbranch %last, vote, end\n\
                vote:\n%mask:i32 = Warp.Ballot true\nStore.4 %out, %mask\njump end\nend:\nexit";
    assert_eq!(run(5, Machine::Model, code), Ok(vec![19, 19, 0, 0, 19]));
}

#[test]
fn lanes_take_each_step_together() {
    let code = "Store.4 %word, 1:i32\n%old:i32 = Load.4 %word\n%new:i32 = Int.Add %old, %old\nStore.4 %word, %new\n\
                %seen:i32 = Load.4 %word\nStore.4 %out, %seen\nexit";
    assert_eq!(run(3, Machine::Model, code), Ok(vec![2; 3]));
}

#[test]
fn a_lane_with_a_lock_overtakes_those_that_poll_unless_they_are_one_vector() {
    let code = "Store.4 %word, 0:i32\nBarrier\njump try\n\
                try:\n%old:i32 = Atomic.Exchange.Block %word, 1:i32\n%taken:bool = Compare.Ne %old, 0:i32\n\
                branch %taken, try, held\n\
                held:\n%sum:i32 = Load.4 %first\n%more:i32 = Int.Add %sum, 1:i32\nStore.4 %first, %more\n\
                Atomic.Store.Block %word, 0:i32\nexit";
    assert_eq!(run(3, Machine::Model, code), Ok(vec![3, 0, 0]));
    assert_eq!(run(3, Machine::Vectors, code), Err(Trap::Endless));
}

#[test]
fn a_barrier_waits_for_no_thread_that_has_ended_except_in_opencl() {
    let code = "%stays:bool = Compare.Ne %t, 0:i32\nbranch %stays, count, end\n\
                count:\n%all:i32 = BarrierCount true\nStore.4 %out, %all\nexit\nend:\nexit";
    assert_eq!(run(3, Machine::Threads { seed: 1 }, code), Ok(vec![0, 2, 2]));
    assert_eq!(run(3, Machine::WorkItems { seed: 1 }, code), Err(Trap::DivergentBarrier(1)));
}

#[test]
fn an_overrun_is_reported() {
    let code = "%past:ptr = Offset %out, 4:i64\nStore.4 %past, 0:i32\nexit";
    assert_eq!(run(2, Machine::Model, code), Err(Trap::BadAddress { block: 0, address: GLOBAL + 8 }));
}

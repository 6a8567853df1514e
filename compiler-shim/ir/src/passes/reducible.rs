//! Gives each loop one header, since OpenCL leaves a loop with several to the driver's discretion.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::loops::Nest;
use crate::ir::{Function, Terminator, Type};

pub fn run(function: &mut Function) -> Result<()> {
    let loops = Nest::new(function)?.loops;
    let mut detours = FxHashMap::default();
    let original_blocks = function.blocks.len();
    let predecessors = function.predecessors();
    for entries in loops.iter().map(|each| &each.entries).filter(|entries| entries.len() > 1) {
        function.build(|b| {
            let (header, choice) = (b.new_block(), b.new_reg(Type::I32));
            let mut cases: Vec<_> = (0..).zip(entries.iter().copied()).collect();
            // Each edge has its own detour, so that the header is the loop's only way in.
            for &(number, entry) in &cases {
                for &from in &predecessors[entry] {
                    detours.entry((from, entry)).or_insert_with(|| {
                        b.move_to(b.new_block());
                        b.set(choice, number as i64);
                        b.jump(header);
                        b.current_block()
                    });
                }
            }
            cases.remove(0);
            b.move_to(header);
            b.terminate(Terminator::Switch { value: choice.into(), cases, default: entries[0] });
        });
    }
    for (from, block) in function.blocks[..original_blocks].iter_mut().enumerate() {
        block.terminator.retarget(|to| detours.get(&(from, to)).copied().unwrap_or(to));
    }
    Ok(())
}

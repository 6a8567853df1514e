//! Runs a short counted loop four rounds at a time while that many are left, so that their loads can overlap.

use crate::analysis::addresses::step;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Loop, Nest};
use crate::canonical::leave_ssa;
use crate::ir::*;

const ROUNDS: u64 = 4;
/// A longer round hides its own latencies.
const MOST_SIZE: usize = 48;
/// A kernel grows by at most this many loops, each of which takes the driver time.
const MOST_LOOPS: usize = 8;

/// A loop that goes on at least while `counter + step` is below `bound`, or differs from it.
struct Counted {
    blocks: Loop,
    /// The one block that may leave it, and where that goes otherwise.
    test: (BlockId, BlockId),
    counter: Reg,
    step: u64,
    bound: Value,
    /// `None` for a loop that ends on reaching its bound exactly.
    below: Option<Compare>,
}

pub fn run(function: &mut Function) {
    let (nest, definitions) = (Nest::new(function), Definitions::new(function));
    let found = nest.loops.iter().filter_map(|&each| counted(function, &nest, &definitions, each));
    let found: Vec<_> = found.take(MOST_LOOPS).collect();
    if !found.is_empty() {
        leave_ssa(function);
        found.iter().for_each(|each| unroll(function, each));
    }
}

fn counted(function: &Function, nest: &Nest, definitions: &Definitions, blocks: Loop) -> Option<Counted> {
    let is_plain = |inst: &Inst| match inst.op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        // The others are many instructions each.
        Op::Library(name) => crate::Target::ptx_has_function(name, function.type_of(inst.args[0])),
        op => op.is_pure(),
    };
    let loads = |inst: &Inst| matches!(inst.op, Op::Load(_));
    let is_worthwhile = blocks.insts(function).nth(MOST_SIZE).is_none()
        && blocks.blocks().all(|id| nest.loop_of[id] == nest.loop_of[blocks.header])
        && blocks.insts(function).all(is_plain)
        && blocks.insts(function).any(loads);
    let mut exits = blocks.exits(function);
    let (true, Some((last, exit)), None) = (is_worthwhile, exits.next(), exits.next()) else { return None };
    let Terminator::Branch(condition, [yes, no]) = function.blocks[last].terminator else { return None };
    let (test, goes_on_if) = (definitions.inst(condition)?, no == exit);
    let (Op::Compare(compare), &[x, y]) = (test.op, &test.args[..]) else { return None };
    let (next, bound, below) = match (compare, goes_on_if) {
        (Compare::Ne, true) | (Compare::Eq, false) if blocks.contains(definitions.block(x)) => (x, y, None),
        (Compare::Ne, true) | (Compare::Eq, false) => (y, x, None),
        (Compare::SLt | Compare::SLe, true) => (x, y, Some(Compare::SLt)),
        (Compare::ULt | Compare::ULe, true) => (x, y, Some(Compare::ULt)),
        (Compare::SLt | Compare::SLe, false) => (y, x, Some(Compare::SLt)),
        (Compare::ULt | Compare::ULe, false) => (y, x, Some(Compare::ULt)),
        _ => return None,
    };
    let is_tested = |&&reg: &&Reg| next == reg.into() || definitions.incoming(reg).get(1) == Some(&next);
    let &counter = function.blocks[blocks.header].parameters.iter().find(is_tested)?;
    let step = step(definitions, counter)?.constant().filter(|step| (1..1 << 28).contains(step))?;
    let test = (last, if goes_on_if { yes } else { no });
    (matches!(function.type_of(counter), Type::I32 | Type::I64) && !blocks.contains(definitions.block(bound)))
        .then_some(Counted { blocks, test, counter, step, bound, below })
}

/// Puts a loop of several rounds before it, of which only the last tests the counter. The function has left SSA.
fn unroll(
    function: &mut Function,
    &Counted { blocks, test: (last, stay), counter, step, bound, below }: &Counted,
) {
    let (guard, length) = (function.blocks.len(), blocks.blocks().count());
    function.blocks.push(Block::default());
    for round in 1..=ROUNDS {
        let first = function.blocks.len();
        function.blocks.extend_from_within(blocks.blocks());
        if round < ROUNDS {
            function.blocks[first + last - blocks.header].terminator = Terminator::jump(stay);
        }
        let in_copy = |to: BlockId| match to {
            _ if to == blocks.header && round == ROUNDS => guard,
            _ if to == blocks.header => first + length,
            _ if blocks.contains(to) => first + to - blocks.header,
            _ => to,
        };
        function.blocks[first..].iter_mut().for_each(|block| block.terminator.retarget(in_copy));
    }
    function.blocks[blocks.preheader].terminator = Terminator::jump(guard);
    // The header starts by copying each of its former parameters from where it arrived.
    let arrival = function.blocks[blocks.header].insts.iter().find(|inst| inst.result() == Some(counter));
    let now = arrival.expect("the header sets its counter").args[0];
    function.build(|b| {
        b.move_to(guard);
        let has_room = b.ult(Value::bits(b.type_of(now), (ROUNDS - 1) * step), b.sub(bound, now));
        let has_room = below.map_or(has_room, |below| b.and(b.compare(below, now, bound), has_room));
        b.terminate(Terminator::Branch(has_room, [guard + 1, blocks.header]));
    });
}

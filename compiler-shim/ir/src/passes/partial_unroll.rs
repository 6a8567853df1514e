//! Runs a short counted loop several rounds at a time while that many are left, so that their loads can overlap.

use super::rare_operands::branches;
use super::{Job, constants};
use crate::analysis::counters::Counter;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Loop, Nest};
use crate::ir::*;
use crate::{Result, canonical};

/// The most instructions in a round, for each number of rounds at a time. A longer round hides its own latencies.
type Sizes = &'static [(usize, u64)];

/// First for long stretches of the shortest loops, and then for what those leave and for the others.
const STAGES: [Sizes; 2] = [&[(14, 16)], &[(56, 4)]];
/// A variant knows more of its addresses, and is timed.
const STAGES_OF_A_VARIANT: [Sizes; 2] = [&[(14, 16), (24, 8)], &[(80, 4), (140, 2)]];
/// A loop that only computes gains no more than its tests.
const MOST_SIZE_WITHOUT_WAITS: usize = 20;
/// A stage adds at most this many loops, each of which takes the driver time.
const MOST_LOOPS: usize = 6;

struct Counted {
    blocks: Loop,
    counter: Counter,
    /// The step's size, whatever its direction.
    step: u64,
    rounds: u64,
}

pub fn run(job: &mut Job) -> Result<()> {
    let stages = if job.launch.block.is_some() { STAGES_OF_A_VARIANT } else { STAGES };
    for (stage, sizes) in stages.into_iter().enumerate() {
        let (ranges, function) = (job.ranges(), job.kernel_mut());
        let (nest, definitions) = (Nest::new(function), Definitions::new(function));
        let counted = |&blocks: &Loop| {
            let counter = Counter::of(&blocks, function, &nest, &definitions)?;
            let sign = if counter.descends { -1 } else { 1 };
            let step = counter.step.constant().map(|_| sign * ranges.of(counter.step).low);
            let step = step.filter(|step| (1..1 << 26).contains(step))?;
            let &(_, rounds) = sizes.iter().find(|(most, _)| blocks.insts(function).nth(*most).is_none())?;
            let [start, bound] =
                [definitions.incoming(counter.reg)[0], counter.bound].map(|value| ranges.of(value));
            let span = if counter.descends { start.high - bound.low } else { bound.high - start.low };
            let most_rounds = (span.max(1) + step - 1) / step + i128::from(!counter.tests_next);
            let fewer = rounds.min(1 << most_rounds.ilog2().min(8));
            let waits =
                blocks.insts(function).any(|inst| matches!(inst.op, Op::Load(_)) || branches(inst.op));
            let gains = match stage {
                0 => waits && fewer == rounds,
                _ => fewer > 1 && (waits || blocks.insts(function).nth(MOST_SIZE_WITHOUT_WAITS).is_none()),
            };
            (gains && is_plain(function, &nest, blocks, counter.test)).then_some(Counted {
                blocks,
                counter,
                step: step as u64,
                rounds: fewer,
            })
        };
        let found: Vec<_> = nest.loops.iter().filter_map(counted).take(MOST_LOOPS).collect();
        if !found.is_empty() {
            canonical::leave_ssa(function);
            found.iter().for_each(|each| unroll(function, each));
            canonical::restore(function)?;
            constants::run(function);
            canonical::restore(function)?;
        }
    }
    Ok(())
}

/// It holds no other loop, waits for no other thread, and ends only by `test`.
fn is_plain(function: &Function, nest: &Nest, blocks: Loop, test: BlockId) -> bool {
    let is_plain = |inst: &Inst| match inst.op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        op => op.is_pure() || matches!(op, Op::Atomic(..)),
    };
    blocks.blocks().all(|id| nest.loop_of[id] == nest.loop_of[blocks.header])
        && blocks.exits(function).map(|exit| exit.0).eq([test])
        && blocks.insts(function).all(is_plain)
}

/// Puts a loop of several rounds before it, of which only the last tests the counter. The function has left SSA.
fn unroll(function: &mut Function, &Counted { blocks, counter, step, rounds }: &Counted) {
    let (start, length) = (function.blocks.len(), blocks.blocks().count());
    let in_copy = |id: BlockId, round: u64| start + round as usize * length + id - blocks.header;
    for round in 0..rounds {
        function.blocks.extend_from_within(blocks.blocks());
        function.blocks[in_copy(counter.test, round)].terminator = Terminator::jump(blocks.latch);
        for block in &mut function.blocks[in_copy(blocks.header, round)..] {
            block.terminator.retarget(|to| in_copy(to, (round + u64::from(to == blocks.header)) % rounds));
        }
    }
    // The header starts by copying each of its former parameters from where it arrived.
    let arrival = function.blocks[blocks.header].insts.iter().find(|inst| inst.result() == Some(counter.reg));
    let first = arrival.expect("the header sets its counter").args[0];
    let mut last_test = function.blocks[counter.test].terminator.clone();
    function.blocks.push(function.blocks[blocks.latch].clone());
    let to_the_rest = function.blocks.len() - 1;
    last_test.retarget(|to| if to == blocks.latch { to_the_rest } else { to });

    function.build(|b| {
        let (Counter { bound, order, descends, .. }, steps) =
            (counter, |count| Value::bits(b.type_of(first), count * step));
        b.move_to(blocks.preheader);
        let bound = narrowed(b, bound, b.type_of(first), order);
        // These two see the counter as going up.
        let in_order = |earlier, later| if descends { [later, earlier] } else { [earlier, later] };
        let short_of_bound = |by| if descends { b.add(bound, by) } else { b.sub(bound, by) };
        let [lower, upper] = in_order(first, bound);
        let distance = b.sub(upper, lower);
        let (has_room, end) = match order {
            Some(order) => {
                let has_room = b.and(b.compare(order, lower, upper), b.ult(steps(rounds - 1), distance));
                (has_room, short_of_bound(steps(rounds - 1)))
            }
            None => {
                let left_over = b.binary(Op::Int(IntOp::URem), distance, steps(rounds));
                (b.ule(steps(rounds), distance), short_of_bound(left_over))
            }
        };
        b.terminate(Terminator::Branch(has_room, [start, blocks.header]));

        let after = b.new_block();
        b.move_to(in_copy(counter.test, rounds - 1));
        let [lower, upper] = in_order(b.add(counter.reg, counter.step), end);
        let goes_on = b.compare(order.unwrap_or(Compare::Ne), lower, upper);
        b.terminate(Terminator::Branch(goes_on, [in_copy(blocks.latch, rounds - 1), after]));

        b.move_to(after);
        // Where constants show that no round is left over, this lets the loop itself go.
        if order.is_none() && counter.tests_next {
            let exit =
                last_test.targets().into_iter().find(|&to| to != to_the_rest).expect("it is a way out");
            b.when(b.eq(end, bound), || _ = b.leave(Terminator::jump(exit)));
        }
        b.terminate(last_test);
    });
}

/// The value of type `ty` that is nearest to `bound`.
fn narrowed(b: &Builder, bound: Value, ty: Type, order: Option<Compare>) -> Value {
    let Some(order) = order.filter(|_| b.type_of(bound) != ty) else { return bound };
    let [least, most] =
        if order == Compare::SLt { [i32::MIN.into(), i32::MAX.into()] } else { [0, u32::MAX.into()] };
    b.cast(b.min(order, b.max(order, bound, Value::i64(least)), Value::i64(most)), ty)
}

//! Inlines every call, except those of recursive functions and those that would make the kernel huge.

use std::collections::BTreeMap;
use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::subroutines::{self, Subroutine};
use super::{Job, sroa};
use crate::ir::{Allocation, BlockId, Builder, Function, Inst, Object, Op, Outcome, Reg, Terminator};
use crate::{DEFAULT_STACK_SIZE, Result, canonical, limits};

/// Everything is inlined that can be, if that adds at most this many instructions to [`GROWTH`] times the source's.
const ALLOWANCE: u64 = 3000;
const GROWTH: u64 = 8;

/// Past that, functions with several callers stay apart if they are larger than the first of these that is enough.
const SIZES_KEPT_APART: [u64; 5] = [u64::MAX, 20_000, 2_000, 200, 0];

/// Copies of a function share its arrays of more than this many bytes. Smaller ones may yet become registers.
const SHARED_PRIVATE_SIZE: u64 = 256;

pub fn run(job: &mut Job) -> Result<()> {
    if job.program.functions.len() > 1 {
        let (mut kernel, called) = flatten_all(&job.program.functions)?;
        subroutines::link(&mut kernel, called, job.launch.stack_size.unwrap_or(DEFAULT_STACK_SIZE))?;
        job.program.functions = vec![kernel];
    }
    Ok(())
}

/// Returns the first function, and those that it still calls, by their numbers.
pub fn flatten_all(functions: &[Function]) -> Result<(Function, BTreeMap<usize, Subroutine>)> {
    let apart = kept_apart(functions);
    let mut size = 0;
    let kernel = flatten(functions, 0, &apart, &mut size)?;
    let subroutine = |(&number, &recursive)| {
        Ok((number, Subroutine { function: flatten(functions, number, &apart, &mut size)?, recursive }))
    };
    Ok((kernel, apart.iter().map(subroutine).collect::<Result<_>>()?))
}

fn callees(function: &Function) -> impl Iterator<Item = usize> {
    function.insts().filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
}

fn returns(function: &Function) -> bool {
    function.blocks.iter().any(|block| matches!(block.terminator, Terminator::Return(_)))
}

/// The functions not to inline, and whether each is recursive.
fn kept_apart(functions: &[Function]) -> BTreeMap<usize, bool> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = functions.iter().map(|_| graph.add_node(())).collect();
    let mut callers = vec![0; functions.len()];
    for (caller, function) in functions.iter().enumerate() {
        for callee in callees(function) {
            graph.add_edge(nodes[caller], nodes[callee], ());
            callers[callee] += 1;
        }
    }
    let callees_first = kosaraju_scc(&graph);

    let mut apart = BTreeMap::new();
    for largest in SIZES_KEPT_APART {
        apart.clear();
        let (mut cost_of_call, mut total) = (vec![0_u64; functions.len()], 0_u64);
        for (component, &node) in
            callees_first.iter().flat_map(|nodes| nodes.iter().map(move |node| (nodes, node)))
        {
            let (number, function) = (node.index(), &functions[node.index()]);
            let size = callees(function)
                .fold(function.size(), |size, callee| size.saturating_add(cost_of_call[callee]));
            let recursive = component.len() > 1 || graph.contains_edge(node, node);
            if recursive || (callers[number] > 1 && size > largest) {
                apart.insert(number, recursive);
            }
            if number == 0 || apart.contains_key(&number) || !returns(function) {
                total = total.saturating_add(size);
            } else {
                cost_of_call[number] = size;
            }
        }
        if total <= ALLOWANCE + GROWTH * functions.iter().map(Function::size).sum::<u64>() {
            break;
        }
    }
    apart
}

fn flatten(
    functions: &[Function],
    root: usize,
    apart: &BTreeMap<usize, bool>,
    size: &mut u64,
) -> Result<Function> {
    let mut function = functions[root].clone();
    let mut large_privates = FxHashMap::default();
    // A function that never returns needs only one copy, however many calls there are.
    let mut dead_ends = FxHashMap::<usize, Instance>::default();
    let mut done = 0;
    while done < function.blocks.len() {
        let fresh = std::mem::replace(&mut done, function.blocks.len())..done;
        function.rewrite_blocks(fresh, |b, inst| {
            let Op::Call(number) = inst.op else { return Outcome::Keep };
            if apart.contains_key(&number) || limits::INSTRUCTIONS.check(*size).is_err() {
                return Outcome::Keep;
            }
            let (callee, after) = (&functions[number], b.new_block());
            let mut copy = || {
                *size += callee.size();
                splice(b, callee, &inst.results, after, |index, allocation| {
                    match allocation.size > SHARED_PRIVATE_SIZE {
                        true => *large_privates
                            .entry((number, index))
                            .or_insert_with(|| b.new_private(allocation)),
                        false => b.new_private(allocation),
                    }
                })
            };
            let instance =
                if returns(callee) { copy() } else { dead_ends.entry(number).or_insert_with(copy).clone() };
            instance.parameters.iter().zip(&inst.args).for_each(|(&parameter, &arg)| b.set(parameter, arg));
            b.jump(instance.blocks.start);
            b.move_to(after);
            Outcome::Remove
        });
    }
    limits::INSTRUCTIONS.check(*size)?;
    canonical::restore(&mut function)?;
    sroa::promote(&mut function)?;
    Ok(function)
}

/// A copy of one function's body inside another.
#[derive(Clone)]
pub struct Instance {
    /// The first is its entry.
    pub blocks: Range<BlockId>,
    pub parameters: Vec<Reg>,
    first_reg: u32,
}

impl Instance {
    /// What a register of the original is called here.
    pub fn reg(&self, original: Reg) -> Reg {
        Reg(self.first_reg + original.0)
    }
}

/// Appends a copy of `callee` that returns by setting `results` and jumping to `after`.
pub fn splice(
    b: &Builder,
    callee: &Function,
    results: &[Reg],
    after: BlockId,
    mut place_private: impl FnMut(usize, Allocation) -> u32,
) -> Instance {
    let privates: Vec<_> = callee
        .privates
        .iter()
        .enumerate()
        .map(|(index, &allocation)| place_private(index, allocation))
        .collect();
    b.edit(|function| {
        let first_block = function.blocks.len();
        let blocks = first_block..first_block + callee.blocks.len();
        let mut instance =
            Instance { blocks, parameters: Vec::new(), first_reg: function.types.len() as u32 };
        instance.parameters = callee.parameters.iter().map(|&reg| instance.reg(reg)).collect();
        function.types.extend(&callee.types);

        for mut block in callee.blocks.iter().cloned() {
            block.rename(|reg| instance.reg(reg));
            for inst in &mut block.insts {
                if let Op::Address(Object::Private(index)) = &mut inst.op {
                    *index = privates[*index as usize];
                }
            }
            block.terminator.retarget(|target| first_block + target);
            if let Terminator::Return(values) = &block.terminator {
                block
                    .insts
                    .extend(results.iter().zip(values).map(|(&result, &value)| Inst::copy(result, value)));
                block.terminator = Terminator::jump(after);
            }
            function.blocks.push(block);
        }
        instance
    })
}

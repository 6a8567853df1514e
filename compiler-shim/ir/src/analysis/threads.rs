//! The values and branches that depend on a thread's index alone, worked out for every thread of a block.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::definitions::Definitions;
use super::nest::Nest;
use crate::ir::*;

const MOST_THREADS: u32 = 1024;

/// A longer chain of instructions is not followed.
const MOST_DEPTH: u32 = 24;

/// A value in each thread.
pub type Table = Rc<[u64]>;

/// One bit for each thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ThreadSet([u64; MOST_THREADS as usize / 64]);

impl ThreadSet {
    fn of(threads: impl Iterator<Item = bool>) -> Self {
        let mut set = Self::default();
        threads
            .enumerate()
            .for_each(|(thread, is_in)| set.0[thread / 64] |= u64::from(is_in) << (thread % 64));
        set
    }

    fn has(&self, thread: usize) -> bool {
        self.0[thread / 64] >> (thread % 64) & 1 != 0
    }

    pub fn members(self) -> impl Iterator<Item = usize> {
        (0..MOST_THREADS as usize).filter(move |&thread| self.has(thread))
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub fn meets(self, other: Self) -> bool {
        self.intersection(other) != Self::default()
    }

    fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    /// The lanes that it has of each warp.
    pub fn warps(self, lanes: u32) -> impl Iterator<Item = u64> {
        (0..MOST_THREADS)
            .step_by(lanes as usize)
            .map(move |first| self.0[first as usize / 64] >> (first % 64) & low_bits(lanes))
    }
}

pub struct Threads<'a> {
    function: &'a Function,
    definitions: &'a Definitions<'a>,
    lanes: u32,
    /// The block's size, if threads' indexes follow from it. Lanes' numbers always do.
    shape: Option<[u32; 3]>,
    /// The shape is the block's own, and not just one that holds it.
    is_exact: bool,
    /// Each table, or the depth within which none was found.
    tables: RefCell<FxHashMap<Reg, Result<Table, u32>>>,
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// For each block, the threads that may run it.
    pub in_blocks: Vec<ThreadSet>,
}

impl<'a> Threads<'a> {
    /// A kernel that never asks for `y` or `z` is taken to have blocks of one row, if their size is not known.
    pub fn new(
        function: &'a Function,
        definitions: &'a Definitions<'a>,
        lanes: u32,
        block: Option<[u32; 3]>,
    ) -> Self {
        let block = block.filter(|sizes| {
            sizes.iter().map(|&size| u128::from(size)).product::<u128>() <= MOST_THREADS.into()
        });
        let has_rows = function.has(|op| matches!(op, Op::Geometry(Geometry::ThreadIdx, 1..)));
        let shape = block.or((!has_rows).then_some([MOST_THREADS, 1, 1]));
        let (predecessors, in_blocks) =
            (function.predecessors(), vec![ThreadSet::default(); function.blocks.len()]);
        let mut threads = Self {
            function,
            definitions,
            lanes,
            shape,
            is_exact: block.is_some(),
            tables: RefCell::default(),
            predecessors,
            in_blocks,
        };
        threads.follow_branches();
        threads
    }

    pub fn knows_indexes(&self) -> bool {
        self.shape.is_some()
    }

    /// Whether no two lanes of a warp have the same `threadIdx.x`.
    pub fn lanes_differ_in_x(&self) -> bool {
        self.shape.is_some_and(|[x, y, z]| x >= self.lanes || y * z == 1)
    }

    fn count(&self) -> u32 {
        self.shape.map_or(MOST_THREADS, |sizes| sizes.iter().product())
    }

    pub fn table(&self, value: Value) -> Option<Table> {
        self.table_within(value, MOST_DEPTH)
    }

    fn table_within(&self, value: Value, depth: u32) -> Option<Table> {
        let reg = match value {
            Value::Const(_, bits) => return Some((0..self.count()).map(|_| bits).collect()),
            Value::Reg(reg) => reg,
        };
        match self.tables.borrow().get(&reg) {
            Some(Ok(table)) => return Some(table.clone()),
            Some(&Err(tried)) if tried >= depth => return None,
            _ => {}
        }
        let table = match self.definitions.inst(reg) {
            _ if depth == 0 => None,
            Some(inst) => self.compute(inst, depth - 1),
            None => self.choose(reg, depth - 1),
        };
        self.tables.borrow_mut().insert(reg, table.clone().ok_or(depth));
        table
    }

    /// A parameter has a table if each thread can bring it only one value.
    fn choose(&self, parameter: Reg, depth: u32) -> Option<Table> {
        let id = self.definitions.block(parameter);
        let from = Some(&self.predecessors[id]).filter(|from| from.last().is_some_and(|&last| last < id))?;
        let mut chosen = vec![None; self.count() as usize];
        for (&value, &from) in self.definitions.incoming(parameter).iter().zip(from) {
            if self.definitions.is_undefined(value) {
                continue;
            }
            let table = self.table_within(value, depth)?;
            for thread in (0..chosen.len()).filter(|&thread| self.in_blocks[from].has(thread)) {
                if *chosen[thread].get_or_insert(table[thread]) != table[thread] {
                    return None;
                }
            }
        }
        Some(chosen.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn compute(&self, inst: &Inst, depth: u32) -> Option<Table> {
        let each =
            |value: &dyn Fn(u32) -> u32| Some((0..self.count()).map(|thread| value(thread).into()).collect());
        match inst.op {
            Op::Intrinsic(Intrinsic::LaneId) => each(&|thread| thread % self.lanes),
            Op::Geometry(Geometry::ThreadIdx, axis) => {
                let (sizes, axis) = (self.shape?, usize::from(axis));
                each(&|thread| thread / sizes[..axis].iter().product::<u32>() % sizes[axis])
            }
            Op::Geometry(Geometry::BlockDim, axis) => {
                let sizes = self.shape.filter(|_| self.is_exact)?;
                each(&|_| sizes[usize::from(axis)])
            }
            op if op.is_pure() && inst.results.len() == 1 => {
                let tables =
                    inst.args.iter().map(|&arg| self.table_within(arg, depth)).collect::<Option<Vec<_>>>()?;
                let (ty, mut args) = (self.function.type_of(inst.results[0]), inst.args.clone());
                let in_thread = |thread: usize| {
                    for (arg, table) in args.iter_mut().zip(&tables) {
                        *arg = Value::Const(self.function.type_of(*arg), table[thread]);
                    }
                    evaluate(op, ty, &args)
                };
                (0..self.count() as usize).map(in_thread).collect()
            }
            _ => None,
        }
    }

    fn follow_branches(&mut self) {
        self.in_blocks[0] = ThreadSet::of((0..self.count()).map(|_| true));
        for (id, block) in self.function.blocks.iter().enumerate() {
            for (way, to) in block.terminator.targets().into_iter().enumerate().filter(|&(_, to)| to > id) {
                let mut threads = self.in_blocks[id];
                if let Terminator::Branch(condition, _) = block.terminator {
                    for (part, holds) in implied(self.definitions, condition, way == 0) {
                        let having = self
                            .table(part)
                            .map(|table| ThreadSet::of(table.iter().map(|&bit| (bit != 0) == holds)));
                        threads = having.map_or(threads, |having| threads.intersection(having));
                    }
                }
                self.in_blocks[to] = self.in_blocks[to].union(threads);
            }
        }
    }
}

/// The conditions whose truth is known because a branch has led to `block`.
pub fn known_on_entry(
    function: &Function,
    nest: &Nest,
    definitions: &Definitions,
    block: BlockId,
) -> Vec<(Value, bool)> {
    match nest.predecessors[block].first().map(|&from| &function.blocks[from].terminator) {
        Some(&Terminator::Branch(condition, [yes, _])) => implied(definitions, condition, yes == block),
        _ => Vec::new(),
    }
}

/// The conditions whose truth is known if that of `condition` is `holds`, itself among them.
fn implied(definitions: &Definitions, condition: Value, holds: bool) -> Vec<(Value, bool)> {
    let (mut known, mut next) = (vec![(condition, holds)], 0);
    while let Some(&(value, holds)) = known.get(next).filter(|_| next < MOST_DEPTH as usize) {
        match definitions.inst(value).map(|inst| (inst.op, &inst.args[..], holds)) {
            Some((Op::Int(IntOp::And), &[x, y], true) | (Op::Int(IntOp::Or), &[x, y], false)) => {
                known.extend([(x, holds), (y, holds)])
            }
            Some((Op::Select, &[x, y, Value::FALSE], true) | (Op::Select, &[x, Value::TRUE, y], false)) => {
                known.extend([(x, holds), (y, holds)])
            }
            Some((Op::Int(IntOp::Xor), &[x, Value::TRUE], _)) => known.push((x, !holds)),
            _ => {}
        }
        next += 1;
    }
    known
}

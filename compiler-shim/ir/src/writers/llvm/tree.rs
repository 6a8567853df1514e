//! A structured kernel as a tree of guards and loops.

use std::cell::Cell;

use crate::analysis::nest::Nest;
use crate::ir::{BlockId, Function, Inst, Op, Reg, Terminator, Type, Value};
use crate::{Error, Result};

pub enum Node {
    Inst(Inst),
    Guard(Guard),
    Loop(Loop),
}

/// It holds where `value` equals `wanted`.
#[derive(Clone, Copy)]
pub struct Condition {
    pub value: Value,
    pub wanted: bool,
}

/// A register that is `inside` for the lanes that come from the body of a guard or loop, and `outside` for others.
#[derive(Clone, Copy)]
pub struct Merge {
    pub reg: Reg,
    pub inside: Value,
    pub outside: Value,
}

pub struct Guard {
    pub condition: Condition,
    pub body: Vec<Node>,
    pub merges: Vec<Merge>,
    /// The block's other warps may run while one is inside.
    pub suspends: Cell<bool>,
}

/// It runs once, and again while the condition holds.
pub struct Loop {
    pub merges: Vec<Merge>,
    pub body: Vec<Node>,
    pub condition: Condition,
    /// The registers that hold, after the loop, the last of each lane's values.
    pub results: Vec<(Reg, Reg)>,
    pub suspends: Cell<bool>,
}

pub struct Tree {
    pub nodes: Vec<Node>,
    /// The type of each register, and the instruction that sets it.
    pub types: Vec<Type>,
    definitions: Vec<Option<Inst>>,
}

/// Calls `visit` with each node, before those inside it.
pub fn walk<'a>(nodes: &'a [Node], visit: &mut impl FnMut(&'a Node)) {
    for node in nodes {
        visit(node);
        walk(node.body(), visit);
    }
}

/// Whether any of the nodes, at any depth, is `wanted`.
pub fn has(nodes: &[Node], wanted: &impl Fn(&Node) -> bool) -> bool {
    nodes.iter().any(|node| wanted(node) || has(node.body(), wanted))
}

pub fn has_op(nodes: &[Node], wanted: impl Fn(Op) -> bool) -> bool {
    has(nodes, &|node| matches!(node, Node::Inst(inst) if wanted(inst.op)))
}

impl Node {
    /// The values that it reads, apart from those that the nodes inside it read.
    pub fn inputs(&self) -> Vec<Value> {
        let (condition, merges, results) = match self {
            Self::Inst(inst) => return inst.args.to_vec(),
            Self::Guard(guard) => (guard.condition, &guard.merges, &[][..]),
            Self::Loop(repeat) => (repeat.condition, &repeat.merges, &repeat.results[..]),
        };
        let merged = merges.iter().flat_map(|merge| [merge.inside, merge.outside]);
        merged.chain([condition.value]).chain(results.iter().map(|result| result.1.into())).collect()
    }

    pub fn body(&self) -> &[Self] {
        match self {
            Self::Inst(_) => &[],
            Self::Guard(Guard { body, .. }) | Self::Loop(Loop { body, .. }) => body,
        }
    }
}

impl Tree {
    pub fn new(function: &Function) -> Result<Self> {
        let nest = Nest::new(function);
        let count = function.types.len();
        let renamed = (0..count as u32).map(|reg| Reg(reg).into()).collect();
        let mut reader = Reader {
            function,
            nest: &nest,
            types: function.types.clone(),
            renamed,
            last_uses: vec![0; count],
        };
        for (id, block) in function.blocks.iter().enumerate() {
            block.used_regs().for_each(|reg| reader.last_uses[reg.index()] = id);
        }
        let (nodes, _) = reader.region(0, function.blocks.len(), None)?;
        let mut definitions = vec![None; reader.types.len()];
        walk(&nodes, &mut |node| {
            if let Node::Inst(inst) = node {
                inst.results.iter().for_each(|reg| definitions[reg.index()] = Some(inst.clone()));
            }
        });
        Ok(Self { nodes, types: reader.types, definitions })
    }

    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        match value.into() {
            Value::Reg(reg) => self.types[reg.index()],
            Value::Const(ty, _) => ty,
        }
    }

    pub fn definition(&self, value: impl Into<Value>) -> Option<&Inst> {
        self.definitions[value.into().reg()?.index()].as_ref()
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.definition(value).is_some_and(|inst| inst.op == Op::Undefined)
    }
}

struct Reader<'a> {
    function: &'a Function,
    nest: &'a Nest,
    types: Vec<Type>,
    /// For each of the function's registers: the last block that reads it, and what stands for it now.
    last_uses: Vec<BlockId>,
    renamed: Vec<Value>,
}

/// How a region ends.
enum End {
    Jump(Vec<Value>),
    /// At the bottom of its loop, with the block that follows the loop.
    Bottom(Condition, BlockId),
}

fn unstructured() -> Error {
    Error::Unsupported("control flow that is not structured, on this device".into())
}

impl Reader<'_> {
    fn value(&self, value: Value) -> Value {
        value.reg().map_or(value, |reg| self.renamed[reg.index()])
    }

    fn new_reg(&mut self, like: Reg) -> Reg {
        self.types.push(self.types[like.index()]);
        Reg(self.types.len() as u32 - 1)
    }

    fn insts(&self, block: BlockId) -> impl Iterator<Item = Node> {
        self.function.blocks[block].insts.iter().map(|inst| {
            Node::Inst(Inst { args: inst.args.iter().map(|&arg| self.value(arg)).collect(), ..inst.clone() })
        })
    }

    /// Reads from `block` up to a jump to `end`, or to the branch to the `latch` of the loop whose body this is.
    fn region(
        &mut self,
        mut block: BlockId,
        end: BlockId,
        latch: Option<BlockId>,
    ) -> Result<(Vec<Node>, End)> {
        let mut nodes = Vec::new();
        loop {
            nodes.extend(self.insts(block));
            block = match self.function.blocks[block].terminator {
                Terminator::Jump(target, ref values) => {
                    let values: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
                    if target == end {
                        return Ok((nodes, End::Jump(values)));
                    } else if target <= block {
                        // A loop that never ends.
                        return Ok((nodes, End::Bottom(Condition { value: Value::TRUE, wanted: true }, end)));
                    } else if let Some(latch) = self.nest.headed_by(target).map(|found| found.latch) {
                        self.read_loop(target, latch, values, &mut nodes)?
                    } else {
                        let parameters = &self.function.blocks[target].parameters;
                        parameters
                            .iter()
                            .zip(values)
                            .for_each(|(reg, value)| self.renamed[reg.index()] = value);
                        target
                    }
                }
                Terminator::Branch(value, targets) => {
                    let value = self.value(value);
                    if let Some(side) = targets.iter().position(|&target| Some(target) == latch) {
                        // What the latch computes is pure, so the lanes that leave may as well compute it too.
                        let latch = &self.function.blocks[targets[side]];
                        latch
                            .insts
                            .iter()
                            .all(|inst| inst.op.is_pure())
                            .then_some(())
                            .ok_or_else(unstructured)?;
                        nodes.extend(self.insts(targets[side]));
                        return Ok((
                            nodes,
                            End::Bottom(Condition { value, wanted: side == 0 }, targets[1 - side]),
                        ));
                    }
                    self.read_branch(block, value, targets, &mut nodes)?
                }
                Terminator::Exit | Terminator::Return(_) => return Ok((nodes, End::Jump(Vec::new()))),
                Terminator::Switch { .. } => return Err(unstructured()),
            };
            if block == self.function.blocks.len() {
                return Ok((nodes, End::Jump(Vec::new())));
            }
        }
    }

    /// Returns the block that follows.
    fn read_loop(
        &mut self,
        header: BlockId,
        latch: BlockId,
        first: Vec<Value>,
        nodes: &mut Vec<Node>,
    ) -> Result<BlockId> {
        let blocks = &self.function.blocks;
        let (body, End::Bottom(condition, after)) = self.region(header, blocks.len(), Some(latch))? else {
            return Err(unstructured());
        };
        let inputs = blocks[header].parameters.iter().zip(first).zip(blocks[latch].terminator.args());
        let merges = inputs
            .map(|((&reg, outside), &inside)| Merge { reg, inside: self.value(inside), outside })
            .collect();
        let mut results = Vec::new();
        for reg in blocks[header..=latch].iter().flat_map(|block| block.defined_regs()) {
            if let (true, Value::Reg(inner)) = (self.last_uses[reg.index()] > latch, self.value(reg.into())) {
                let result = self.new_reg(reg);
                results.push((result, inner));
                self.renamed[reg.index()] = result.into();
            }
        }
        nodes.push(Node::Loop(Loop { merges, body, condition, results, suspends: false.into() }));
        Ok(after)
    }

    /// Each arm that does anything becomes a guard. Returns the block at which they meet.
    fn read_branch(
        &mut self,
        block: BlockId,
        value: Value,
        arms: [BlockId; 2],
        nodes: &mut Vec<Node>,
    ) -> Result<BlockId> {
        let count = self.function.blocks.len();
        let is_join = |&id: &BlockId| {
            self.nest.dominators.immediate[id] == block && self.nest.predecessors[id].len() > 1
        };
        let join = (arms[0].max(arms[1])..count).find(is_join).unwrap_or(count);
        let parameters = self.function.blocks.get(join).map_or(&[][..], |join| &join.parameters);
        let mut read = |arm| match self.region(arm, join, None)? {
            (body, End::Jump(values)) if values.len() == parameters.len() => Ok((body, values)),
            _ => Err(unstructured()),
        };
        let (mut main, mut other) = ((true, read(arms[0])?), (false, read(arms[1])?));
        if main.1.0.len() < other.1.0.len() {
            std::mem::swap(&mut main, &mut other);
        }
        let mut guard =
            |(wanted, (body, inside)): (bool, (Vec<Node>, Vec<Value>)), regs: &[Reg], outside: Vec<Value>| {
                let merges = regs.iter().zip(inside).zip(outside).map(|((&reg, inside), outside)| Merge {
                    reg,
                    inside,
                    outside,
                });
                let condition = Condition { value, wanted };
                nodes.push(Node::Guard(Guard {
                    condition,
                    body,
                    merges: merges.collect(),
                    suspends: false.into(),
                }));
            };
        if other.1.0.is_empty() {
            guard(main, parameters, other.1.1);
        } else {
            let halfway: Vec<_> = parameters.iter().map(|&reg| self.new_reg(reg)).collect();
            guard(
                other,
                &halfway,
                parameters.iter().map(|reg| Value::Const(self.types[reg.index()], 0)).collect(),
            );
            guard(main, parameters, halfway.into_iter().map(Value::from).collect());
        }
        Ok(join)
    }
}

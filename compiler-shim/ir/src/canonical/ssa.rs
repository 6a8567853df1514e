//! Into SSA form and out of it.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::analysis::nest::Nest;
use crate::ir::{BlockId, Function, Inst, Op, Reg, Terminator, Type, Value};
use crate::{Result, limits};

/// Replaces block parameters with copies, after which edges can be changed freely.
pub fn leave_ssa(function: &mut Function) {
    // A jump may pass one parameter's value to another, so each has a second register to arrive in.
    let mut arrivals = Vec::new();
    for id in 0..function.blocks.len() {
        let parameters = std::mem::take(&mut function.blocks[id].parameters);
        let regs: Vec<_> = parameters.iter().map(|&reg| function.new_reg(function.type_of(reg))).collect();
        let copies =
            parameters.into_iter().zip(&regs).map(|(parameter, &reg)| Inst::copy(parameter, reg.into()));
        function.blocks[id].insts.splice(..0, copies);
        arrivals.push(regs);
    }
    for block in &mut function.blocks {
        if let Terminator::Jump(target, values) = &mut block.terminator {
            block.insts.extend(
                arrivals[*target].iter().zip(values.drain(..)).map(|(&reg, value)| Inst::copy(reg, value)),
            );
        }
    }
}

/// Gives each assignment a register of its own. The blocks must be arranged.
pub fn construct(function: &mut Function) -> Result<()> {
    let nest = Nest::new(function);
    let mut renamer = Renamer::default();
    let variables = renamer.rename_within_blocks(function);
    let mut scratch = vec![Visit::default(); function.blocks.len()];
    for (number, variable) in (1..).zip(&variables).filter(|(_, variable)| !variable.reads.is_empty()) {
        renamer.connect(function, &nest, variable, number, &mut scratch)?;
    }
    while renamer.find_trivial_parameters(function, &nest) {}

    for arg in function.blocks.iter_mut().flat_map(|block| block.args_mut()) {
        *arg = renamer.resolve(*arg);
    }
    let undefined = renamer.undefined.values().map(|&reg| Inst::new(Op::Undefined, &[reg], &[]));
    function.blocks[0].insts.splice(..0, undefined);
    function.types = renamer.types;
    Ok(())
}

/// One of the old registers.
#[derive(Clone)]
struct Variable {
    ty: Type,
    /// What it holds at the end of each block that sets it, in order.
    writes: SmallVec<[(BlockId, Value); 1]>,
    /// The stand-in for what it holds at the start of each block that reads it before setting it.
    reads: SmallVec<[(BlockId, Reg); 1]>,
}

impl Variable {
    fn write(&mut self, block: BlockId, value: Value) {
        match self.writes.last_mut() {
            Some(last) if last.0 == block => last.1 = value,
            _ => self.writes.push((block, value)),
        }
    }

    /// Its last value in the first block from `block` on that sets it.
    fn next_write(&self, block: BlockId) -> Option<(BlockId, Value)> {
        self.writes.get(self.writes.partition_point(|write| write.0 < block)).copied()
    }

    fn written_in(&self, block: BlockId) -> Option<Value> {
        self.next_write(block).filter(|write| write.0 == block).map(|write| write.1)
    }
}

/// What is known at a block's start of the variable with this number.
#[derive(Clone, Copy, Default)]
struct Visit {
    variable: usize,
    value: Option<Value>,
}

#[derive(Default)]
struct Renamer {
    types: Vec<Type>,
    /// For each new register, the block that sets it, and the value that it turned out to stand for.
    homes: Vec<BlockId>,
    aliases: Vec<Option<Value>>,
    undefined: BTreeMap<Type, Reg>,
    work: u64,
}

impl Renamer {
    fn new_reg(&mut self, ty: Type, home: BlockId) -> Reg {
        self.types.push(ty);
        self.homes.push(home);
        self.aliases.push(None);
        Reg(self.types.len() as u32 - 1)
    }

    fn undefined(&mut self, ty: Type) -> Value {
        if !self.undefined.contains_key(&ty) {
            let reg = self.new_reg(ty, 0);
            self.undefined.insert(ty, reg);
        }
        self.undefined[&ty].into()
    }

    fn resolve(&mut self, start: Value) -> Value {
        let alias = |aliases: &[Option<Value>], value: Value| aliases[value.reg()?.index()];
        let end =
            std::iter::successors(Some(start), |&value| alias(&self.aliases, value)).last().unwrap_or(start);
        // Shortening the chain keeps the whole job linear.
        let mut value = start;
        while let (Value::Reg(reg), Some(next)) = (value, alias(&self.aliases, value)) {
            (self.aliases[reg.index()], value) = (Some(end), next);
        }
        end
    }

    fn read(&mut self, variables: &mut [Variable], block: BlockId, arg: &mut Value) {
        let Value::Reg(reg) = *arg else { return };
        let variable = &mut variables[reg.index()];
        *arg = match (variable.writes.last(), variable.reads.last()) {
            (Some(&(at, value)), _) if at == block => value,
            (_, Some(&(at, stand_in))) if at == block => stand_in.into(),
            _ => {
                let stand_in = self.new_reg(variable.ty, block);
                variable.reads.push((block, stand_in));
                stand_in.into()
            }
        };
    }

    fn write(&mut self, variables: &mut [Variable], block: BlockId, result: &mut Reg) {
        let variable = &mut variables[result.index()];
        *result = self.new_reg(variable.ty, block);
        variable.write(block, (*result).into());
    }

    fn rename_within_blocks(&mut self, function: &mut Function) -> Vec<Variable> {
        let variable = |&ty| Variable { ty, writes: SmallVec::new(), reads: SmallVec::new() };
        let mut variables: Vec<_> = function.types.iter().map(variable).collect();
        function.parameters.iter_mut().for_each(|reg| self.write(&mut variables, 0, reg));
        for (id, block) in function.blocks.iter_mut().enumerate() {
            block.insts.retain_mut(|inst| {
                inst.args.iter_mut().for_each(|arg| self.read(&mut variables, id, arg));
                let value = match inst.op {
                    Op::Copy => inst.args[0],
                    Op::Undefined => self.undefined(variables[inst.results[0].index()].ty),
                    _ => {
                        inst.results.iter_mut().for_each(|reg| self.write(&mut variables, id, reg));
                        return true;
                    }
                };
                variables[inst.results[0].index()].write(id, value);
                false
            });
            block.terminator.args_mut().iter_mut().for_each(|arg| self.read(&mut variables, id, arg));
        }
        variables
    }

    /// Finds the value of each of the variable's stand-ins, and adds parameters where different values meet.
    fn connect(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        variable: &Variable,
        number: usize,
        visits: &mut [Visit],
    ) -> Result<()> {
        if let [(home, value)] = variable.writes[..]
            && variable.reads.iter().all(|read| read.0 != home && nest.dominators.dominates(home, read.0))
        {
            variable.reads.iter().for_each(|read| self.aliases[read.1.index()] = Some(value));
            return Ok(());
        }

        let (mut live, mut pending) = (Vec::new(), Vec::from_iter(variable.reads.iter().map(|read| read.0)));
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut visits[block].variable, number) != number {
                live.push(block);
                pending.extend(
                    nest.predecessors[block].iter().filter(|&&from| variable.written_in(from).is_none()),
                );
                self.work += nest.predecessors[block].len() as u64;
            }
        }
        limits::LIVE_RANGES.check(self.work)?;
        live.sort_unstable();

        let at_end = |visits: &[Visit], block: BlockId| {
            variable.written_in(block).or(visits[block].value).expect("a predecessor comes first")
        };
        let mut joins = Vec::new();
        for block in live {
            let from = &nest.predecessors[block];
            let agree = match nest.headed_by(block) {
                Some(each) => variable.next_write(block).is_none_or(|write| write.0 > each.latch),
                None => from.iter().all(|&each| at_end(visits, each) == at_end(visits, from[0])),
            };
            visits[block].value = Some(match from.first() {
                None => self.undefined(variable.ty),
                Some(&first) if agree => at_end(visits, first),
                Some(_) => {
                    let parameter = self.new_reg(variable.ty, block);
                    function.blocks[block].parameters.push(parameter);
                    joins.push(block);
                    parameter.into()
                }
            });
        }
        for &from in joins.iter().flat_map(|&join| &nest.predecessors[join]) {
            if let Terminator::Jump(_, values) = &mut function.blocks[from].terminator {
                values.push(at_end(visits, from));
            }
        }
        variable.reads.iter().for_each(|&(block, reg)| self.aliases[reg.index()] = visits[block].value);
        Ok(())
    }

    /// Makes an alias of each parameter that can only be one value. Returns whether there was any.
    fn find_trivial_parameters(&mut self, function: &Function, nest: &Nest) -> bool {
        let mut found = false;
        for (id, block) in function.blocks.iter().enumerate() {
            for (position, &parameter) in block.parameters.iter().enumerate() {
                if self.aliases[parameter.index()].is_some() {
                    continue;
                }
                let undefined = self.undefined(self.types[parameter.index()]);
                let passed = nest.predecessors[id]
                    .iter()
                    .map(|&from| function.blocks[from].terminator.args()[position]);
                let mut values = passed
                    .map(|value| self.resolve(value))
                    .filter(|&value| value != parameter.into() && value != undefined);
                let first = values.next().unwrap_or(undefined);
                if !values.all(|value| value == first) {
                    continue;
                }
                let home = first.reg().map_or(0, |reg| self.homes[reg.index()]);
                if home != id && nest.dominators.dominates(home, id) {
                    self.aliases[parameter.index()] = Some(first);
                    found = true;
                }
            }
        }
        found
    }
}

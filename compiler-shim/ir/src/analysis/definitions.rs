//! Where each register of a function in SSA form is set.

use smallvec::SmallVec;

use crate::ir::{BlockId, Function, Inst, Op, Reg, Value};

pub struct Definitions<'a> {
    blocks: Vec<BlockId>,
    insts: Vec<Option<&'a Inst>>,
    incoming: Vec<SmallVec<[Value; 2]>>,
}

impl<'a> Definitions<'a> {
    pub fn new(function: &'a Function) -> Self {
        let count = function.types.len();
        let (mut blocks, mut insts) = (vec![0; count], vec![None; count]);
        for (id, block) in function.blocks.iter().enumerate() {
            block.defined_regs().for_each(|reg| blocks[reg.index()] = id);
            for inst in &block.insts {
                inst.results.iter().for_each(|reg| insts[reg.index()] = Some(inst));
            }
        }
        let mut incoming = vec![SmallVec::new(); count];
        function.passed_values().for_each(|(parameter, value)| incoming[parameter.index()].push(value));
        Self { blocks, insts, incoming }
    }

    /// A constant counts as set in the entry block.
    pub fn block(&self, value: impl Into<Value>) -> BlockId {
        value.into().reg().map_or(0, |reg| self.blocks[reg.index()])
    }

    /// The instruction that computes `value`, if it is no constant or parameter.
    pub fn inst(&self, value: impl Into<Value>) -> Option<&'a Inst> {
        self.insts[value.into().reg()?.index()]
    }

    /// What a block parameter is given, in the order of the block's predecessors.
    pub fn incoming(&self, reg: Reg) -> &[Value] {
        &self.incoming[reg.index()]
    }

    /// The values from which `reg` is computed or chosen.
    pub fn sources(&self, reg: Reg) -> &[Value] {
        self.inst(reg).map_or(self.incoming(reg), |inst| &inst.args)
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.inst(value).is_some_and(|inst| inst.op == Op::Undefined)
    }
}

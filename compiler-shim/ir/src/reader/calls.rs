//! Reads direct calls, and turns an indirect one into a switch over the functions that it could reach.

use rspirv::spirv::Op;

use super::constants::function_address;
use super::function::FunctionReader;
use super::index::Instruction;
use super::{Callee, Id, amd, malformed};
use crate::ir::{self, Inst, Terminator, Type, Value, Values};
use crate::log::Fault;
use crate::{Error, Result, runtime_functions};

impl FunctionReader<'_> {
    pub fn call(&mut self, inst: Instruction) -> Result<Values> {
        let source = self.source;
        let (callee, operands) = (source.function(inst.operand(0)?)?, inst.operands_from(1));
        let name = source.index.name(callee.id);
        // llc's own bodies for some intrinsics are slow or wrong, so known names come first.
        if let Some(values) = self.llvm_intrinsic(name, operands)? {
            return Ok(values);
        }
        if (name == amd::ASSERT_FAIL || !self.has_body(callee))
            && let Some(values) = self.amd_import(name, operands, callee.ty)?
        {
            return Ok(values);
        }
        if !self.has_body(callee) {
            return self.import(name, operands)?.ok_or_else(|| Error::Undefined(name.into()));
        }
        let args = self.all_values(operands)?;
        self.call_defined(callee, &args)
    }

    fn has_body(&self, function: Instruction) -> bool {
        let last = self.source.parameters(function).last().unwrap_or(function);
        self.source.index.at(last.end).is_ok_and(|next| next.op != Op::FunctionEnd)
    }

    fn parameter_types(&mut self, function: Instruction) -> Result<Vec<Type>> {
        let mut types = Vec::new();
        for parameter in self.source.parameters(function) {
            let scalars = self.types_of(parameter.ty)?;
            self.reached.charge(1 + scalars.len())?;
            types.extend(scalars);
        }
        Ok(types)
    }

    fn call_defined(&mut self, callee: Instruction, args: &[Value]) -> Result<Values> {
        let (b, types) = (self.b, self.parameter_types(callee)?);
        if types.len() != args.len() {
            return Err(malformed(format!("a call passes the wrong number of arguments to %{}", callee.id)));
        }
        let call = Inst {
            op: ir::Op::Call(self.reached.function(Callee::Defined(callee.id))),
            results: self.types_of(callee.ty)?.into_iter().map(|ty| b.new_reg(ty)).collect(),
            location: Default::default(),
            args: args.iter().zip(types).map(|(&arg, ty)| b.cast(arg, ty)).collect(),
        };
        let results = call.results.iter().map(|&reg| reg.into()).collect();
        b.push(call);
        Ok(results)
    }

    fn can_reach(&mut self, id: Id, args: &[Type], results: &[Type]) -> Result<bool> {
        let function = self.source.function(id)?;
        Ok(self.has_body(function)
            && self.parameter_types(function)? == args
            && self.types_of(function.ty)? == results)
    }

    pub fn indirect_call(&mut self, inst: Instruction) -> Result<Values> {
        let (b, source) = (self.b, self.source);
        let (value, args) =
            (self.value(inst.operand(0)?, Type::I64)?, self.all_values(inst.operands_from(1))?);
        let (arg_types, result_types) =
            (args.iter().map(|&arg| b.type_of(arg)).collect::<Vec<_>>(), self.types_of(inst.ty)?);
        let results: Vec<_> = result_types.iter().map(|&ty| b.new_reg(ty)).collect();
        let (start, default, after) = (b.current_block(), b.new_block(), b.new_block());
        let mut cases = Vec::new();
        for &id in &source.pointed_to {
            self.reached.charge(1)?;
            if self.can_reach(id, &arg_types, &result_types)? {
                b.move_to(b.new_block());
                cases.push((function_address(id), b.current_block()));
                let values = self.call_defined(source.function(id)?, &args)?;
                results.iter().zip(values).for_each(|(&result, value)| b.set(result, value));
                b.jump(after);
            }
        }
        b.move_to(start);
        b.terminate(Terminator::Switch { value, cases, default });
        b.move_to(default);
        runtime_functions::fault(b, Fault::BadCall);
        b.move_to(after);
        Ok(results.into_iter().map(Value::from).collect())
    }
}

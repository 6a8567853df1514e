//! Makes a load through a choice of pointers a choice of loads, where some lead into by-value parameters.
//!
//! LLVM turns `on_device ? *it.pointer : it.value` into one load. Such a pointer needs the parameter in memory, so each
//! thread would copy all of it.

use std::collections::{BTreeMap, BTreeSet};

use super::Job;
use crate::Parameter;
use crate::analysis::origins::{Origin, Origins};
use crate::ir::{Builder, Function, Inst, Object, Op, Outcome, POINTER, Reg, Terminator, Type, Value};

const MOST_PLACES: usize = 8;
/// Among the positions in the argument block, it stays negative whatever offsets within a parameter are added.
const ELSEWHERE: i64 = -1 << 30;

/// A parameter's index, and an offset in it.
type Place = (u32, i64);

/// What stands for a pointer that may lead to one of several places.
struct Merged {
    places: BTreeSet<Place>,
    /// The place's position in the argument block, or a negative number if it leads elsewhere.
    position: Reg,
    /// The pointer in that case, if there is one.
    elsewhere: Option<Reg>,
}

struct Pointers<'a> {
    origins: Origins,
    parameters: &'a [Parameter],
    merged: BTreeMap<Reg, Merged>,
}

impl Pointers<'_> {
    fn has_room(&self, (index, offset): Place, size: u32) -> bool {
        (0..=i64::from(self.parameters[index as usize].size) - i64::from(size)).contains(&offset)
    }

    fn position(&self, (index, offset): Place) -> i64 {
        i64::from(self.parameters[index as usize].offset) + offset
    }

    fn fixed(&self, pointer: Value) -> Option<Place> {
        let Origin::Object(Object::Aggregate(index), Some(offset)) = self.origins.of(pointer) else {
            return None;
        };
        Some((index, offset)).filter(|&place| self.has_room(place, 1))
    }

    fn merged(&self, pointer: Value) -> Option<&Merged> {
        self.merged.get(&pointer.reg()?)
    }

    /// As the last two fields of [`Merged`], for any pointer.
    fn parts(&self, pointer: Value) -> (Value, Option<Value>) {
        match (self.fixed(pointer), self.merged(pointer)) {
            (Some(place), _) => (Value::i32(self.position(place)), None),
            (_, Some(merged)) => (merged.position.into(), merged.elsewhere.map(Value::from)),
            _ => (Value::i32(ELSEWHERE), Some(pointer)),
        }
    }

    /// Follows `result`, which is one of `choices` moved by `shift` bytes, if that is of any use.
    fn follow(&mut self, function: &mut Function, result: Reg, choices: &[Value], shift: i64) {
        let of_choice = |&choice: &Value| {
            self.fixed(choice)
                .into_iter()
                .chain(self.merged(choice).into_iter().flat_map(|it| it.places.clone()))
        };
        let places: BTreeSet<Place> = choices
            .iter()
            .flat_map(of_choice)
            .map(|(index, offset)| (index, offset.saturating_add(shift)))
            .collect();
        if self.origins.of(result.into()).object().is_none()
            && (1..=MOST_PLACES).contains(&places.len())
            && places.iter().all(|&place| self.has_room(place, 1))
        {
            let leads_elsewhere = choices.iter().any(|&choice| self.parts(choice).1.is_some());
            let (position, elsewhere) =
                (function.new_reg(Type::I32), leads_elsewhere.then(|| function.new_reg(POINTER)));
            self.merged.insert(result, Merged { places, position, elsewhere });
        }
    }

    fn follow_all(&mut self, function: &mut Function) {
        for (id, from) in function.predecessors().into_iter().enumerate() {
            // A pointer that a loop carries is not followed.
            let is_header = from.iter().any(|&from| from >= id);
            for (nth, parameter) in function.blocks[id].parameters.clone().into_iter().enumerate() {
                if !is_header && function.type_of(parameter).is_pointer() {
                    let choices: Vec<_> =
                        from.iter().map(|&from| function.blocks[from].terminator.args()[nth]).collect();
                    self.follow(function, parameter, &choices, 0);
                }
            }
            for inst in function.blocks[id].insts.clone() {
                match (inst.op, &inst.args[..]) {
                    (Op::Select, [_, choices @ ..]) => self.follow(function, inst.results[0], choices, 0),
                    (Op::Offset, &[start, Value::Const(_, shift)]) => {
                        self.follow(function, inst.results[0], &[start], shift as i64);
                    }
                    _ => {}
                }
            }
        }
    }

    /// Sets what stands for the result of an instruction.
    fn shadow(&self, b: &Builder, inst: &Inst, result: &Merged) {
        let (position, elsewhere) = match inst.args[..] {
            [condition, one, other] => {
                let ((here, first), (there, second)) = (self.parts(one), self.parts(other));
                let either = first.zip(second).map(|(first, second)| b.select(condition, first, second));
                (b.select(condition, here, there), either.or(first).or(second))
            }
            _ => {
                let ((position, pointer), shift) = (self.parts(inst.args[0]), inst.args[1]);
                (b.add(position, b.cast(shift, Type::I32)), pointer.map(|pointer| b.offset(pointer, shift)))
            }
        };
        b.set(result.position, position);
        result.elsewhere.zip(elsewhere).into_iter().for_each(|(reg, pointer)| b.set(reg, pointer));
    }

    fn load(&self, b: &Builder, inst: &Inst, from: &Merged) -> Outcome {
        let size = inst.results.iter().map(|&result| b.type_of(result).size()).sum();
        let Op::Load(access) = inst.op else { return Outcome::Keep };
        if !from.places.iter().all(|&place| self.has_room(place, size)) {
            return Outcome::Keep;
        }
        for (nth, &place @ (index, offset)) in from.places.iter().enumerate() {
            let values: Vec<_> = inst.results.iter().map(|&result| b.new_reg(b.type_of(result))).collect();
            let pointer = b.offset(b.address(Object::Aggregate(index)), offset);
            b.push(Inst::new(Op::Load(access.at(offset as u64)), &values, &[pointer]));
            let is_chosen = b.eq(from.position, self.position(place));
            for (&result, value) in inst.results.iter().zip(values) {
                if nth == 0 { b.set(result, value) } else { b.set_if(is_chosen, result, value) }
            }
        }
        if let Some(pointer) = from.elsewhere {
            b.when(b.slt(from.position, 0), || b.push(Inst::new(inst.op, &inst.results, &[pointer.into()])));
        }
        Outcome::Remove
    }
}

pub fn run(job: &mut Job) {
    let (function, parameters) = (&mut job.program.functions[0], &job.program.signature.parameters);
    if !function.has(|op| matches!(op, Op::Address(Object::Aggregate(_)))) {
        return;
    }
    let mut pointers = Pointers { origins: Origins::new(function), parameters, merged: BTreeMap::new() };
    pointers.follow_all(function);
    if pointers.merged.is_empty() {
        return;
    }
    for id in 0..function.blocks.len() {
        let Terminator::Jump(target, values) = function.blocks[id].terminator.clone() else { continue };
        for (parameter, value) in function.blocks[target].parameters.clone().into_iter().zip(values) {
            let Some(merged) = pointers.merged.get(&parameter) else { continue };
            let (position, pointer) = pointers.parts(value);
            let set = |reg| {
                pointer.map_or(Inst::new(Op::Undefined, &[reg], &[]), |pointer| Inst::copy(reg, pointer))
            };
            function.blocks[id].insts.push(Inst::copy(merged.position, position));
            function.blocks[id].insts.extend(merged.elsewhere.map(set));
        }
    }
    // The pointers themselves stay for any other use.
    function.rewrite(|b, inst| {
        if let Some(result) = inst.result().and_then(|result| pointers.merged.get(&result)) {
            pointers.shadow(b, inst, result);
        }
        match inst.args.first().and_then(|&pointer| pointers.merged(pointer)) {
            Some(from) => pointers.load(b, inst, from),
            None => Outcome::Keep,
        }
    });
}

//! `printf`, which clang spells as a chain of calls that each add to a message and hand it on.

use rspirv::spirv::Op;

use super::{Call, FunctionReader, Id, malformed, one, words};
use crate::ir::{Value, Values};
use crate::{Error, Result};

impl FunctionReader<'_> {
    /// Only the last call of a chain does anything: it prints all that the chain added.
    pub(super) fn print_import(&mut self, call: Call) -> Result<Option<Values>> {
        let last = call.operands.last().and_then(|&id| self.source.index.integer(id));
        Ok(Some(one(match *call.words {
            ["ockl", "printf", "begin"] => Value::i64(0),
            ["ockl", "printf", "append", ..] if last == Some(0) => Value::i64(0),
            ["ockl", "printf", "append", ..] => match &self.message(call)?[..] {
                [format, arguments @ ..] => self.printf(*format, arguments)?,
                [] => return Err(malformed("a printf has no format")),
            },
            _ => return Ok(None),
        })))
    }

    /// The format and the arguments of the chain that ends with `last`.
    fn message(&mut self, last: Call) -> Result<Vec<Id>> {
        let index = &self.source.index;
        let unsupported = || Error::Unsupported("a printf message that is not one chain of calls".into());
        let (mut name, mut operands, mut backwards) = (last.words.to_vec(), last.operands, Vec::new());
        loop {
            let added = match (&name[..], operands) {
                ([_, "printf", "begin"], _) => return Ok(backwards.into_iter().rev().collect()),
                ([_, "printf", "append", "string", "n"], [_, text, ..]) => std::slice::from_ref(text),
                ([_, "printf", "append", "args"], [_, count, values @ ..]) => index
                    .integer(*count)
                    .and_then(|count| values.get(..count as usize))
                    .ok_or_else(unsupported)?,
                _ => return Err(unsupported()),
            };
            self.reached.charge(1 + added.len())?;
            backwards.extend(added.iter().rev());
            let earlier = index.definition(operands[0])?;
            if earlier.op != Op::FunctionCall {
                return Err(unsupported());
            }
            name = words(index.name(earlier.operand(0)?)).ok_or_else(unsupported)?;
            operands = earlier.operands_from(1);
        }
    }
}

//! Answers a module's questions about the GPU that it runs on, as a gfx1030 would.
//!
//! `__builtin_amdgcn_is_invocable` and `__builtin_amdgcn_processor_is` become specialisation constants. A variable of
//! the module lists what each asks, as text such as `has.dpp 3` or `is.gfx942 4`.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::index::Instruction;
use super::super::{Id, Source};
use crate::Result;

const QUESTIONS: &str = "llvm.amdgcn.feature.predicate.ids";

/// The features of a gfx1030 whose built-ins we lower.
#[rustfmt::skip]
const FEATURES: [&str; 21] = [
    "16-bit-insts", "atomic-fmin-fmax-global-f32", "atomic-fmin-fmax-global-f64", "ci-insts", "cvt-pknorm-vop2-insts",
    "dl-insts", "dot1-insts", "dot10-insts", "dot2-insts", "dot5-insts", "dot6-insts", "dot7-insts", "dpp",
    "gfx10-3-insts", "gfx10-insts", "gfx8-insts", "gfx9-insts", "lerp-inst", "s-memrealtime", "s-memtime-inst",
    "sad-insts",
];

/// A list of features needs all that commas part, and any that bars part. An empty one needs nothing.
fn holds(question: &str) -> bool {
    let has = |feature: &str| {
        let feature = feature.trim_matches(['(', ')']);
        feature.is_empty() || feature == "wavefrontsize32" || FEATURES.contains(&feature)
    };
    let has_all = |features: &str| features.split(',').all(|choices| choices.split('|').any(has));
    question == "is.gfx1030" || question.strip_prefix("has.").is_some_and(has_all)
}

impl Source {
    /// The answer for each `SpecId` that is a question.
    pub(in super::super) fn answer_questions(&self) -> Result<FxHashMap<u32, bool>> {
        let Some(list) = self.layout.by_name.get(QUESTIONS) else { return Ok(FxHashMap::default()) };
        let data = self.initial_data(0)?;
        let text = data.get(list.offset as usize..(list.offset + list.size) as usize).unwrap_or_default();
        let answer = |entry: &[u8]| {
            let (question, number) = str::from_utf8(entry).ok()?.rsplit_once(' ')?;
            Some((number.parse().ok()?, holds(question)))
        };
        Ok(text.split(|&byte| byte == 0).filter_map(answer).collect())
    }

    pub(in super::super) fn answer(&self, constant: Id) -> Option<bool> {
        self.answers.get(&self.index.decorations(constant).spec_id?).copied()
    }

    /// The labels of a function's `body` that the answers leave a way to. The rest may call what we lack.
    pub(in super::super) fn live_labels(&self, body: &[Instruction]) -> FxHashSet<Id> {
        let blocks = body.chunk_by(|_, next| next.op != Op::Label).filter(|block| block[0].op == Op::Label);
        let mut pending: Vec<_> = blocks.clone().take(1).map(|block| block[0].id).collect();
        let last_of =
            |block| <[Instruction]>::iter(block).rfind(|inst| !matches!(inst.op, Op::Line | Op::NoLine));
        let ends: FxHashMap<_, _> = blocks.filter_map(|block| Some((block[0].id, last_of(block)?))).collect();
        let mut live = FxHashSet::default();
        while let Some(label) = pending.pop() {
            match ends.get(&label).filter(|_| live.insert(label)).map(|end| (end.op, end.operands)) {
                Some((Op::BranchConditional, &[condition, yes, no, ..])) => {
                    pending.extend(
                        self.decided(condition).map_or(vec![yes, no], |it| vec![if it { yes } else { no }]),
                    );
                }
                // A switch's literals may pass for labels, which only keeps more.
                Some((Op::Branch | Op::Switch, operands)) => pending.extend(operands),
                _ => {}
            }
        }
        live
    }

    /// The value of a condition that is an answer, or the negation of one.
    pub(in super::super) fn decided(&self, condition: Id) -> Option<bool> {
        self.decided_within(condition, 4)
    }

    fn decided_within(&self, condition: Id, depth: u32) -> Option<bool> {
        let inst = self.index.definition(condition).ok()?;
        let operand = |id| self.decided_within(id, depth.checked_sub(1)?);
        match (inst.op, inst.operands) {
            (Op::ConstantTrue, _) => Some(true),
            (Op::LogicalNot, &[x]) => Some(!operand(x)?),
            (Op::LogicalNotEqual, &[x, y]) => Some(operand(x)? != operand(y)?),
            _ => self.answer(condition),
        }
    }
}

#[cfg(test)]
mod tests;

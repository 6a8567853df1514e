//! Common subexpressions: an instruction that repeats one which has surely run takes its result.

use rustc_hash::FxHashMap;

use crate::analysis::nest::Nest;
use crate::ir::{Function, Value};

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    let mut replacements: Vec<Option<Value>> = vec![None; function.types.len()];
    let mut latest = FxHashMap::default();
    for (id, block) in function.blocks.iter_mut().enumerate() {
        for inst in &mut block.insts {
            replace(&replacements, &mut inst.args);
            let (&[result], true) = (&inst.results[..], inst.op.is_pure()) else { continue };
            let key = (inst.op, function.types[result.index()], inst.args.clone());
            let (home, earlier) = latest.entry(key).or_insert((id, result));
            if !nest.is_in_scope(*home, id) {
                (*home, *earlier) = (id, result);
            }
            replacements[result.index()] = Some((*earlier).into());
        }
        replace(&replacements, block.terminator.args_mut());
    }
}

fn replace(replacements: &[Option<Value>], args: &mut [Value]) {
    args.iter_mut()
        .for_each(|arg| *arg = arg.reg().and_then(|reg| replacements[reg.index()]).unwrap_or(*arg));
}

//! Prints a program.

use super::{TYPES, names};
use crate::Parameter;
use crate::ir::*;

pub fn print(program: &Program) -> String {
    let mut lines = Vec::from_iter((program.lanes != 32).then(|| format!("lanes {}", program.lanes)));
    lines.extend(program.has_unaligned_barriers.then(|| "unaligned barriers".into()));
    lines.extend(program.files.iter().map(|file| format!("file {}", escape(file))));
    lines.extend(program.signature.launch_bound.map(|threads| format!("bound {threads}")));
    let parameter = |Parameter { offset, size, kind }: &Parameter| {
        format!("parameter {kind:?} offset {offset} size {size}")
    };
    lines.extend(program.signature.parameters.iter().map(parameter));
    lines.extend(program.shared.iter().map(|each| allocation("shared", each)));
    for function in &program.functions {
        lines.push(format!("function{}", parenthesized(declarations(function, &function.parameters))));
        lines.extend(function.privates.iter().map(|each| allocation("  private", each)));
        for (id, block) in function.blocks.iter().enumerate() {
            lines.push(format!("b{id}{}:", parenthesized(declarations(function, &block.parameters))));
            lines.extend(block.insts.iter().map(|inst| format!("  {}", instruction(function, inst))));
            lines.push(format!("  {}", terminator(&block.terminator).trim_end()));
        }
    }
    lines.join("\n") + "\n"
}

pub fn instruction(function: &Function, inst: &Inst) -> String {
    let results = declarations(function, &inst.results);
    let mut text = if results.is_empty() { results } else { results + " = " };
    text += format!("{} {}", names::spell(inst.op), values(&inst.args)).trim_end();
    if inst.location.line != 0 {
        text += &format!(" @{}:{}", inst.location.file, inst.location.line);
    }
    text
}

/// A name as one word: each other character is its number between braces.
fn escape(name: &str) -> String {
    let plain = |each: char| each.is_ascii_alphanumeric() || "./_-+".contains(each);
    name.chars()
        .map(|each| if plain(each) { each.into() } else { format!("{{{}}}", u32::from(each)) })
        .collect()
}

fn allocation(keyword: &str, Allocation { size, align }: &Allocation) -> String {
    format!("{keyword} size {size} align {align}")
}

fn terminator(terminator: &Terminator) -> String {
    let args = values(terminator.args());
    match terminator {
        Terminator::Jump(target, _) => format!("jump b{target}{}", parenthesized(args)),
        Terminator::Branch(_, [yes, no]) => format!("branch {args}, b{yes}, b{no}"),
        Terminator::Switch { cases, default, .. } => {
            let cases: String = cases.iter().map(|(case, target)| format!(", {case} b{target}")).collect();
            format!("switch {args}, b{default}{cases}")
        }
        Terminator::Return(_) => format!("return {args}"),
        Terminator::Exit => "exit".into(),
    }
}

fn parenthesized(list: String) -> String {
    if list.is_empty() { list } else { format!("({list})") }
}

fn type_name(ty: Type) -> &'static str {
    TYPES.iter().find(|each| each.1 == ty).expect("every type has a name").0
}

fn declarations(function: &Function, regs: &[Reg]) -> String {
    let declare = |&reg: &Reg| format!("%{}:{}", reg.0, type_name(function.type_of(reg)));
    regs.iter().map(declare).collect::<Vec<_>>().join(", ")
}

fn values(values: &[Value]) -> String {
    let value = |&value: &Value| match value {
        Value::Reg(reg) => format!("%{}", reg.0),
        Value::Const(Type::Bool, bits) => (bits != 0).to_string(),
        Value::Const(ty, bits) => format!("{}:{}", number(ty, bits), type_name(ty)),
    };
    values.iter().map(value).collect::<Vec<_>>().join(", ")
}

fn number(ty: Type, bits: u64) -> String {
    match ty {
        _ if ty.is_float() && float_value(ty, bits).is_nan() => format!("{bits:#x}"),
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(bits)),
        _ => sign_extend(bits, ty.bits()).to_string(),
    }
}

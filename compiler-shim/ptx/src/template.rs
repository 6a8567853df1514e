//! Reads LLVM's notation for an `asm` statement: its constraints, and the `$` escapes of its template.

use crate::{Binding, Result};

pub fn bindings(constraints: &str) -> Result<Vec<Binding>> {
    let mut bindings = Vec::new();
    let mut argument = 0;
    for constraint in constraints.split(',').filter(|part| !part.is_empty() && !part.starts_with('~')) {
        let binding = match constraint.parse() {
            Ok(output) if bindings.get(output) == Some(&Binding::Output) => {
                Binding::Tied { argument, output }
            }
            Ok(_) => return Err(format!("the constraint `{constraint}` names no output")),
            Err(_) if constraint.starts_with('!') => return Err("`asm goto` is not supported".into()),
            Err(_) if constraint.contains('*') => Binding::Memory,
            Err(_) if constraint.starts_with('=') => Binding::Output,
            Err(_) if matches!(constraint, "n" | "i") => Binding::Immediate { argument },
            Err(_) => Binding::Input { argument },
        };
        argument += usize::from(binding != Binding::Output);
        bindings.push(binding);
    }
    Ok(bindings)
}

/// The text as an assembler would see it, with `%0`, `%1` and so on for the operands in registers.
pub fn expand(template: &str, bindings: &[Binding], value: impl Fn(usize) -> Option<i64>) -> Result<String> {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let length = match after.bytes().next() {
            Some(b'{') => after.find('}').map_or(0, |end| end + 1),
            Some(b'$' | b'(' | b'|' | b')') => 1,
            _ => after.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let escape;
        (escape, rest) = after.split_at(length);
        match escape {
            "$" | "|" => text += escape,
            "(" => text.push('{'),
            ")" => text.push('}'),
            // Each statement has labels of its own anyway.
            "{:uid}" => text.push('0'),
            _ => {
                let digits = escape.trim_start_matches('{').split([':', '}']).next().unwrap_or_default();
                let number = digits.parse::<usize>().ok();
                text += &match number.and_then(|number| bindings.get(number)) {
                    Some(&Binding::Immediate { argument }) => value(argument).unwrap_or(4).to_string(),
                    Some(Binding::Memory) => return Err("PTX has no operands in memory".into()),
                    Some(_) => format!("%{digits}"),
                    None => return Err(format!("`%{digits}` names no operand of the `asm` statement")),
                };
            }
        }
    }
    Ok(text + rest)
}

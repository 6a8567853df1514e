//! Inline assembly for AMD's cards, whose registers clang's NVPTX front end does not know.

use super::tokens::Token;
use super::{Edit, Site, remove};

/// Part of clang's message for an input or an output in such a register.
pub const REFUSAL: &str = "put constraint '";

/// `asm("v_add_f32 %0, %1, %0" : "+v"(a) : "v"(b))` becomes a block that names `a` and `b`, and calls the function
/// `v_add_f32` of `hip/detail/gcn.h` with them.
pub fn instructions(site: &Site) -> Option<Vec<Edit>> {
    let is_keyword = |&at: &usize| site.tokens[at].is_any(&["asm", "__asm", "__asm__"]);
    let keywords = (site.statement_start(site.line.start)..site.line.end).filter(is_keyword);
    Some(keywords.filter_map(|keyword| statement(site, keyword)).flatten().collect())
}

fn contents<'a>(string: &Token<'a>) -> Option<&'a str> {
    str::from_utf8(string.text).ok()?.strip_prefix('"')?.strip_suffix('"')
}

fn statement(site: &Site, keyword: usize) -> Option<Vec<Edit>> {
    let (tokens, replace) = (site.tokens, |token: &Token, text: String| Edit { text, ..remove(token) });
    let opening =
        (keyword..tokens.len()).find(|&at| !tokens[at].is_word()).filter(|&at| tokens[at].is("("))?;
    let closing = site.closing(opening)?;
    let template: Vec<_> = tokens[opening + 1..closing].iter().map_while(contents).collect();
    let (mut at, mut operands) = (opening + 1 + template.len(), 0);
    let mut edits = vec![replace(&tokens[keyword], "do {".into())];
    edits.extend(tokens[keyword + 1..at].iter().map(remove));
    while at < closing {
        match contents(&tokens[at]).filter(|_| tokens[at + 1].is("(")) {
            Some(constraint) => {
                let binding = match constraint {
                    "v" | "s" | "n" | "i" => "const auto",
                    "=v" | "+v" | "=&v" | "+&v" | "=s" | "+s" => "auto&",
                    _ => return None,
                };
                edits.push(replace(&tokens[at], format!("{binding} __rosehip_{operands} = ")));
                (at, operands) = (site.closing(at + 1)?, operands + 1);
            }
            None if tokens[at].is_any(&[":", "::", ","]) => edits.push(replace(&tokens[at], ";".into())),
            // What it clobbers is left alone by the functions.
            None => edits.push(contents(&tokens[at]).map(|_| remove(&tokens[at]))?),
        }
        at += 1;
    }
    let text = template.concat().replace("\\n", "\n").replace("\\t", " ");
    let calls: Option<String> =
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(call).collect();
    edits.push(replace(&tokens[closing], format!("; {}}} while (0)", calls?)));
    Some(edits)
}

/// Of one instruction, if its operands are plain.
fn call(instruction: &str) -> Option<String> {
    let (name, operands) = instruction.split_once(' ').filter(|parts| parts.0.starts_with("v_"))?;
    let operand = |text: &str| match (text.strip_prefix('%'), text.strip_prefix("0x")) {
        (Some(number), _) => Some(format!("__rosehip_{}", number.parse::<u8>().ok()?)),
        (_, Some(digits)) => Some(format!("{}u", u32::from_str_radix(digits, 16).ok()?)),
        _ => Some(text.parse::<i32>().ok()?.to_string()),
    };
    let operands: Option<Vec<_>> = operands.split(',').map(str::trim).map(operand).collect();
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(())?;
    Some(format!(
        "::__rosehip::gcn::{}({}); ",
        name.trim_end_matches("_e32").trim_end_matches("_e64"),
        operands?.join(", ")
    ))
}

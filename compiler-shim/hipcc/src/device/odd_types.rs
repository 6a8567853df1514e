//! Spells out the instructions that `llc` takes only for the usual scalars: those on aggregates, and on integers
//! of other widths, which the optimiser makes of bit-fields and small structs.

/// A function that does what an instruction does. Its parameters are `%a`, `%b` and `%c`.
pub struct StandIn<'a> {
    pub result: &'a str,
    /// The type and the value of each.
    pub operands: Vec<(&'a str, &'a str)>,
    pub body: String,
}

/// `instruction` is what follows the result's `=`.
pub fn stand_in(instruction: &str) -> Option<StandIn<'_>> {
    let (opcode, rest) = instruction.split(", !").next()?.split_once(' ')?;
    let rest = rest.trim_start_matches("samesign ").trim_start_matches("nneg ");
    match opcode {
        "icmp" => compare(rest),
        "select" => select(rest),
        "freeze" => {
            let (ty, value) = typed(rest)?;
            (is_aggregate(ty) || odd_width(ty).is_some()).then(|| StandIn {
                result: ty,
                operands: vec![(ty, value)],
                body: format!("ret {ty} %a"),
            })
        }
        "sitofp" | "uitofp" | "fptosi" | "fptoui" => convert(opcode, rest),
        _ => None,
    }
}

fn odd_width(ty: &str) -> Option<u32> {
    ty.strip_prefix('i')?.parse().ok().filter(|bits| ![1, 8, 16, 32, 64].contains(bits))
}

fn is_aggregate(ty: &str) -> bool {
    ty.starts_with(['{', '[', '%']) || ty.starts_with("<{")
}

/// Splits at the first `separator` outside brackets and quotes.
pub fn split_outermost(text: &str, separator: char) -> Option<(&str, &str)> {
    let (mut depth, mut quoted) = (0, false);
    text.split_once(|c| {
        quoted ^= c == '"';
        depth += if quoted { 0 } else { i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c)) };
        c == separator && depth == 0 && !quoted
    })
}

fn typed(operand: &str) -> Option<(&str, &str)> {
    split_outermost(operand.trim_start(), ' ')
}

fn compare(operands: &str) -> Option<StandIn<'_>> {
    let (predicate, operands) = operands.split_once(' ')?;
    let (left, right) = split_outermost(operands, ',')?;
    let (ty, left) = typed(left)?;
    let bits = odd_width(ty).filter(|&bits| bits <= 128)?;
    let extend = if predicate.starts_with('s') { "sext" } else { "zext" };
    let body = if bits < 64 {
        format!(
            "%x = {extend} {ty} %a to i64\n%y = {extend} {ty} %b to i64\n%r = icmp {predicate} i64 %x, %y\nret i1 %r"
        )
    } else {
        let shift = if predicate.starts_with('s') { "ashr" } else { "lshr" };
        let halves = ["a", "b"].map(|x| {
            format!(
                "%{x}.low = trunc {ty} %{x} to i64\n%{x}.top = {shift} {ty} %{x}, 64\n\
                 %{x}.high = trunc {ty} %{x}.top to i64\n"
            )
        });
        let unsigned = predicate.replace('s', "u");
        format!(
            "{}%low = icmp {unsigned} i64 %a.low, %b.low\n%high = icmp {predicate} i64 %a.high, %b.high\n\
             %tie = icmp eq i64 %a.high, %b.high\n%r = select i1 %tie, i1 %low, i1 %high\nret i1 %r",
            halves.concat()
        )
    };
    Some(StandIn { result: "i1", operands: vec![(ty, left), (ty, right)], body })
}

fn select(operands: &str) -> Option<StandIn<'_>> {
    // Fast-math flags may stand before the condition.
    let (condition, choices) = split_outermost(operands.split_once("i1 ")?.1, ',')?;
    let (yes, no) = split_outermost(choices, ',')?;
    let (yes @ (ty, _), no) = (typed(yes)?, typed(no)?);
    is_aggregate(ty).then(|| StandIn {
        result: ty,
        operands: vec![("i1", condition), yes, no],
        body: format!("br i1 %a, label %yes, label %no\nyes:\nret {ty} %b\nno:\nret {ty} %c"),
    })
}

fn convert<'a>(opcode: &str, operands: &'a str) -> Option<StandIn<'a>> {
    let (operand, to) = operands.rsplit_once(" to ")?;
    let (from, value) = typed(operand)?;
    odd_width(from).or(odd_width(to)).filter(|&bits| bits < 64)?;
    let (first, second) = match opcode {
        "sitofp" => ("sext", opcode),
        "uitofp" => ("zext", opcode),
        _ => (opcode, "trunc"),
    };
    let body = format!("%w = {first} {from} %a to i64\n%r = {second} i64 %w to {to}\nret {to} %r");
    Some(StandIn { result: to, operands: vec![(from, value)], body })
}

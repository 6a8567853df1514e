//! Reads one kernel. Each statement of its body ends with `;` or is a label.

use std::collections::HashMap;

/// Where the windows of generic addresses start. Any other address is global.
pub const SHARED: u64 = 1 << 60;
pub const LOCAL: u64 = 2 << 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    /// `b`, `u`, `s`, `f` or `p`, and `h` or `B` for half and bfloat16 of either width.
    pub kind: char,
    pub bits: u32,
}

#[derive(Clone, Debug)]
pub enum Operand {
    /// A register, if any, plus a number.
    Sum(Option<usize>, u64),
    Vector(Vec<Operand>),
    /// One of the hardware's registers, and its axis.
    Special(String, usize),
    Label(String),
}

#[derive(Debug)]
pub struct Instruction {
    /// A predicate, and the value that it must have.
    pub guard: Option<(usize, bool)>,
    pub opcode: String,
    pub modifiers: Vec<String>,
    pub types: Vec<Type>,
    pub operands: Vec<Operand>,
}

impl Instruction {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }
}

#[derive(Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    pub labels: HashMap<String, usize>,
    pub registers: HashMap<String, usize>,
    /// The address of each array in its own space.
    symbols: HashMap<String, u64>,
    pub argument_size: usize,
    pub static_shared: usize,
    pub local_size: usize,
    pub most_threads: u32,
}

fn parse_type(name: &str) -> Option<Type> {
    let (kind, bits) = match name {
        "pred" => ('p', 1),
        "f16" => ('h', 16),
        "f16x2" => ('h', 32),
        "bf16" => ('B', 16),
        "bf16x2" => ('B', 32),
        _ => (name.chars().next().filter(|&kind| "busf".contains(kind))?, name[1..].parse().ok()?),
    };
    Some(Type { kind, bits })
}

fn parse_number(text: &str) -> Option<u64> {
    match text.split_at_checked(2) {
        Some(("0x" | "0f" | "0d", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => text.parse::<i128>().ok().map(|number| number as u64),
    }
}

/// The alignment, the name and the size in `.align 4 .b8 name[16]`.
fn parse_array(text: &str) -> Option<(usize, &str, usize)> {
    let words: Vec<_> = text.split_once(".align ")?.1.split([' ', '[', ']']).collect();
    Some((words[0].parse().ok()?, words.get(2)?, words.get(3)?.parse().ok()?))
}

impl Program {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (head, body) =
            text.split_once(".entry ").and_then(|parts| parts.1.split_once('{')).ok_or("no kernel")?;
        let bound = head
            .split_once(".maxntid")
            .map(|parts| parts.1.split(',').flat_map(|size| size.trim().parse::<u32>()));
        let mut program = Self {
            argument_size: parse_array(head).map_or(0, |array| array.2),
            most_threads: bound.map_or(1024, Iterator::product),
            symbols: [("arguments".into(), 0)].into(),
            ..Self::default()
        };
        let lines = body.lines().map(|line| line.split("//").next().unwrap_or_default());
        for statement in lines.flat_map(|line| line.split(';')) {
            let statement = statement.trim().trim_start_matches(['{', ' ']);
            program.read(statement).ok_or_else(|| format!("cannot read `{statement}`"))?;
        }
        Ok(program)
    }

    fn read(&mut self, statement: &str) -> Option<()> {
        let (first, rest) = statement.split_once(' ').unwrap_or((statement, ""));
        match first {
            "" | "}" | ".reg" | ".pragma" => {}
            ".shared" | ".local" => {
                let (align, name, size) = parse_array(statement)?;
                let end = if first == ".shared" { &mut self.static_shared } else { &mut self.local_size };
                self.symbols.insert(name.into(), end.next_multiple_of(align) as u64);
                *end = end.next_multiple_of(align) + size;
            }
            _ if first.ends_with(':') => {
                _ = self.labels.insert(first.trim_end_matches(':').into(), self.instructions.len())
            }
            _ if first.starts_with('@') => {
                let guard = (self.register(first.trim_start_matches(['@', '!'])), !first.contains('!'));
                self.read(rest)?;
                self.instructions.last_mut()?.guard = Some(guard);
            }
            _ => {
                let mut parts = first.split('.');
                let opcode = parts.next().filter(|opcode| !opcode.contains('_'))?.into();
                let (types, modifiers) =
                    (parts.clone().filter_map(parse_type).collect(), parts.map(Into::into).collect());
                let operands = self.operands(rest)?;
                self.instructions.push(Instruction { guard: None, opcode, modifiers, types, operands });
            }
        }
        Some(())
    }

    fn register(&mut self, name: &str) -> usize {
        let next = self.registers.len();
        *self.registers.entry(name.into()).or_insert(next)
    }

    fn operands(&mut self, mut text: &str) -> Option<Vec<Operand>> {
        let mut operands = Vec::new();
        while !text.is_empty() {
            let (operand, rest) = match text.strip_prefix('{') {
                Some(inside) => inside
                    .split_once('}')
                    .and_then(|(list, rest)| Some((Operand::Vector(self.operands(list)?), rest)))?,
                None => text
                    .split_once(',')
                    .or(Some((text, "")))
                    .and_then(|(one, rest)| Some((self.operand(one)?, rest)))?,
            };
            operands.push(operand);
            text = rest.trim_start_matches([',', ' ']);
        }
        Some(operands)
    }

    fn operand(&mut self, text: &str) -> Option<Operand> {
        let text = text.trim_matches(['[', ']', ' ']);
        let (name, offset) = text
            .split_once('+')
            .map_or(Some((text, 0)), |(name, offset)| Some((name, parse_number(offset)?)))?;
        let dynamic = (name == "dynamic").then(|| self.static_shared.next_multiple_of(16) as u64);
        let is_special =
            name.starts_with('%') && (name == "%clock64" || !name.ends_with(|c: char| c.is_ascii_digit()));
        Some(match parse_number(name).or(dynamic).or(self.symbols.get(name).copied()) {
            Some(number) => Operand::Sum(None, number.wrapping_add(offset)),
            None if name.starts_with('$') => Operand::Label(name.into()),
            None if is_special => {
                let (register, axis) = name[1..].split_once('.').unwrap_or((&name[1..], "x"));
                Operand::Special(register.into(), "xyz".find(axis)?)
            }
            None => Operand::Sum(Some(self.register(name)), offset),
        })
    }
}

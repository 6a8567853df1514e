//! Parses a program. Each line holds one thing, and commas and parentheses are only for the reader's eye.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::{TYPES, names};
use crate::ir::*;
use crate::{Parameter, limits, verify};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("line {0}: {1}")]
    Syntax(usize, String),
    #[error("{0}")]
    Invalid(String),
}

type Parsed<T> = Result<T, String>;

/// The program is well typed, but need not be in canonical form.
///
/// Registers and blocks may have any names. They are numbered in the order in which they are declared.
pub fn parse(text: &str) -> Result<Program, ParseError> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(words);
    let lines: Vec<_> = (1..).zip(lines).filter(|(_, words)| !words.is_empty()).collect();
    let mut program = Program { lanes: 32, ..Program::default() };
    for section in lines.chunk_by(|_, next| next.1[0] != "function") {
        if section[0].1[0] != "function" {
            each_line(section, |words| declaration(&mut program, words))?;
            continue;
        }
        let mut parser = FunctionParser::default();
        each_line(section, |words| parser.declare(words))?;
        each_line(section, |words| parser.define(words))?;
        if parser.is_open || parser.function.blocks.is_empty() {
            return Err(ParseError::Syntax(section[section.len() - 1].0, "the function is cut short".into()));
        }
        program.functions.push(parser.function);
    }
    if program.functions.is_empty() {
        return Err(ParseError::Syntax(lines.last().map_or(1, |line| line.0), "there is no function".into()));
    }
    verify::types(&program).map_err(ParseError::Invalid)?;
    Ok(program)
}

fn words(line: &str) -> Vec<&str> {
    let code = line.split(';').next().unwrap_or_default().trim_end().trim_end_matches(':');
    code.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty()).collect()
}

fn each_line<'a>(
    lines: &[(usize, Vec<&'a str>)],
    mut read: impl FnMut(&[&'a str]) -> Parsed<()>,
) -> Result<(), ParseError> {
    lines.iter().try_for_each(|(number, words)| read(words).map_err(|what| ParseError::Syntax(*number, what)))
}

fn number<T: FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| format!("`{word}` is not a number that fits here"))
}

fn declaration(program: &mut Program, words: &[&str]) -> Parsed<()> {
    match *words {
        ["lanes", count @ ("8" | "16" | "32" | "64")] => program.lanes = number(count)?,
        ["unaligned", "barriers"] => program.has_unaligned_barriers = true,
        ["file"] => program.files.push(String::new()),
        ["file", name] => program.files.push(unescape(name)?),
        ["bound", threads] => program.signature.launch_bound = Some(number(threads)?),
        ["parameter", kind, "offset", offset, "size", size] => {
            let kind = names::read(kind).ok_or_else(|| format!("`{kind}` is not a kind of parameter"))?;
            let [offset, size] = [number::<u16>(offset)?, number(size)?].map(u32::from);
            program.signature.parameters.push(Parameter { offset, size, kind });
            program.signature.size = offset + size;
        }
        ["shared", ..] => program.shared.push(allocation(words)?),
        _ => return Err(format!("`{}` is not a declaration", words.join(" "))),
    }
    Ok(())
}

fn unescape(name: &str) -> Parsed<String> {
    let character = |code| Ok(char::from_u32(number(code)?).ok_or("a character is out of range")?.into());
    name.split(['{', '}'])
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { Ok(part.to_owned()) } else { character(part) })
        .collect()
}

fn allocation(words: &[&str]) -> Parsed<Allocation> {
    let [_, "size", size, "align", align] = words else {
        return Err("a size and an alignment must follow".into());
    };
    let (size, align) = (number(size)?, number::<u32>(align)?);
    limits::TYPE_BYTES.check(size).map_err(|error| error.to_string())?;
    align
        .is_power_of_two()
        .then_some(Allocation { size, align })
        .ok_or("an alignment is a power of two".into())
}

fn type_named(name: &str) -> Parsed<Type> {
    TYPES
        .iter()
        .find(|each| each.0 == name)
        .map(|each| each.1)
        .ok_or_else(|| format!("`{name}` is not a type"))
}

fn is_label(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_lowercase())
        && !["function", "private", "jump", "branch", "switch", "return", "exit"].contains(&word)
}

#[derive(Default)]
struct FunctionParser<'a> {
    function: Function,
    regs: FxHashMap<&'a str, Reg>,
    labels: FxHashMap<&'a str, BlockId>,
    /// The last block has no terminator yet.
    is_open: bool,
}

impl<'a> FunctionParser<'a> {
    /// The first pass, which learns the names.
    fn declare(&mut self, words: &[&'a str]) -> Parsed<()> {
        if is_label(words[0]) && self.labels.insert(words[0], self.labels.len()).is_some() {
            return Err(format!("there are two blocks `{}`", words[0]));
        }
        for (name, ty) in
            words.iter().filter(|word| word.starts_with('%')).filter_map(|word| word.split_once(':'))
        {
            let ty = type_named(ty)?;
            let reg = *self.regs.entry(name).or_insert_with(|| self.function.new_reg(ty));
            if self.function.type_of(reg) != ty {
                return Err(format!("`{name}` has two types"));
            }
        }
        Ok(())
    }

    fn define(&mut self, words: &[&str]) -> Parsed<()> {
        let terminator = match *words {
            ["function", ref parameters @ ..] => {
                return self.regs(parameters).map(|regs| self.function.parameters = regs);
            }
            ["private", ..] => return allocation(words).map(|each| self.function.privates.push(each)),
            [label, ref parameters @ ..] if is_label(label) => {
                if std::mem::replace(&mut self.is_open, true) {
                    return Err("the block before has no terminator".into());
                }
                return self
                    .regs(parameters)
                    .map(|parameters| self.function.blocks.push(Block { parameters, ..Block::default() }));
            }
            ["jump", target, ref args @ ..] => Terminator::Jump(self.label(target)?, self.values(args)?),
            ["branch", condition, yes, no] => {
                Terminator::Branch(self.value(condition)?, [self.label(yes)?, self.label(no)?])
            }
            ["switch", value, default, ref cases @ ..] if cases.len() % 2 == 0 => Terminator::Switch {
                value: self.value(value)?,
                cases: cases
                    .chunks(2)
                    .map(|case| Ok((number(case[0])?, self.label(case[1])?)))
                    .collect::<Parsed<_>>()?,
                default: self.label(default)?,
            },
            ["return", ref values @ ..] => Terminator::Return(self.values(values)?),
            ["exit"] => Terminator::Exit,
            _ => {
                let inst = self.instruction(words)?;
                return self.open_block().map(|block| block.insts.push(inst));
            }
        };
        self.open_block()?.terminator = terminator;
        self.is_open = false;
        Ok(())
    }

    fn open_block(&mut self) -> Parsed<&mut Block> {
        self.function.blocks.last_mut().filter(|_| self.is_open).ok_or("this stands in no block".into())
    }

    fn instruction(&self, words: &[&str]) -> Parsed<Inst> {
        let (results, rest) = match words.iter().position(|&word| word == "=") {
            Some(position) => (&words[..position], &words[position + 1..]),
            None => (&[][..], words),
        };
        let (name, mut args) = rest.split_first().ok_or("the operation is missing")?;
        let op = names::read(name).ok_or_else(|| format!("`{name}` is not an operation"))?;
        let mut location = Location::default();
        if let Some((file, line)) = args.last().and_then(|word| word.strip_prefix('@')?.split_once(':')) {
            (location, args) =
                (Location { file: number(file)?, line: number(line)? }, &args[..args.len() - 1]);
        }
        Ok(Inst { location, ..Inst::new(op, &self.regs(results)?, &self.values(args)?) })
    }

    fn label(&self, word: &str) -> Parsed<BlockId> {
        self.labels.get(word).copied().ok_or_else(|| format!("there is no block `{word}`"))
    }

    fn reg(&self, word: &str) -> Parsed<Reg> {
        let name = word.split(':').next().unwrap_or_default();
        self.regs.get(name).copied().ok_or_else(|| format!("`{name}` is not declared"))
    }

    fn regs(&self, words: &[&str]) -> Parsed<Vec<Reg>> {
        words.iter().map(|word| self.reg(word)).collect()
    }

    fn values(&self, words: &[&str]) -> Parsed<Values> {
        words.iter().map(|word| self.value(word)).collect()
    }

    fn value(&self, word: &str) -> Parsed<Value> {
        let (digits, ty) = match (word, word.split_once(':')) {
            ("true", _) => return Ok(Value::TRUE),
            ("false", _) => return Ok(Value::FALSE),
            (_, Some((digits, ty))) if !word.starts_with('%') => (digits, type_named(ty)?),
            _ => return self.reg(word).map(Value::Reg),
        };
        let bits = match (digits.strip_prefix("0x"), ty) {
            (Some(hex), _) => {
                u64::from_str_radix(hex, 16).map_err(|_| format!("`{digits}` is not a number"))?
            }
            (_, Type::F32) => number::<f32>(digits)?.to_bits().into(),
            (_, Type::F64) => number::<f64>(digits)?.to_bits(),
            _ => number::<i64>(digits)? as u64,
        };
        Ok(Value::bits(ty, bits))
    }
}

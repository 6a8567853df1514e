//! The grammar of a statement: scopes, declarations, labels and instructions.

use std::collections::HashMap;

use crate::tokens::Cursor;
use crate::{
    Atom, Binding, Instruction, Item, Operand, Result, Selector, Shape, Special, Statement, Term, Type,
    constants, forms,
};

/// In one statement. A declaration such as `r<100>` makes many from little text.
const MOST_REGISTERS: i64 = 1 << 16;
const MOST_SCOPES: usize = 256;

struct Parser<'a> {
    cursor: Cursor<'a>,
    binding_count: usize,
    register_count: i64,
    items: Vec<Item>,
    /// The numbers of the open scopes, after 0 for the statement itself. A number is the place of its brace.
    scopes: Vec<usize>,
    /// The number of each label, by its scope and name.
    labels: HashMap<(usize, &'a str), usize>,
    /// Each branch's place among the items, its target, and the scopes around it.
    branches: Vec<(usize, &'a str, Vec<usize>)>,
}

pub fn statement(tokens: &[&str], bindings: Vec<Binding>) -> Result<Statement> {
    let mut parser = Parser {
        cursor: Cursor(tokens),
        binding_count: bindings.len(),
        register_count: 0,
        items: Vec::new(),
        scopes: vec![0],
        labels: HashMap::new(),
        branches: Vec::new(),
    };
    while !parser.cursor.peek(0).is_empty() {
        parser.item()?;
    }
    let Parser { mut items, labels, branches, .. } = parser;
    for (place, name, scopes) in branches {
        let label = scopes.iter().rev().find_map(|&scope| labels.get(&(scope, name)));
        let &label = label.ok_or_else(|| format!("the PTX label `{name}` is not in this `asm` statement"))?;
        if let Item::Instruction(branch) = &mut items[place] {
            branch.operands[0].terms[0].atom = Atom::Label(label);
        }
    }
    Ok(Statement { bindings, items, label_count: labels.len() })
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c)) && !token.contains(['.', ':'])
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Result<()> {
        match (self.cursor.peek(0), self.cursor.peek(1)) {
            (";", _) => {}
            ("{", _) if self.scopes.len() > MOST_SCOPES => {
                return Err(format!("PTX's scopes nest more than {MOST_SCOPES} deep"));
            }
            ("{", _) => {
                self.items.push(Item::OpenScope);
                self.scopes.push(self.items.len());
            }
            ("}", _) => {
                self.items.push(Item::CloseScope);
                self.scopes.pop_if(|scope| *scope != 0);
            }
            (name, ":") if is_name(name) => {
                let (scope, number) = (self.scopes[self.scopes.len() - 1], self.labels.len());
                if self.labels.insert((scope, name), number).is_some() {
                    return Err(format!("the PTX label `{name}` is defined twice"));
                }
                self.items.push(Item::Label(number));
                self.cursor.take();
            }
            // Advice for NVIDIA's assembler.
            (".pragma", _) => {
                while !matches!(self.cursor.peek(0), ";" | "") {
                    self.cursor.take();
                }
            }
            (word, _) if word.starts_with('.') => return self.declaration(),
            _ => return self.instruction(),
        }
        self.cursor.take();
        Ok(())
    }

    /// The words of an opcode or a directive, between which there may be spaces.
    fn dotted(&mut self) -> String {
        let mut words = String::from(self.cursor.take());
        while self.cursor.peek(0).starts_with('.') {
            words += self.cursor.take();
        }
        words
    }

    fn declaration(&mut self) -> Result<()> {
        let directive = self.dotted();
        let ty = directive.strip_prefix(".reg.").and_then(Type::named);
        let ty = ty.ok_or_else(|| format!("the PTX directive `{directive}` is not supported"))?;
        loop {
            if !is_name(self.cursor.peek(0)) {
                return Err(self.cursor.unexpected("a register's name"));
            }
            let name = self.cursor.take();
            if self.cursor.accept("<") {
                let count = constants::integer(&mut self.cursor)?;
                self.cursor.expect(">")?;
                self.register_count += count.clamp(0, MOST_REGISTERS + 1);
                if self.register_count > MOST_REGISTERS {
                    return Err(format!("the PTX declares more than {MOST_REGISTERS} registers"));
                }
                self.items
                    .extend((0..count).map(|index| Item::Declare { name: format!("{name}{index}"), ty }));
            } else {
                self.items.push(Item::Declare { name: name.into(), ty });
            }
            if !self.cursor.accept(",") {
                return self.cursor.expect(";");
            }
        }
    }

    fn instruction(&mut self) -> Result<()> {
        let guard = self.cursor.accept("@").then(|| self.term()).transpose()?;
        if !self.cursor.peek(0).starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(self.cursor.unexpected("an instruction"));
        }
        let opcode = self.dotted();
        // An instruction that we lack may have operands of any syntax, so its name is judged first.
        let forms = forms::of_opcode(&opcode)?;
        let first = self.cursor.peek(0);
        let mut operands = Vec::new();
        while !self.cursor.accept(";") {
            if !operands.is_empty() && !self.cursor.accept(",") {
                return Err(self.cursor.unexpected("`,` or `;`"));
            }
            operands.push(self.operand()?);
        }
        if !forms.iter().any(|form| form.bind(&opcode, &mut operands)) {
            return Err(format!("the PTX instruction `{opcode}` is not supported with these operands"));
        }
        let types = opcode.split('.').filter_map(Type::named).collect();
        let instruction = Instruction { guard, opcode, types, operands };
        if instruction.name() == "bra" {
            self.branches.push((self.items.len(), first, self.scopes.clone()));
        }
        self.items.push(Item::Instruction(instruction));
        Ok(())
    }

    fn operand(&mut self) -> Result<Operand> {
        let (shape, terms) = if self.cursor.accept("{") {
            let mut terms = vec![self.term()?];
            while self.cursor.accept(",") {
                terms.push(self.term()?);
            }
            self.cursor.expect("}")?;
            (Shape::Vector, terms)
        } else if self.cursor.accept("[") {
            let base = self.term()?;
            let offset = if self.cursor.peek(0) == "]" { 0 } else { constants::integer(&mut self.cursor)? };
            self.cursor.expect("]")?;
            (Shape::Address { offset }, vec![base])
        } else {
            let first = self.term()?;
            match self.cursor.accept("|") {
                true => (Shape::Pair, vec![first, self.term()?]),
                false => (Shape::Single, vec![first]),
            }
        };
        Ok(Operand { shape, terms, is_written: false })
    }

    fn term(&mut self) -> Result<Term> {
        let is_inverted = self.cursor.accept("!");
        let word = self.cursor.peek(0);
        if constants::starts(word) {
            return Ok(Term { atom: constants::expression(&mut self.cursor)?, is_inverted, selector: None });
        }
        let (name, suffix) = word.split_once('.').map_or((word, None), |(name, suffix)| (name, Some(suffix)));
        if !is_name(name) {
            return Err(self.cursor.unexpected("an operand"));
        }
        self.cursor.take();
        if let Some(special) = Special::named(word) {
            return Ok(Term { atom: Atom::Special(special), is_inverted, selector: None });
        }
        let atom = match name.strip_prefix('%').and_then(|digits| digits.parse().ok()) {
            Some(number) if number < self.binding_count => Atom::Bound(number),
            Some(_) => return Err(format!("`{name}` names no operand of the `asm` statement")),
            None if Special::is_lacking(name) => {
                return Err(format!("the PTX register `{name}` is not supported"));
            }
            None if name == "_" => Atom::Sink,
            None => Atom::Named(name.into()),
        };
        let unsupported = || format!("the PTX operand `{word}` is not supported");
        let selector = suffix.map(|suffix| selector(suffix).ok_or_else(unsupported)).transpose()?;
        Ok(Term { atom, is_inverted, selector })
    }
}

fn selector(suffix: &str) -> Option<Selector> {
    let (bits, digits) = match suffix.split_at_checked(1)? {
        ("b", digits) => (8, digits),
        ("h", digits) => (16, digits),
        _ => return None,
    };
    let parts: Vec<_> = digits.chars().rev().map(|digit| digit.to_digit(64 / bits)).collect::<Option<_>>()?;
    (!parts.is_empty()).then_some(Selector { bits, parts })
}

//! Matches instructions against `forms.txt`, whose first lines explain its notation.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Atom, Operand, Result, Shape, Term, Type};

/// Words of which an opcode has one, or none if they are optional.
struct Choice {
    words: Vec<&'static str>,
    is_optional: bool,
}

pub struct Form {
    names: Vec<&'static str>,
    modifiers: Vec<Choice>,
    types: Vec<Choice>,
    operands: Vec<&'static str>,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let mut sets: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut forms = Vec::new();
    for line in include_str!("forms.txt").lines().filter(|line| !line.starts_with('#')) {
        let expand = |choice: &'static str| -> Vec<_> {
            let words = choice.trim_matches(['[', ']']).split('|');
            words.flat_map(|word| sets.get(word).cloned().unwrap_or_else(|| vec![word])).collect()
        };
        if let Some((name, words)) = line.split_once(" = ") {
            let words = expand(words);
            sets.insert(name, words);
        } else if let Some((opcode, operands)) = line.split_once(" ;") {
            let mut choices = (opcode.split_whitespace())
                .map(|choice| Choice { words: expand(choice), is_optional: choice.starts_with('[') });
            let names = choices.next().map_or_else(Vec::new, |first| first.words);
            let (types, modifiers) = choices.partition(|choice| Type::named(choice.words[0]).is_some());
            forms.push(Form { names, modifiers, types, operands: operands.split_whitespace().collect() });
        }
    }
    forms
});

/// The forms that an opcode may be of, which differ in their operands.
pub fn of_opcode(opcode: &str) -> Result<Vec<&'static Form>> {
    let (name, rest) = opcode.split_once('.').unwrap_or((opcode, ""));
    let (types, modifiers): (Vec<_>, Vec<_>) =
        rest.split_terminator('.').partition(|word| Type::named(word).is_some());
    let forms: Vec<_> = FORMS.iter().filter(|form| form.takes(name, &modifiers, &types)).collect();
    if forms.is_empty() { Err(format!("the PTX instruction `{opcode}` is not supported")) } else { Ok(forms) }
}

/// The length of the vectors that an opcode moves.
fn vector_length(opcode: &str) -> usize {
    let length = |word| match word {
        "v2" | "x2" => Some(2),
        "v4" | "x4" => Some(4),
        _ => None,
    };
    opcode.split('.').find_map(length).unwrap_or(1)
}

/// An operand's letter, and the number of its terms or of its selector's parts.
fn read_pattern(pattern: &str, opcode: &str) -> (u8, usize) {
    (
        pattern.as_bytes()[0],
        pattern[1..].trim_end_matches('?').parse().unwrap_or_else(|_| vector_length(opcode)),
    )
}

impl Form {
    fn takes(&self, name: &str, modifiers: &[&str], types: &[&str]) -> bool {
        if !self.names.contains(&name) || self.types.len() != types.len() {
            return false;
        }
        let mut open: Vec<_> = self.modifiers.iter().collect();
        let mut fill =
            |word| open.iter().position(|choice| choice.words.contains(word)).map(|at| open.remove(at));
        modifiers.iter().all(|word| fill(word).is_some())
            && open.iter().all(|choice| choice.is_optional)
            && self.types.iter().zip(types).all(|(choice, word)| choice.words.contains(word))
    }

    /// Whether the operands fit. If so, it marks those that are written.
    pub fn bind(&self, opcode: &str, operands: &mut [Operand]) -> bool {
        let fits = self.operands.len() >= operands.len()
            && self.operands[operands.len()..].iter().all(|pattern| pattern.ends_with('?'))
            && self.operands.iter().zip(&*operands).all(|(pattern, operand)| fits(pattern, opcode, operand));
        for (pattern, operand) in self.operands.iter().zip(operands).filter(|_| fits) {
            operand.is_written = pattern.starts_with(['d', 'D', 'p', 'w']);
        }
        fits
    }
}

fn fits(pattern: &str, opcode: &str, operand: &Operand) -> bool {
    let (letter, count) = read_pattern(pattern, opcode);
    let term_fits = |term: &Term| {
        let atom_fits = match letter {
            b'd' | b'D' | b'p' | b'w' => {
                matches!(term.atom, Atom::Bound(_) | Atom::Named(_) | Atom::Sink) && !term.is_inverted
            }
            b'n' => matches!(term.atom, Atom::Int(_)),
            b'l' => matches!(term.atom, Atom::Named(_)) && !term.is_inverted,
            _ => term.atom != Atom::Sink,
        };
        atom_fits
            && term.selector.as_ref().is_none_or(|selector| {
                let (bits, parts) = (selector.bits as usize, &selector.parts);
                let is_in_word = parts.iter().all(|&part| (part as usize) < 32 / bits);
                match (letter, count) {
                    (b'v' | b'w', 1) => parts.len() == 1 && is_in_word,
                    (b'v', _) => bits * count == 32 && parts.len() == count,
                    (b'w', _) => bits * count == 32 && is_in_word,
                    _ => false,
                }
            })
    };
    let shape_fits = match (letter, operand.shape) {
        (b'm', shape) => matches!(shape, Shape::Address { .. }),
        (b'D' | b'A', Shape::Single | Shape::Vector) => operand.terms.len() == count,
        (b'd' | b'a', Shape::Vector) => operand.terms.len() == 1,
        (b'p', Shape::Pair) | (_, Shape::Single) => true,
        _ => false,
    };
    shape_fits && operand.terms.iter().all(term_fits)
}

/// An instruction of any form, for tests. `pick` chooses a number below its argument. The instruction writes `%0`,
/// reads `%1`, and may branch to `L`.
pub fn example(mut pick: impl FnMut(usize) -> usize) -> String {
    let form = &FORMS[pick(FORMS.len())];
    let mut words = vec![form.names[pick(form.names.len())]];
    for choice in form.modifiers.iter().chain(&form.types) {
        if !choice.is_optional || pick(2) == 0 {
            words.push(choice.words[pick(choice.words.len())]);
        }
    }
    let opcode = words.join(".");
    let required = form.operands.iter().filter(|pattern| !pattern.ends_with('?')).count();
    let given = &form.operands[..required + pick(form.operands.len() - required + 1)];
    let operand = |pattern: &&str| match read_pattern(pattern, &opcode) {
        (b'D', count) => format!("{{{}}}", vec!["%0"; count].join(", ")),
        (b'A', count) => format!("{{{}}}", vec!["%1"; count].join(", ")),
        (b'd' | b'w', _) => "%0".into(),
        (b'p', _) => ["%0", "%0|_"][pick(2)].into(),
        (b'm', _) => "[%1 + 16]".into(),
        (b'n', _) => ["4", "8", "16", "0x96"][pick(4)].into(),
        (b'l', _) => "L".into(),
        _ => ["%1", "%1", "-3", "%laneid"][pick(4)].into(),
    };
    format!("{opcode} {};", given.iter().map(operand).collect::<Vec<_>>().join(", "))
}

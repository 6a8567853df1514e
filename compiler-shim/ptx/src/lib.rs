//! Parses one `asm` statement of PTX, and checks each instruction against the forms that we implement.
//!
//! hipcc parses a statement to refuse it while the source line is known. The kernel compiler parses it again to lower
//! it, and may count on every operand that `forms.txt` promises.

#![forbid(unsafe_code)]

mod constants;
mod forms;
mod parser;
mod template;
mod tokens;
mod types;

pub use forms::example;
pub use types::{Kind, Special, Type};

/// Why a statement was refused, as a phrase for the user.
pub type Result<T> = std::result::Result<T, String>;

/// Parses a statement from LLVM's template and constraint strings. `argument` gives the value of the call's nth
/// argument if that is a constant. A caller that only checks may know none.
pub fn parse(
    template: &str,
    constraints: &str,
    argument: impl Fn(usize) -> Option<i64>,
) -> Result<Statement> {
    let bindings = template::bindings(constraints)?;
    let text = template::expand(template, &bindings, argument)?;
    parser::statement(&tokens::split(&text)?, bindings)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// What `%0`, `%1` and so on stand for.
    pub bindings: Vec<Binding>,
    pub items: Vec<Item>,
    pub label_count: usize,
}

/// An operand of the `asm` statement. `argument` counts the arguments of the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The next of the call's results.
    Output,
    Input {
        argument: usize,
    },
    /// The first value of the output with this number.
    Tied {
        argument: usize,
        output: usize,
    },
    /// A constant, which is spliced into the text.
    Immediate {
        argument: usize,
    },
    /// Memory that is named only to hold back the optimiser.
    Memory,
}

/// Braces need not balance, since one statement may declare a register for those that follow.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    OpenScope,
    CloseScope,
    Declare { name: String, ty: Type },
    Label(usize),
    Instruction(Instruction),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// The predicate after `@`.
    pub guard: Option<Term>,
    /// As it is written, such as `mad.lo.cc.u32`.
    pub opcode: String,
    /// The opcode's types, in order.
    pub types: Vec<Type>,
    pub operands: Vec<Operand>,
}

impl Instruction {
    /// The opcode's first word.
    pub fn name(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    /// Its other words.
    pub fn modifiers(&self) -> impl Iterator<Item = &str> {
        self.opcode.split('.').skip(1)
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers().any(|word| word == modifier)
    }

    /// The value beside the first of these modifiers that it has.
    pub fn choose<T>(&self, choices: impl IntoIterator<Item = (&'static str, T)>) -> Option<T> {
        choices.into_iter().find(|choice| self.has(choice.0)).map(|choice| choice.1)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub shape: Shape,
    /// Never empty.
    pub terms: Vec<Term>,
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Single,
    /// `d|p`.
    Pair,
    /// `{a, b}`.
    Vector,
    /// `[a + offset]`.
    Address {
        offset: i64,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub atom: Atom,
    /// It follows a `!`.
    pub is_inverted: bool,
    pub selector: Option<Selector>,
}

/// The bytes or halves that a video instruction takes of a register, as in `a.b3210` or `d.h1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// 8 or 16.
    pub bits: u32,
    /// From the last digit to the first.
    pub parts: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Atom {
    /// An index into [`Statement::bindings`].
    Bound(usize),
    /// A register that this statement or an earlier one declares.
    Named(String),
    Special(Special),
    Int(i64),
    Float(f64),
    /// A literal such as `0f3F800000`.
    FloatBits(u32),
    /// `_`, which drops a result.
    Sink,
    Label(usize),
}

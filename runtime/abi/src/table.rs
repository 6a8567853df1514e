//! Reads the API table, the files in `table/`. Each file's first lines give its syntax.
//!
//! The table is part of this crate's source, so a malformed line is a panic that fails the build.

type Text = &'static str;

/// A C variable: a parameter or a field.
pub struct Declaration {
    pub c_type: Text,
    pub name: Text,
    pub array_length: Option<Text>,
    pub bit_width: Option<Text>,
    /// The default argument in C++.
    pub default: Option<Text>,
}

pub enum Field {
    Plain(Declaration),
    Nested(Record),
}

pub struct Record {
    /// `struct` or `union`.
    pub keyword: Text,
    /// Empty for an anonymous member.
    pub name: Text,
    pub members_macro: Option<Text>,
    pub fields: Vec<Field>,
}

pub enum Type {
    Record(Record),
    Handle { name: Text, tag: Text, constant: bool },
    Alias { name: Text, target: Text },
    Callback { name: Text, parameters: Vec<Declaration> },
}

impl Type {
    pub fn name(&self) -> Text {
        match self {
            Self::Record(Record { name, .. })
            | Self::Handle { name, .. }
            | Self::Alias { name, .. }
            | Self::Callback { name, .. } => name,
        }
    }
}

pub struct Enum {
    /// Empty for an anonymous enum.
    pub name: Text,
    pub values: Vec<(Text, i64)>,
}

pub struct Constant {
    pub name: Text,
    pub value: Text,
    pub c_type: Option<Text>,
}

pub struct Function {
    pub name: Text,
    pub area: Text,
    pub version: Text,
    pub built: bool,
    /// `None` when only the symbol is known.
    pub parameters: Option<Vec<Declaration>>,
    /// `None` for a `hipError_t` that becomes the thread's last error.
    pub returns: Option<Text>,
    /// The version of the `_spt` form, if there is one.
    pub per_thread_version: Option<Text>,
    pub alias_of: Option<Text>,
}

/// The lines of a file, without comments and blank ones.
pub fn lines(text: Text) -> impl Iterator<Item = Text> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn split_off(text: Text, separator: &str) -> (Text, Option<Text>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

fn declaration(text: Text) -> Declaration {
    let (text, default) = split_off(text.trim(), " = ");
    let (text, bit_width) = split_off(text, ":");
    let (text, array_length) = split_off(text.trim_end_matches(']'), "[");
    let (c_type, name) = text.rsplit_once(' ').unwrap_or_else(|| panic!("`{text}` lacks a type or a name"));
    Declaration { c_type, name, array_length, bit_width, default }
}

fn prototype(text: Text) -> (Text, Option<Vec<Declaration>>) {
    let (name, list) = split_off(text.trim_end_matches(')'), "(");
    (name, list.map(|list| list.split_terminator(',').map(declaration).collect()))
}

fn record(head: Text, rest: &mut std::iter::Peekable<impl Iterator<Item = Text>>) -> Record {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut fields = Vec::new();
    while let Some(line) = rest.next_if(|line| indent(line) > indent(head)) {
        fields.push(match line.split_whitespace().next() {
            Some("struct" | "union") => Field::Nested(record(line, rest)),
            _ => Field::Plain(declaration(line)),
        });
    }
    let mut words = head.split_whitespace();
    let (keyword, name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    Record { keyword, name, members_macro: words.next(), fields }
}

pub fn types() -> Vec<Type> {
    let mut lines = lines(include_str!("../table/types.api")).peekable();
    let mut types = Vec::new();
    while let Some(line) = lines.next() {
        types.push(match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["struct" | "union", ..] => Type::Record(record(line, &mut lines)),
            ["alias", name, target] => Type::Alias { name, target },
            ["handle", name, tag] => Type::Handle {
                name,
                tag: tag.trim_start_matches("const "),
                constant: tag.starts_with("const "),
            },
            ["callback", ..] => {
                let (name, parameters) = prototype(line.trim_start_matches("callback "));
                Type::Callback { name, parameters: parameters.unwrap_or_default() }
            }
            _ => panic!("types.api: cannot read `{line}`"),
        });
    }
    types
}

pub fn enums() -> Vec<Enum> {
    let mut enums = Vec::new();
    for line in lines(include_str!("../table/enums.api")) {
        if let Some(name) = line.strip_prefix("enum") {
            enums.push(Enum { name: name.trim(), values: Vec::new() });
            continue;
        }
        let values = &mut enums.last_mut().expect("values follow an `enum` line").values;
        for word in line.split_whitespace() {
            let (name, value) = split_off(word, "=");
            let next = values.last().map_or(0, |last| last.1 + 1);
            values.push((name, value.map_or(next, |value| value.parse().expect("a decimal enum value"))));
        }
    }
    enums
}

/// The words that follow `keyword` on each line of constants.api that starts with it.
fn macros(keyword: Text) -> impl Iterator<Item = Vec<Text>> {
    lines(include_str!("../table/constants.api"))
        .filter_map(move |line| Some(line.strip_prefix(keyword)?.split_whitespace().collect()))
}

pub fn constants() -> Vec<Constant> {
    macros("const")
        .map(|words| Constant { name: words[0], value: words[1], c_type: words.get(2).copied() })
        .collect()
}

/// Pairs of a name and what it stands for.
pub fn renames() -> Vec<(Text, Text)> {
    macros("rename").map(|words| (words[0], words[1])).collect()
}

pub fn functions() -> Vec<Function> {
    let (mut area, mut functions) = ("", Vec::new());
    for line in lines(include_str!("../table/functions.api")) {
        if line.starts_with('[') {
            area = line.trim_matches(['[', ']']);
            continue;
        }
        let built = !line.starts_with('-');
        let (version, rest) = line.trim_start_matches("- ").split_once(' ').expect("a version and a name");
        let (rest, per_thread_version) = split_off(rest, " spt=");
        let (rest, returns) = split_off(rest, " -> ");
        let (rest, alias_of) = if rest.contains('(') { (rest, None) } else { split_off(rest, " = ") };
        let (name, parameters) = prototype(rest);
        functions.push(Function {
            name,
            area,
            version,
            built,
            parameters,
            returns,
            per_thread_version,
            alias_of,
        });
    }
    functions
}

/// One symbol of the library.
pub struct Export<'a> {
    pub symbol: String,
    /// The symbol version, such as `hip_4.2`.
    pub node: String,
    pub function: &'a Function,
    pub per_thread: bool,
}

/// Every symbol: the functions, their second names and their `_spt` forms.
pub fn exports(functions: &[Function]) -> Vec<Export<'_>> {
    let mut exports = Vec::new();
    for entry in functions {
        let target = entry.alias_of.map(|name| functions.iter().find(|function| function.name == name));
        let function = target.map_or(entry, |found| found.expect("an alias names a function"));
        let forms = [("", Some(entry.version)), ("_spt", entry.per_thread_version)];
        exports.extend(forms.into_iter().filter_map(|(suffix, version)| {
            let (symbol, node) = (format!("{}{suffix}", entry.name), format!("hip_{}", version?));
            Some(Export { symbol, node, function, per_thread: !suffix.is_empty() })
        }));
    }
    exports
}

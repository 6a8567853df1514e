//! Reads the API table, the files in `table/`. The first lines of HIP's files give the syntax, and
//! `table/cuda/README.md` what CUDA's add.
//!
//! The table is part of this crate's source, so a malformed line is a panic that fails the build.

type Text = &'static str;

/// What one header declares.
pub struct Interface {
    pub title: Text,
    /// The type that a function returns unless its line names another.
    pub status: Text,
    text: Text,
}

macro_rules! interface {
    ($title:literal, $status:literal, folder $folder:literal) => {
        interface!($title, $status, $folder: "constants" "enums" "types" "functions")
    };
    ($title:literal, $status:literal, $folder:literal: $($file:literal)*) => {
        Interface {
            title: $title,
            status: $status,
            text: concat!($(include_str!(concat!("../table/", $folder, $file, ".api"))),*),
        }
    };
}

pub static HIP: Interface = interface!("HIP", "hipError_t", folder "");
pub static CUDA_SHARED: Interface = interface!("", "", "cuda/": "shared");
pub static CUDA_RUNTIME: Interface = interface!("CUDA's runtime API", "cudaError_t", folder "cuda/runtime/");
pub static CUDA_DRIVER: Interface = interface!("CUDA's driver API", "CUresult", folder "cuda/driver/");
pub static NVRTC: Interface = interface!("NVRTC", "nvrtcResult", "cuda/": "nvrtc");
pub static NVTX: Interface = interface!("NVTX", "", "cuda/": "nvtx");
pub static NVML: Interface = interface!("NVML", "nvmlReturn_t", "cuda/": "nvml");

/// CUDA's interfaces, each after those whose types it names.
pub static CUDA: [&Interface; 6] = [&CUDA_SHARED, &CUDA_RUNTIME, &CUDA_DRIVER, &NVRTC, &NVTX, &NVML];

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
    /// A member whose type is defined in place. Its name or its tag may be empty.
    Nested {
        name: Text,
        tag: Text,
        record: Record,
    },
}

pub struct Record {
    /// `struct` or `union`.
    pub keyword: Text,
    pub members_macro: Option<Text>,
    pub fields: Vec<Field>,
}

impl Record {
    pub fn plain_fields(&self) -> impl Iterator<Item = &Declaration> {
        self.fields
            .iter()
            .filter_map(|field| if let Field::Plain(field) = field { Some(field) } else { None })
    }
}

pub struct Enumerator {
    pub name: Text,
    pub value: i64,
    /// What it is converted to.
    pub twin: Option<Text>,
}

pub enum Kind {
    Record(Record),
    Enum(Vec<Enumerator>),
    Handle { tag: Text, constant: bool },
    Alias(Text),
    Callback { parameters: Vec<Declaration>, returns: Text },
}

/// The type of another interface that means the same.
#[derive(Clone, Copy)]
pub enum Twin {
    /// A value of one can be read as the other.
    Same(Text),
    Converted(Text),
}

pub struct Type {
    /// Empty for an anonymous enum.
    pub name: Text,
    pub other_names: Vec<Text>,
    pub twin: Option<Twin>,
    pub kind: Kind,
}

impl Type {
    pub fn names(&self) -> impl Iterator<Item = Text> {
        std::iter::once(self.name).chain(self.other_names.iter().copied())
    }
}

pub struct Constant {
    pub name: Text,
    pub value: Text,
    pub c_type: Option<Text>,
}

pub struct Function {
    pub name: Text,
    pub area: Text,
    /// HIP's symbol version, or the version of CUDA's driver that brought this form. It may be empty.
    pub version: Text,
    pub built: bool,
    /// `None` when only the symbol is known.
    pub parameters: Option<Vec<Declaration>>,
    /// `None` for the interface's status.
    pub returns: Option<Text>,
    /// There is one if it has a form in which the default stream is the thread's own.
    pub per_thread_version: Option<Text>,
    /// The function that does its work.
    pub target: Option<Text>,
    /// What the target is given, if that is not each parameter in turn.
    pub arguments: Option<Vec<Text>>,
    /// Its second name in C++.
    pub overloads: Option<Text>,
}

type Lines<'a> = std::iter::Peekable<std::slice::Iter<'a, Text>>;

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

/// A name, its parameters if it has a list of them, and the text after that.
fn prototype(text: Text) -> (Text, Option<Vec<Declaration>>, Text) {
    let (name, rest) = text.split_at(text.find(['(', ' ']).unwrap_or(text.len()));
    match rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        Some((list, rest)) => (name, Some(list.split_terminator(',').map(declaration).collect()), rest),
        None => (name, None, rest),
    }
}

fn record(head: Text, rest: &mut Lines) -> Record {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut fields = Vec::new();
    while let Some(line) = rest.next_if(|line| indent(line) > indent(head)) {
        let word = |index| line.split_whitespace().nth(index).unwrap_or_default();
        fields.push(match word(0) {
            "struct" | "union" => Field::Nested { name: word(1), tag: word(2), record: record(line, rest) },
            _ => Field::Plain(declaration(line)),
        });
    }
    let mut words = head.split_whitespace();
    let keyword = words.next().unwrap_or_default();
    Record { keyword, members_macro: words.find(|word| word.starts_with("ROSEHIP_")), fields }
}

fn enumerators(lines: &[Text]) -> Vec<Enumerator> {
    let mut values: Vec<Enumerator> = Vec::new();
    for word in lines.iter().flat_map(|line| line.split_whitespace()) {
        let (word, twin) = split_off(word, "~");
        let (name, value) = split_off(word, "=");
        let next = values.last().map_or(0, |last| last.value + 1);
        let value = value.map_or(next, |value| value.parse().expect("a decimal enum value"));
        values.push(Enumerator { name, value, twin });
    }
    values
}

fn read_type(head: Text, body: &[Text]) -> Option<Type> {
    let (head, same) = split_off(head, " = ");
    let (head, converted) = split_off(head, " ~ ");
    let (keyword, rest) = split_off(head, " ");
    let (name, parameters, rest) = prototype(rest.unwrap_or_default());
    let rest = rest.trim_start();
    let kind = match keyword {
        "struct" | "union" => Kind::Record(record(head, &mut body.iter().peekable())),
        "enum" => Kind::Enum(enumerators(body)),
        "handle" => {
            Kind::Handle { tag: rest.trim_start_matches("const "), constant: rest.starts_with("const ") }
        }
        "alias" => Kind::Alias(rest),
        "callback" => {
            Kind::Callback { parameters: parameters?, returns: rest.strip_prefix("-> ").unwrap_or("void") }
        }
        _ => return None,
    };
    let has_other_names = matches!(kind, Kind::Record(_) | Kind::Enum(_));
    let other_names = rest.split_whitespace().filter(|word| has_other_names && !word.starts_with("ROSEHIP_"));
    let twin = same.map(Twin::Same).or(converted.map(Twin::Converted));
    Some(Type { name, other_names: other_names.collect(), twin, kind })
}

fn read_function(line: Text, area: Text) -> Function {
    let (rest, attributes) = split_off(line.trim_start_matches("- "), " | ");
    let attribute = |key| attributes?.split_whitespace().find_map(|word| word.strip_prefix(key));
    let (rest, per_thread_version) = split_off(rest, " spt=");
    // Only HIP's lines start with a version.
    let (version, rest) = match rest.split_once(' ') {
        Some((version, rest)) if !version.contains('(') => (version, rest),
        _ => (attribute("since=").unwrap_or_default(), rest),
    };
    let (name, parameters, rest) = prototype(rest);
    let (returns, call) = split_off(rest, " = ");
    let (target, arguments) = call.map(|call| split_off(call, "(")).unzip();
    let arguments = arguments.flatten().and_then(|list| list.strip_suffix(')'));
    Function {
        name,
        area,
        version,
        built: !line.starts_with('-'),
        parameters,
        returns: returns.strip_prefix(" -> "),
        per_thread_version: per_thread_version.or(attribute("per_thread")),
        target,
        arguments: arguments.map(|list| list.split_terminator(", ").collect()),
        overloads: attribute("overloads="),
    }
}

impl Interface {
    /// Without comments and blank lines.
    fn lines(&self) -> impl Iterator<Item = Text> {
        self.text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    }

    /// The enums, and then the other types, each before its first use.
    pub fn types(&self) -> Vec<Type> {
        let lines: Vec<_> = self.lines().take_while(|line| !line.starts_with('[')).collect();
        let items = lines.chunk_by(|_, next| next.starts_with(' '));
        let items = items.filter(|item| !item[0].starts_with("const ") && !item[0].starts_with("rename "));
        let read = |item: &[Text]| {
            read_type(item[0], &item[1..]).unwrap_or_else(|| panic!("cannot read `{}`", item[0]))
        };
        let mut types: Vec<_> = items.map(read).collect();
        types.sort_by_key(|item| !matches!(item.kind, Kind::Enum(_)));
        types
    }

    /// The words that follow `keyword` on each line that starts with it.
    fn macros(&self, keyword: Text) -> impl Iterator<Item = Vec<Text>> {
        self.lines().filter_map(move |line| Some(line.strip_prefix(keyword)?.split_whitespace().collect()))
    }

    pub fn constants(&self) -> Vec<Constant> {
        self.macros("const ")
            .map(|words| Constant { name: words[0], value: words[1], c_type: words.get(2).copied() })
            .collect()
    }

    /// Pairs of a name and what it stands for.
    pub fn renames(&self) -> Vec<(Text, Text)> {
        self.macros("rename ").map(|words| (words[0], words[1])).collect()
    }

    pub fn functions(&self) -> Vec<Function> {
        let (mut area, mut functions) = ("", Vec::new());
        for line in self.lines().skip_while(|line| !line.starts_with('[')) {
            match line.strip_prefix('[') {
                Some(name) => area = name.trim_end_matches(']'),
                None => functions.push(read_function(line, area)),
            }
        }
        if !std::ptr::eq(self, &HIP) {
            for missing in HIP.functions().iter().filter(|function| !function.built) {
                functions
                    .iter_mut()
                    .filter(|it| it.target == Some(missing.name))
                    .for_each(|it| it.built = false);
            }
        }
        functions
    }
}

/// One of HIP's symbols.
pub struct Export<'a> {
    pub symbol: String,
    /// The symbol version, such as `hip_4.2`.
    pub node: String,
    pub function: &'a Function,
    pub per_thread: bool,
}

/// Every symbol of HIP's: the functions, their second names and their `_spt` forms.
pub fn exports(functions: &[Function]) -> Vec<Export<'_>> {
    let mut exports = Vec::new();
    for entry in functions {
        let target = entry.target.map(|name| functions.iter().find(|function| function.name == name));
        let function = target.map_or(entry, |found| found.expect("an alias names a function"));
        let forms = [("", Some(entry.version)), ("_spt", entry.per_thread_version)];
        exports.extend(forms.into_iter().filter_map(|(suffix, version)| {
            let (symbol, node) = (format!("{}{suffix}", entry.name), format!("hip_{}", version?));
            Some(Export { symbol, node, function, per_thread: !suffix.is_empty() })
        }));
    }
    exports
}

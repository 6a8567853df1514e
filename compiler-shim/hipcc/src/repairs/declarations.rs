//! Repairs of `__shared__` variables, of the sides that a function is declared for, and of templates that are not used.

use std::ops::Range;

use super::tokens::Token;
use super::{Edit, Site, insert, remove};

const BOTH_SIDES: &str = "__attribute__((host, device)) ";

/// The tokens of `__attribute__((name))`, if it starts `at`.
fn attribute(site: &Site, at: usize, name: &str) -> Option<Range<usize>> {
    let six = site.tokens.get(at..at + 6)?;
    (six[0].is("__attribute__") && six[3].is(name)).then_some(at..at + 6)
}

/// The tokens before the `;` of each declaration on the line that is `__shared__`.
fn shared_declarations(site: &Site) -> impl Iterator<Item = Range<usize>> {
    let keywords = site.statement_start(site.line.start)..site.line.end;
    keywords.filter(|&at| attribute(site, at, "shared").is_some()).filter_map(|keyword| {
        let end = keyword + site.tokens[keyword..].iter().position(|token| token.is(";"))?;
        Some(site.statement_start(keyword)..end)
    })
}

/// nvcc runs no constructor of a `__shared__` variable. So `__shared__ Pair slots[32];` becomes a `typedef`, a union
/// that holds that type, and a constant reference named `slots`.
pub fn constructed_shared(site: &Site) -> Option<Vec<Edit>> {
    Some(
        shared_declarations(site)
            .filter_map(|declaration| unconstructed(site, declaration))
            .flatten()
            .collect(),
    )
}

fn unconstructed(site: &Site, Range { start, end }: Range<usize>) -> Option<Vec<Edit>> {
    let (tokens, text) = (site.tokens, |token: &Token| String::from_utf8_lossy(token.text).into_owned());
    let (mut edits, mut names) = (vec![insert(tokens[start].start, " typedef ")], Vec::new());
    let (mut specifiers, mut angles, mut at) = (String::new(), 0, start);
    while at < end {
        let (token, next) = (&tokens[at], &tokens[at + 1]);
        let is_attribute = token.is_any(&["__attribute__", "alignas"]);
        let mut last = site.closing(at + usize::from(is_attribute))?;
        if is_attribute || token.is("static") {
            // They belong to the variable.
            specifiers.extend(tokens[at..=last].iter().map(|token| text(token) + " "));
            edits.extend(tokens[at..=last].iter().map(remove));
        } else if token.is_any(&["=", "extern"]) {
            return None;
        } else if angles == 0 && token.is_word() && next.is_any(&["[", ",", ";"]) {
            edits.push(insert(token.start, "__rosehip_type_"));
            names.push(text(token));
        } else if token.is("<") && next.is("<") {
            last += 1;
        } else {
            angles += i32::from(token.is("<")) - i32::from(token.is(">"));
        }
        at = last + 1;
    }
    let variable = |name: &String| {
        format!(
            " {specifiers}::__rosehip::Unconstructed<__rosehip_type_{name}> __rosehip_place_{name}; \
             static constexpr auto& {name} = __rosehip_place_{name}.value;"
        )
    };
    edits.push(insert(tokens[end].end(), &names.iter().map(variable).collect::<String>()));
    (!names.is_empty()).then_some(edits)
}

/// nvcc takes an `extern __shared__` variable that has a size for a definition.
pub fn sized_extern_shared(site: &Site) -> Option<Vec<Edit>> {
    let declarations = shared_declarations(site).map(|declaration| &site.tokens[declaration]);
    let sized = declarations.filter(|tokens| !tokens.windows(2).any(|two| two[0].is("[") && two[1].is("]")));
    Some(sized.flatten().filter(|token| token.is("extern")).map(remove).collect())
}

/// `__device__ __shared__` is `__shared__`.
pub fn device_shared(site: &Site) -> Option<Vec<Edit>> {
    let device = shared_declarations(site).flatten().filter_map(|at| attribute(site, at, "device"));
    Some(device.flat_map(|attribute| &site.tokens[attribute]).map(remove).collect())
}

/// From the first specifier to the name, of the function that the message quotes.
fn function_head(site: &Site) -> Option<Range<usize>> {
    let name = site.message.split_once("error: ")?.1.split('\'').nth(1)?.trim_start_matches('~');
    let word = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
    let end = site.find(|token| token.is(word))?;
    Some(first_specifier(site, end)?..end)
}

/// Of the declaration that the token `at` is in. It follows any access label and template parameters.
fn first_specifier(site: &Site, at: usize) -> Option<usize> {
    let mut start = site.statement_start(at);
    while site.tokens.get(start)?.is_any(&["public", "protected", "private"]) {
        start += 2;
    }
    while site.tokens.get(start)?.is("template") {
        let mut angles = 0;
        let closes = |token: &Token| {
            angles += i32::from(token.is("<")) - i32::from(token.is(">"));
            angles == 0 && token.is(">")
        };
        start += site.tokens[start..].iter().position(closes)? + 1;
    }
    Some(start)
}

/// Programs define their mark for both sides only where `__CUDA_ARCH__` is, since nvcc's pass for the host does not
/// check the calls of device code. Clang's does, so there the callee gets the mark too.
pub fn marked_for_the_device_pass_only(site: &Site) -> Option<Vec<Edit>> {
    let start = first_specifier(site, site.find(|token| token.is("("))?)?;
    Some(vec![insert(site.tokens[start].start, BOTH_SIDES)])
}

/// A function that was declared for both sides stays so when it is declared again.
pub fn redeclared_for_one_side(site: &Site) -> Option<Vec<Edit>> {
    Some(vec![insert(site.tokens[function_head(site)?.start].start, BOTH_SIDES)])
}

/// A specialisation takes the sides of its template. Where it gains the host, it is inline, so that it may use the
/// device's things as long as only kernels call it.
pub fn specialized_for_other_sides(site: &Site) -> Option<Vec<Edit>> {
    let (head, tokens) = (function_head(site)?, site.tokens);
    let is_template = |&at: &usize| {
        tokens[at].text == tokens[head.end].text && tokens[site.statement_start(at)].is("template")
    };
    let primary = (0..head.start).find(is_template).map(|name| site.statement_start(name)..name)?;
    let sides = |head: Range<usize>| {
        head.flat_map(|at| ["host", "device"].map(|side| attribute(site, at, side))).flatten()
    };
    let names =
        |head| Vec::from_iter(sides(head).map(|it| String::from_utf8_lossy(tokens[it.start + 3].text)));
    let (wanted, given) = (names(primary), names(head.clone()));
    let inline = if given == ["device"] { "inline " } else { "" };
    let marks = insert(tokens[head.start].start, &format!("__attribute__(({})) {inline}", wanted.join(", ")));
    (wanted != given).then(|| sides(head).flat_map(|it| &tokens[it]).map(remove).chain([marks]).collect())
}

/// The definition of a `__device__` member need not repeat that word.
pub fn unmarked_member(site: &Site) -> Option<Vec<Edit>> {
    let head = function_head(site)?;
    let is_marked =
        head.clone().any(|at| ["host", "device"].iter().any(|side| attribute(site, at, side).is_some()));
    (!is_marked).then(|| vec![insert(site.tokens[head.start].start, "__attribute__((device)) ")])
}

/// A function for both sides may use the host's things as long as no kernel calls it. So it is in clang too, if the
/// function is inline.
pub fn needs_the_host(site: &Site) -> Option<Vec<Edit>> {
    let keyword = (0..site.line.end).rev().find(|&at| attribute(site, at, "device").is_some())?;
    let is_lambda = site.tokens[site.statement_start(keyword)..keyword].iter().any(|token| token.is("]"));
    let applies = site.message.contains("in __host__ __device__ function") && !is_lambda;
    applies.then(|| vec![insert(site.tokens[keyword].start, "inline ")])
}

/// Empties a function that names what is not declared. Should it be used after all, its new body does not compile.
pub fn unused_template(site: &Site) -> Option<Vec<Edit>> {
    let (tokens, mut around) = (site.tokens, Vec::new());
    let starts_body = |&at: &usize| {
        let head = &tokens[site.statement_start(at)..at];
        let last = head.iter().rfind(|token| !token.is_any(&["const", "noexcept", "override", "&"]));
        last.is_some_and(|token| token.is(")")) && !head.iter().any(|token| token.is("namespace"))
    };
    // The function may also start on the line itself.
    for (at, token) in tokens[..site.line.end].iter().enumerate() {
        if token.is("{") {
            around.push(at);
        } else if token.is("}") && at < site.line.start {
            around.pop();
        }
    }
    let open = around.into_iter().find(starts_body)?;
    let refusal = r#"__asm__(".error \"a name in this template is not declared\"");"#;
    let body = tokens[open + 1..site.closing(open)?].iter().map(remove);
    Some(body.chain([insert(tokens[open].end(), refusal)]).collect())
}

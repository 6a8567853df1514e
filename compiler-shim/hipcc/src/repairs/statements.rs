//! Repairs of launches, inline assembly, names, pragmas and initialisers.

use super::tokens::Token;
use super::{Edit, Site, insert, remove};

/// `<< <{2, 3}, 4>> >` becomes `<<<::dim3{2, 3}, 4>>>`, in each launch of the statements on the line.
pub fn launches(site: &Site) -> Option<Vec<Edit>> {
    // Braces in a launch look like the end of a statement.
    let first = site.tokens[..site.line.start].iter().rposition(|token| token.is(";")).unwrap_or(0);
    let opens = |&at: &usize| is_triple(&site.tokens[at..], "<") && !site.tokens[at - 1].is("operator");
    Some((first + 1..site.line.end).filter(opens).filter_map(|at| launch(site, at)).flatten().collect())
}

fn is_triple(tokens: &[Token], text: &str) -> bool {
    tokens.first_chunk::<3>().is_some_and(|three| three.iter().all(|token| token.is(text)))
}

fn launch(site: &Site, opening: usize) -> Option<Vec<Edit>> {
    let (tokens, mut edits, mut at, mut commas) = (site.tokens, Vec::new(), opening + 3, 0);
    while !(is_triple(&tokens[at..], ">") && tokens.get(at + 3)?.is("(")) {
        let token = tokens.get(at).filter(|token| !token.is(";"))?;
        if token.is("{") && commas < 2 && (at == opening + 3 || tokens[at - 1].is(",")) {
            edits.push(insert(token.start, " ::dim3"));
        }
        commas += i32::from(token.is(","));
        at = site.closing(at)? + 1;
    }
    for triple in [opening, at] {
        let text = String::from_utf8_lossy(tokens[triple].text).repeat(3);
        edits.push(Edit { text, ..remove(&tokens[triple]) });
        edits.extend(tokens[triple + 1..triple + 3].iter().map(remove));
    }
    Some(edits)
}

/// In an `asm` with operands, `%laneid` becomes `%%laneid`. `%n1` is an operand for nvcc too.
pub fn register_names(site: &Site) -> Option<Vec<Edit>> {
    let is_keyword = |&at: &usize| site.tokens[at].is_any(&["asm", "__asm", "__asm__"]);
    let mut edits = Vec::new();
    for keyword in (site.statement_start(site.line.start)..site.line.end).filter(is_keyword) {
        let inside = site.tokens[keyword..].iter().skip_while(|token| token.is_word()).skip(1);
        let strings = inside.clone().take_while(|token| token.text.ends_with(b"\""));
        if !inside.clone().nth(strings.clone().count())?.text.starts_with(b":") {
            continue;
        }
        for string in strings {
            let mut at = 0;
            while let Some(rest) = string.text.get(at..) {
                match rest {
                    [b'%', b'%', ..] | [b'%', b'n', b'0'..=b'9', ..] => at += 1,
                    [b'%', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                        edits.push(insert(string.start + at, "%"))
                    }
                    _ => {}
                }
                at += 1;
            }
        }
    }
    Some(edits)
}

/// `Table<T>::get<2>()` becomes `Table<T>::template get<2>()`, wherever the statement on the line has that member.
pub fn dependent_template(site: &Site) -> Option<Vec<Edit>> {
    let name = site.message.rsplit('\'').nth(1)?.rsplit("::").next()?;
    let end = site.line.end + site.tokens[site.line.end - 1..].iter().position(|token| token.is(";"))?;
    let members = site.tokens[site.line.start.saturating_sub(1)..end].windows(3);
    let uses = members.filter(|it| it[0].is_any(&["::", ".", "->"]) && it[1].is(name) && it[2].is("<"));
    Some(uses.map(|it| insert(it[1].start, "template ")).collect())
}

fn is_unroll(token: &Token) -> bool {
    token.text.starts_with(b"#pragma unroll")
}

/// nvcc preprocesses twice, so a macro may expand to `#pragma unroll`. That becomes `_Pragma("unroll")`.
pub fn pragma_from_macro(site: &Site) -> Option<Vec<Edit>> {
    let token = &site.tokens[site.find(is_unroll)?];
    let text = str::from_utf8(token.text).ok()?.strip_prefix("#pragma ")?;
    // The loop may follow on the same line.
    let start_of = |keyword| [" ", "("].map(|next| text.find(&format!(" {keyword}{next}")));
    let end = ["for", "while", "do"].into_iter().flat_map(start_of).flatten().min().unwrap_or(text.len());
    let (pragma, rest) = text.split_at(end);
    Some(vec![Edit { text: format!("_Pragma({pragma:?}){rest}"), ..remove(token) }])
}

/// Drops a `#pragma unroll` that has no loop after it, or has another of its kind.
pub fn stray_unroll(site: &Site) -> Option<Vec<Edit>> {
    Some(
        site.tokens[..site.line.start]
            .iter()
            .rev()
            .take_while(|token| is_unroll(token))
            .map(remove)
            .collect(),
    )
}

/// Drops a `#pragma unroll` whose count is not a constant.
pub fn variable_unroll(site: &Site) -> Option<Vec<Edit>> {
    Some(vec![remove(&site.tokens[site.find(is_unroll)?])])
}

/// GCC's `int counts[n] = {0};` becomes a declaration and a `memset`.
pub fn zeroed_array(site: &Site) -> Option<Vec<Edit>> {
    let name = site.find(|token| token.is("["))?.checked_sub(1)?;
    let mut after = name + 1;
    while site.tokens.get(after)?.is("[") {
        after = site.closing(after)? + 1;
    }
    let end = site.closing(after + 1)? + 1;
    let is_zero = |token: &Token| token.is_any(&["0", "0.", "0.f", "0.0", "0.0f", "false", "{", "}"]);
    let is_zeroed = site.tokens[after].is("=") && site.tokens[after + 1..end].iter().all(is_zero);
    let (name, semicolon) = (String::from_utf8_lossy(site.tokens[name].text), site.tokens.get(end)?);
    let fill = insert(semicolon.end(), &format!(" __builtin_memset({name}, 0, sizeof {name});"));
    (is_zeroed && semicolon.is(";"))
        .then(|| site.tokens[after..end].iter().map(remove).chain([fill]).collect())
}

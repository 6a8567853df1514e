//! Statements as people write them, the messages for those that we refuse, and seeded random ones.

use rosehip_ptx::{Atom, Binding, Instruction, Item, Result, Shape, Statement, example};

fn parse(template: &str) -> Result<Statement> {
    rosehip_ptx::parse(template, "=r,r,n,~{memory}", |argument| (argument == 1).then_some(-5))
}

fn instructions(template: &str) -> Vec<Instruction> {
    let instruction = |item| if let Item::Instruction(instruction) = item { Some(instruction) } else { None };
    parse(template).unwrap().items.into_iter().filter_map(instruction).collect()
}

#[test]
fn constraints_number_the_results_and_arguments() {
    let statement = rosehip_ptx::parse("", "=&r,=*m,=f,l,n,0,~{cc}", |_| None).unwrap();
    let expected = [
        Binding::Output,
        Binding::Memory,
        Binding::Output,
        Binding::Input { argument: 1 },
        Binding::Immediate { argument: 2 },
        Binding::Tied { argument: 3, output: 0 },
    ];
    assert_eq!(statement.bindings, expected);
}

#[test]
fn constants_are_evaluated() {
    let cases = [
        ("(0xf0 & 0xCC) | 0xaaU", Atom::Int(0xea)),
        ("1 + 2 * 3 << 1", Atom::Int(14)),
        ("~017 - 0b11", Atom::Int(-19)),
        ("$2*WARP_SZ", Atom::Int(-160)),
        ("0xffffffffffffffff", Atom::Int(-1)),
        ("-1.5e-1", Atom::Float(-0.15)),
        ("0d3FF0000000000000", Atom::Float(1.0)),
        ("0f7FC0000E", Atom::FloatBits(0x7fc0_000e)),
    ];
    for (text, expected) in cases {
        assert_eq!(
            instructions(&format!("mov.b64 $0, {text};"))[0].operands[1].terms[0].atom,
            expected,
            "{text}"
        );
    }
    for (text, offset) in [("[$1]", 0), ("[$1+4*8]", 32), ("[ $1 - 4 + 1 ]", -3), ("[${1}+$2]", -5)] {
        assert_eq!(
            instructions(&format!("ld.u8 $0, {text};"))[0].operands[1].shape,
            Shape::Address { offset }
        );
    }
}

#[test]
fn a_branch_finds_the_innermost_label() {
    let found = instructions("$$L: { bra $$L; $$L: } bra.uni $$L; bra end${:uid}; end${:uid}:");
    let targets: Vec<_> = found.iter().map(|branch| branch.operands[0].terms[0].atom.clone()).collect();
    assert_eq!(targets, [1, 0, 2].map(Atom::Label));
}

#[test]
fn a_refusal_names_its_cause() {
    let cases = [
        ("tex.1d.v4.s32.s32 {a, b, c, d}, [t, {x}];", "instruction `tex.1d.v4.s32.s32` is not supported"),
        ("add.hi.u32 $0, $1, $1;", "`add.hi.u32` is not supported"),
        ("add.u32 $0, $1;", "`add.u32` is not supported with these operands"),
        ("add.u32 1, $1, $1;", "with these operands"),
        ("ld.v4.u32 {$0, $0}, [$1];", "with these operands"),
        ("v_mov_b32 $0, $1", "`v_mov_b32`"),
        ("mov.u32 $0, %clusterid.x;", "register `%clusterid`"),
        ("mov.u32 $0, $7;", "`%7` names no operand"),
        ("mov.u32 $0, $1", "expected `,` or `;` at the end"),
        ("bra nowhere;", "label `nowhere`"),
        (".shared .b8 x[4];", "directive `.shared.b8`"),
        (".reg .b32 r<1000000>;", "more than 65536 registers"),
        ("mov.u32 $0, 1 / 0;", "divided by zero"),
        (&format!("mov.u32 $0, {}1;", "(".repeat(100_000)), "nests more than"),
        (&"{".repeat(100_000), "nest more than"),
    ];
    for (template, cause) in cases {
        let message = parse(template).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn layout_and_comments_change_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let plain = format!("{{ .reg .pred p, q<2>; L: @!p {} }}", example(|count| random.usize(..count)));
        let gaps = ["\t", "\r\n", " /* ; } */ ", " // , {\n", "  "];
        let mut gap = || gaps[random.usize(..gaps.len())];
        let loose: String = plain.split(' ').flat_map(|word| [word, gap()]).collect();
        let tight = plain.replace(", ", ",").replace(".reg .pred", ".reg.pred").replace("; ", ";");
        let expected = parse(&plain).unwrap_or_else(|error| panic!("{plain}: {error}"));
        assert_eq!(parse(&loose).as_ref(), Ok(&expected), "{loose}");
        assert_eq!(parse(&tight).as_ref(), Ok(&expected), "{tight}");
    }
}

#[test]
fn damaged_text_is_refused_or_has_whole_operands() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces: Vec<_> = "$ ${ $9 % { } [ ] ( , ; : :: . | ! @ - < \" /* é 0x 0f 1e+ _ .b0 .h9 .reg .pragma"
        .split(' ')
        .collect();
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut text: Vec<_> = format!("L: {}", example(|count| random.usize(..count))).chars().collect();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=text.len());
            let end = text.len().min(start + random.usize(..3));
            text.splice(start..end, pieces[random.usize(..pieces.len())].chars().take(random.usize(..8)));
        }
        let Ok(statement) = parse(&String::from_iter(text)) else { continue };
        accepted += 1;
        for item in statement.items {
            let Item::Instruction(instruction) = item else { continue };
            assert!(instruction.operands.iter().all(|operand| !operand.terms.is_empty()));
            for term in instruction.operands.iter().flat_map(|operand| &operand.terms) {
                assert!(!matches!(term.atom, Atom::Bound(number) if number >= statement.bindings.len()));
                assert!(!matches!(term.atom, Atom::Label(number) if number >= statement.label_count));
            }
        }
    }
    assert!(accepted > 100);
}

//! Damaged text is refused with its place, and the verifier names what breaks canonical form.

use rosehip_ir::passes::Job;
use rosehip_ir::{Specialization, Target, text, verify};

const KERNEL: &str = include_str!("snapshots/reduction.ir");

#[test]
fn a_mistake_is_named_with_its_place() {
    for (text, message) in [
        ("", "line 1: there is no function"),
        ("function\nb0:\n  %0:i32 = Int.Plus 1:i32, 2:i32\n  exit", "line 3: `Int.Plus` is not an operation"),
        ("function\nb0:\n  Store.4 %p, 0:i32\n  exit", "line 3: `%p` is not declared"),
        ("function\nb0:\n  jump b7", "line 3: there is no block `b7`"),
        ("function\nb0:\n  Barrier\nb1:\n  exit", "line 4: the block before has no terminator"),
        ("function\nb0:\n  %0:i24 = Undefined\n  exit", "line 3: `i24` is not a type"),
        (
            "function\nb0:\n  %0:i32 = Int.Add 1:i32, 2:i64\n  exit",
            "function 0, b0: wrong operands in `%0:i32 = Int.Add 1:i32, 2:i64`",
        ),
        (
            "function\nb0:\n  jump b1(1:i32)\nb1:\n  exit",
            "function 0, b0: wrong operands or targets in its terminator",
        ),
    ] {
        assert_eq!(text::parse(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn the_verifier_names_what_breaks_canonical_form() {
    for (blocks, message) in [
        ("a:\n %0:i32 = Undefined\n %0:i32 = Undefined\n exit", "b0: %0 is set twice"),
        ("a:\n branch true, b, c\nb:\n jump c\nc:\n exit", "b2: a critical edge leads to it"),
        ("a:\n exit\nb:\n exit", "b1: nothing leads to it"),
        (
            "a:\n branch true, b, c\nb:\n %0:i32 = Undefined\n exit\nc:\n return %0",
            "b2: %0 is read where it may not be set",
        ),
        ("a:\n branch true, b, c\nb:\n jump d\nc:\n exit\nd:\n exit", "b2: it is out of program order"),
    ] {
        let program = text::parse(&format!("function\n{blocks}")).unwrap();
        assert_eq!(verify::canonical(&program), Err(format!("function 0, {message}")));
    }
}

#[test]
fn text_as_editors_save_it_means_the_same() {
    assert_eq!(text::parse(&format!("\u{feff}{}", KERNEL.replace('\n', " \r\n"))), text::parse(KERNEL));
}

#[test]
fn locations_and_odd_file_names_round_trip() {
    let mut program = text::parse("function\nb0:\n  Barrier @0:12\n  exit").unwrap();
    program.files = vec!["my kernels/{größe}; (1).cu".into(), String::new()];
    assert_eq!(text::parse(&text::print(&program)), Ok(program));
}

#[test]
fn damaged_text_is_refused_or_brought_into_canonical_form() {
    let (target, launch) = (Target::example("amd").unwrap(), Specialization::default());
    let (words, mut counts) = (Vec::from_iter(KERNEL.split_inclusive([' ', '\n', ':', '.'])), [0; 2]);
    for seed in 0..2000 {
        let (mut random, mut damaged) = (fastrand::Rng::with_seed(seed), words.clone());
        let [place, other] = [(); 2].map(|()| random.usize(..words.len()));
        damaged[place] = if random.bool() { "" } else { words[other] };
        let parsed = text::parse(&damaged.concat());
        counts[usize::from(parsed.is_ok())] += 1;
        if let Ok(program) = parsed {
            assert_eq!(
                verify::canonical(&Job::new(program, &target, &launch).unwrap().program),
                Ok(()),
                "seed {seed}"
            );
        }
    }
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}

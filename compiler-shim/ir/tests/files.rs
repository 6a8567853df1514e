//! The file tests of each pass, and the snapshots of each writer's output. `ROSEHIP_BLESS=1` writes what they give.

use std::fs;
use std::path::{Path, PathBuf};

use rosehip_ir::passes::{Job, PIPELINE};
use rosehip_ir::{Code, Specialization, Target, Warps, text, verify};
use rspirv::binary::Disassemble;

const CASE: &str = "=== ";
const OUTPUT: &str = "--- gives\n";

fn inputs(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new("tests").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.extension() == Some("ir".as_ref())).collect()
}

/// Whether the file holds `text`.
fn holds(path: &Path, text: &str) -> bool {
    if std::env::var_os("ROSEHIP_BLESS").is_some() {
        fs::write(path, text).unwrap();
    }
    fs::read_to_string(path).is_ok_and(|stored| stored == text)
}

/// What a case's comments of the form `; name: words` ask for.
fn setting<'a>(case: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let words =
        case.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(':'))?;
    Some(words.split_whitespace().collect())
}

fn assumptions(case: &str) -> Specialization {
    let numbers = |name| {
        setting(case, name).map(|words| Vec::from_iter(words.iter().map(|word| word.parse::<u32>().unwrap())))
    };
    Specialization {
        block: numbers("block").map(|sizes| sizes.try_into().unwrap()),
        grid: numbers("grid").map(|sizes| sizes.try_into().unwrap()),
        integers: numbers("integers")
            .iter()
            .flat_map(|all| all.chunks(2))
            .map(|pair| (pair[0], pair[1].into()))
            .collect(),
        restrict: numbers("restrict").unwrap_or_default(),
        aligned: numbers("aligned").unwrap_or_default(),
        has_brief_blocks: setting(case, "blocks") == Some(vec!["brief"]),
        argument_space: numbers("argument space").map(|bytes| bytes[0]),
        stack_size: None,
        checks: setting(case, "checks").map(|_| rosehip_ir::check::LaneOrder::Independent),
    }
}

fn output(own_pass: &str, input: &str) -> String {
    let mut target = Target::example(setting(input, "target").map_or("intel-cpu", |words| words[0])).unwrap();
    if setting(input, "warps") == Some(vec!["vector"]) {
        target.warps = Warps::Vector;
    }
    let lacks = setting(input, "lacks").unwrap_or_default();
    (target.fp64, target.generic_pointers) = (!lacks.contains(&"double"), !lacks.contains(&"generic"));
    let (program, launch) =
        (text::parse(input).unwrap_or_else(|why| panic!("{why} in\n{input}")), assumptions(input));
    let mut job = Job::new(program, &target, &launch).unwrap();
    let before = job.program.clone();
    for name in setting(input, "passes").unwrap_or(vec![own_pass]) {
        if let Err(why) = job.run(PIPELINE.iter().find(|pass| pass.name == name).expect("the pass exists")) {
            return format!("; refused: {why}\n");
        }
    }
    verify::canonical(&job.program).unwrap();
    let printed = text::print(&job.program);
    assert_eq!(text::print(&text::parse(&printed).unwrap()), printed);
    let facts =
        setting(input, "show").map(|_| format!("; {:?}\n", job.interface.opportunities)).unwrap_or_default();
    facts + if job.program == before { "; no change\n" } else { &printed }
}

#[test]
fn each_pass_gives_what_its_file_says() {
    let mut wrong = inputs("passes");
    wrong.retain(|path| {
        let (name, stored) = (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(path).unwrap());
        let case = |case: &str| {
            let (title, input) = case.split(OUTPUT).next().unwrap().split_once('\n').unwrap();
            format!("{CASE}{title}\n{}\n{OUTPUT}{}", input.trim_end(), output(name, input))
        };
        !holds(path, &Vec::from_iter(stored.split(CASE).skip(1).map(case)).join("\n"))
    });
    assert!(wrong.is_empty(), "{wrong:?} differ: run with ROSEHIP_BLESS=1, and read the diff");
}

#[test]
fn each_pass_has_a_file() {
    for pass in PIPELINE {
        assert!(Path::new(&format!("tests/passes/{}.ir", pass.name)).exists(), "`{}` has no test", pass.name);
    }
}

#[test]
fn each_writer_gives_its_snapshots() {
    let mut wrong = Vec::new();
    for path in inputs("snapshots") {
        let input = fs::read_to_string(&path).unwrap();
        let variant = assumptions(&input);
        for (name, target) in Target::examples() {
            // A vector's code is always for one block size.
            let general = Specialization {
                block: variant.block.filter(|_| target.warps == Warps::Vector),
                ..Default::default()
            };
            let launches = [("", &general), (".variant", &variant)];
            for (suffix, launch) in launches.into_iter().take(1 + usize::from(variant.grid.is_some())) {
                let code = rosehip_ir::translate(text::parse(&input).unwrap(), &target, launch).unwrap().code;
                let (extension, written) = match &code {
                    Code::SpirV(words) => {
                        ("spvasm", rspirv::dr::load_words(words).unwrap().disassemble() + "\n")
                    }
                    _ => (code.extension(), String::from_utf8(code.to_bytes()).unwrap()),
                };
                let snapshot = path.with_extension(format!("{name}{suffix}.{extension}"));
                wrong.extend((!holds(&snapshot, &written)).then_some(snapshot));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?} differ: run with ROSEHIP_BLESS=1, and read the diff");
}

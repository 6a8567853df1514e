use spirv::{ExecutionMode, Op};

use super::*;

/// A file of `tests/rewrites` holds a module, the line `; after`, and what the rewrite of its name makes of that.
#[test]
fn each_rewrite_gives_what_its_file_shows() {
    load(None).unwrap();
    for file in std::fs::read_dir("tests/rewrites").unwrap().map(|entry| entry.unwrap().path()) {
        let (session, text) = (Session::new(), std::fs::read_to_string(&file).unwrap());
        let (before, after) = text.split_once("; after\n").unwrap();
        let (module, other) = (session.parse(before.as_bytes()).unwrap(), Session::new());
        let expected = other.parse(after.as_bytes()).unwrap();
        match file.file_stem().unwrap().to_str().unwrap() {
            "bound_geometry" => rewrites::bound_geometry(module),
            "bridge_calls" => format_1::bridge_calls(module),
            "count_printed_arguments" => rewrites::count_printed_arguments(module),
            "export_static_variables" => rewrites::export_static_variables(module),
            "fence_barriers" => rewrites::fence_barriers(&session, module),
            "inline_carries" => rewrites::inline_carries(module),
            "pass_objects_in_place" => convention::pass_objects_in_place(module),
            "return_through_memory" => convention::return_through_memory(&session, module),
            "internalize" => rewrites::internalize(module),
            "join_static_variables" => rewrites::join_static_variables(module),
            "mark_kernels" => rewrites::mark_kernels(module, Some(906)),
            "restore_scopes" => rewrites::restore_scopes(module),
            "restore_textures" => rewrites::restore_textures(module),
            "take_markers" => assert!(rewrites::take_markers(module).into_values().eq(["kernel", "table"])),
            "upgrade" => format_1::upgrade(module),
            other => panic!("no rewrite is called {other}"),
        }
        assert_eq!(module.text(), expected.text(), "{}", file.display());
    }
}

fn compile(text: &str, architecture: u32) -> Result<Vec<u8>, Messages> {
    load(None).unwrap();
    let unit = Unit { module: text.into(), architecture: Some(architecture), ..Unit::default() };
    Ok(Job { input: Input::Unit(unit), optimization: 0, lists: false }.run()?.spirv)
}

/// The operands of each instruction `op`.
fn all(spirv: &[u8], op: Op) -> Vec<Vec<u32>> {
    let words: Vec<_> = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (mut rest, mut found) = (&words[5..], Vec::new());
    while let Some(instruction) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
        found.extend((instruction[0] & 0xffff == op as u32).then(|| instruction[1..].to_vec()));
    }
    found
}

/// A kernel whose `body` is at line 7, column 3.
fn kernel(body: &str) -> String {
    format!(
        r#"define ptx_kernel void @kernel(ptr %p, i32 %n) "nvvm.maxntid"="128" !dbg !3 {{
             {body}, !dbg !DILocation(line: 7, column: 3, scope: !3)
             ret void
           }}
           !llvm.module.flags = !{{!0}}
           !llvm.dbg.cu = !{{!1}}
           !0 = !{{i32 2, !"Debug Info Version", i32 3}}
           !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
           !2 = !DIFile(filename: "app.hip", directory: "")
           !3 = distinct !DISubprogram(file: !2, type: !DISubroutineType(types: !{{}}), unit: !1,
                                       spFlags: DISPFlagDefinition)"#
    )
}

#[test]
fn a_module_holds_its_architecture_wave_size_bounds_and_lines() {
    let text = kernel("store i32 %n, ptr %p");
    let modes = |spirv: &[u8]| {
        all(spirv, Op::ExecutionMode).iter().map(|mode| (mode[1], mode[2])).collect::<Vec<_>>()
    };
    let (narrow, wide) = (compile(&text, 75).unwrap(), compile(&text, 906).unwrap());
    let bound = (ExecutionMode::MaxWorkgroupSizeINTEL as u32, 128);
    assert_eq!(modes(&narrow), [bound]);
    assert_eq!(modes(&wide), [bound, (ExecutionMode::SubgroupSize as u32, 64)]);
    assert_eq!(rosehip_architecture::Architecture::of_module(&narrow).unwrap().name(), "sm_75");
    assert_eq!(all(&narrow, Op::Line), [[all(&narrow, Op::String)[0][0], 7, 3]]);
}

#[test]
fn what_no_device_can_run_is_refused_at_its_line() {
    let cases = [
        ("%x = atomicrmw nand ptr %p, i32 %n monotonic", "this atomic operation"),
        ("%x = load volatile i256, ptr %p", "an integer of more than 128 bits"),
        (
            "%x = load atomic volatile i128, ptr %p acquire, align 16",
            "an atomic operation on more than 64 bits",
        ),
        ("call void (i32, ...) %p(i32 1, i32 2)", "a function with a `...` parameter"),
        ("call void @llvm.nvvm.membar.gl()", "the built-in `llvm.nvvm.membar.gl`"),
    ];
    for (body, what) in cases {
        let expected = format!("app.hip:7:3: error: {what} is not supported in device code\n");
        assert_eq!(compile(&kernel(body), 80), Err(expected));
    }
}

#[test]
fn damaged_bitcode_is_refused() {
    assert!(compile("BC\u{c0}\u{de} and no more", 80).is_err());
}

use super::*;

/// `source` after the repair for `message` at its last line. Its attributes are written as their macros.
fn repaired(source: &str, message: &str) -> String {
    let macros =
        ["device", "host", "shared"].map(|name| (format!("__{name}__"), format!("__attribute__(({name}))")));
    let message = format!("\x1b[1ma.cu:{}:1: \x1b[31merror: {message}", source.lines().count());
    let source = macros.iter().fold(source.to_owned(), |text, (short, long)| text.replace(short, long));
    let text =
        String::from_utf8(repair(format!("# 1 \"a.cu\"\n{source}").as_bytes(), &message, REPAIRS)).unwrap();
    let text = macros.iter().fold(text, |text, (short, long)| text.replace(long, short));
    text.split_whitespace().skip(3).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_repair_gives_what_clang_takes() {
    let cases = [
        (0, "k<< <{2, 3},\n{f({1})}, 0>> >(1, {5});", "k<<< ::dim3{2, 3}, ::dim3{f({1})}, 0>>> (1, {5});"),
        (
            1,
            r#"asm("mov %0, %p1;" "%%clock %n1" : "=r"(x));"#,
            r#"asm("mov %0, %%p1;" "%%clock %n1" : "=r"(x));"#,
        ),
        (3, "{\n#pragma unroll\nint a;", "{ int a;"),
        (5, "{\n#pragma unroll n", "{"),
        (6, "int a[n][2] = {{0}};", "int a[n][2] ; __builtin_memset(a, 0, sizeof a);"),
        (6, "int a[n] = {1};", "int a[n] = {1};"),
        (
            7,
            "static __shared__ Pair<1 << 2, B>\n a[N];",
            "typedef Pair<1 << 2, B> __rosehip_type_a[N]; static __attribute__ ( ( shared ) ) \
             ::__rosehip::Unconstructed<__rosehip_type_a> __rosehip_place_a; \
             static constexpr auto& a = __rosehip_place_a.value;",
        ),
        (
            8,
            "extern __shared__ int a[4]; extern __shared__ int b[];",
            "__shared__ int a[4]; extern __shared__ int b[];",
        ),
        (9, "__device__ __shared__ int a;", "__shared__ int a;"),
        (
            10,
            "template <class T> T A<T>::f() {}",
            "template <class T> __attribute__((host, device)) T A<T>::f() {}",
        ),
        (11, "int A::f() {}", "__device__ int A::f() {}"),
        (12, "__host__ __device__ int f() {\ng(); }", "__host__ inline __device__ int f() { g(); }"),
        (15, "A<T>::f<2>(a.f<1>(), f<3>());", "A<T>::template f<2>(a.template f<1>(), f<3>());"),
        (19, "struct A {\npublic: int f();", "struct A { public: __attribute__((host, device)) int f();"),
        (17, "#pragma unroll 4 for(;;) {}", "_Pragma(\"unroll 4\") for(;;) {}"),
        (
            18,
            "template <class T> __device__ T f(T);\ntemplate <> __host__ __device__ int f(int);",
            "template <class T> __device__ T f(T); template <> __device__ int f(int);",
        ),
    ];
    for (number, before, after) in cases {
        let message = format!("{} 'f' in __host__ __device__ function", REPAIRS[number].0);
        assert_eq!(repaired(before, &message), after);
    }
}

#[test]
fn amd_assembly_becomes_calls_if_its_operands_are_plain() {
    assert_eq!(
        repaired(
            r#"asm volatile("v_a %0, %1\n\t" "v_b_e32 %0, 0x10" : "+v"(x[1]) : "v"(f(y, z)) : "vcc");"#,
            gcn::REFUSAL
        ),
        "do { ; auto& __rosehip_0 = (x[1]) ; const auto __rosehip_1 = (f(y, z)) ; ; \
         ::__rosehip::gcn::v_a(__rosehip_0, __rosehip_1); ::__rosehip::gcn::v_b(__rosehip_0, 16u); } while (0);"
    );
    let source = r#"asm("v_a %0, %0 row_shr:1" : "+v"(x));"#;
    assert_eq!(repaired(source, gcn::REFUSAL), source);
}

#[test]
fn strings_and_operators_are_no_launches() {
    let source =
        r#"puts("k<<<{1}, 1>>>()"); R"x(" k<<<{1}, 1>>>() )x"; f('"', 1'000); operator<< <A<B<C>>>(x);"#;
    assert_eq!(repaired(source, "expected expression"), source);
}

#[test]
fn any_sequence_of_tokens_is_survived() {
    let words = "__shared__ __device__ template <<< >>> > < { } ( ) [ ] , ; : f asm \" \"%ab\" R\"( ' \\ #\t7\n alignas";
    let (words, mut random): (Vec<_>, _) = (words.split(' ').collect(), fastrand::Rng::with_seed(1));
    for _ in 0..20_000 {
        let source: Vec<_> = (0..random.usize(..20)).map(|_| words[random.usize(..words.len())]).collect();
        repaired(&source.join(" "), &format!("'f' {}", REPAIRS[random.usize(..REPAIRS.len())].0));
    }
}

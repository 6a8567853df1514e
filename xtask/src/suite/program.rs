//! Finds the test programs and builds them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use anyhow::{Context, Result, bail, ensure};

use super::Layout;
use super::directives::{Directives, expand};
use crate::client::Client;
use crate::{files, process};

const EXTENSIONS: [&str; 5] = ["hip", "cu", "c", "cpp", "py"];
const STAMP: &str = ".built";

/// One test at one level of optimisation.
pub struct Program {
    /// `area/test`, and the level if the test has several.
    pub name: String,
    pub source: PathBuf,
    pub directives: Directives,
    level: String,
}

fn is_test(file: &Path) -> bool {
    file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

/// The programs under `sources` whose names contain one of `filters`, or all of them.
pub fn discover(sources: &Path, filters: &[String]) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for (root, depth) in [(sources.join("hip-tests"), 2), (sources.join("examples"), 1)] {
        let is_at_depth = |file: &PathBuf| file.ancestors().nth(depth) == Some(&root);
        for source in files::below(&root).filter(|file| is_test(file) && is_at_depth(file)) {
            let parent = source.ancestors().nth(2).context("a test is in a folder")?;
            let name = source.strip_prefix(parent)?.with_extension("").display().to_string();
            let text = String::from_utf8_lossy(&files::read(&source)?).into_owned();
            let directives = match Directives::parse(&text) {
                Ok(directives) => directives,
                Err(_) if !matches(&name, filters) => continue,
                Err(error) => return Err(error.context(source.display().to_string())),
            };
            let several = directives.levels.len() > 1;
            for level in
                directives.levels.iter().cloned().chain(directives.levels.is_empty().then(|| "-O2".into()))
            {
                let name = if several { format!("{name}{level}") } else { name.clone() };
                programs.push(Program {
                    name,
                    source: source.clone(),
                    directives: directives.clone(),
                    level,
                });
            }
        }
    }
    programs.retain(|program| matches(&program.name, filters));
    Ok(programs)
}

fn matches(name: &str, filters: &[String]) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}

impl Program {
    pub fn folder(&self, layout: &Layout) -> PathBuf {
        layout.programs.join(&self.name)
    }

    pub fn executable(&self, layout: &Layout) -> PathBuf {
        self.folder(layout).join(self.source.file_stem().unwrap_or_default())
    }

    fn is_script(&self) -> bool {
        self.source.extension().is_some_and(|extension| extension == "py")
    }

    /// The command that starts it.
    pub fn command(&self, layout: &Layout) -> Command {
        if !self.is_script() {
            return Command::new(self.executable(layout));
        }
        let mut python = Command::new(Client::Python.folder().join("bin/python"));
        python.arg(&self.source);
        python
    }

    /// Whether it is done once the compiler has refused it.
    pub fn expects_compile_error(&self) -> bool {
        !self.directives.compile_errors.is_empty()
    }

    pub fn has_kernels(&self) -> bool {
        !self.is_script()
            && fs::read_to_string(&self.source).is_ok_and(|source| source.contains("__global__"))
    }

    pub fn variables(&self, layout: &Layout) -> Vec<(String, String)> {
        let sources = self.source.parent().unwrap_or(&self.source);
        let (amd, rocprim) = (Client::AmdRuntime.folder(), Client::Rocprim.folder());
        [
            ("SRC", sources),
            ("TEST_AMD", &amd),
            ("TEST_ROCPRIM", &rocprim),
            ("TEST_ROOT", &layout.tree.root),
            ("TEST_FIXTURES", &layout.fixtures),
        ]
        .map(|(name, path)| (name.into(), path.display().to_string()))
        .into()
    }

    /// Builds the program, unless its source, its companions and `toolchain`, a digest, are as they were.
    pub fn build(&self, layout: &Layout, toolchain: &str) -> Result<()> {
        self.directives.clients.iter().try_for_each(|client| client.set_up())?;
        let area = self.source.parent().context("a test is in a folder")?;
        let companions = files::below(area).filter(|file| !is_test(file) || file.parent() != Some(area));
        let stamp = files::digest(companions.chain([self.source.clone()]))? + toolchain + &self.level;
        if fs::read_to_string(self.folder(layout).join(STAMP)).is_ok_and(|old| old == stamp) {
            return Ok(());
        }
        let folder = files::empty_folder(self.folder(layout))?;
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(layout.tree.root.join("bin")).chain(env::split_paths(&path)))?;
        let variables = self.variables(layout);
        let step = |words: &[String]| {
            let mut words = words.iter().map(|word| expand(word, &variables));
            let mut command = Command::new(words.next().context("the command is empty")?);
            process::output(command.args(words).current_dir(&folder).env("PATH", &path))
        };
        for words in &self.directives.build_steps {
            step(words).with_context(|| format!("in `{}`", words.join(" ")))?;
        }
        match if self.is_script() { Ok(String::new()) } else { step(&self.compile_command(layout)) } {
            Ok(_) => ensure!(!self.expects_compile_error(), "it compiled, but must not"),
            Err(error) if self.expects_compile_error() => {
                let messages = error.to_string();
                if let Some(absent) =
                    self.directives.compile_errors.iter().find(|text| !messages.contains(*text))
                {
                    bail!("the compiler did not say `{absent}`: {messages}");
                }
            }
            Err(error) => return Err(error),
        }
        Ok(fs::write(folder.join(STAMP), stamp)?)
    }

    fn compile_command(&self, layout: &Layout) -> Vec<String> {
        let text = |path: &Path| path.display().to_string();
        let root = text(&layout.tree.root);
        let compiler = self.directives.compiler.clone();
        let compiler = compiler.unwrap_or_else(|| text(&layout.tree.compiler_for(&self.source)));
        let is_c = self.source.extension().is_some_and(|extension| extension == "c");
        let mut words =
            vec![self.level.clone(), format!("-I{}", text(&layout.sources.join("hip-tests/support")))];
        words.extend((!is_c).then(|| "-std=c++17".into()));
        // nvcc has a `-Werror` of its own, and passes clang's other spelling on.
        words.extend(
            ["-Wall", if compiler.ends_with("nvcc") { "--warn-error" } else { "-Werror" }].map(Into::into),
        );
        if !compiler.ends_with("nvcc") && !compiler.ends_with("hipcc") {
            words.extend([
                format!("-I{root}/include"),
                format!("-L{root}/lib"),
                "-D__HIP_PLATFORM_AMD__".into(),
            ]);
        }
        words.extend([text(&self.source), "-o".into(), text(&self.executable(layout))]);
        [&[compiler][..], &words, &self.directives.flags].concat()
    }
}

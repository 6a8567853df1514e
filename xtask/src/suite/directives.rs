//! Reads the directives in a test's leading comment. `docs/testing.md` lists them.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use crate::client::Client;
use crate::device::Driver;

/// Which drivers something runs on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Drivers {
    /// Empty for all.
    allowed: Vec<Driver>,
    /// Only on the first that is allowed.
    once: bool,
}

impl Drivers {
    fn parse(list: &str) -> Result<Self> {
        let mut drivers = Self::default();
        for word in list.split([' ', ',']).filter(|word| !word.is_empty()) {
            match word {
                "once" => drivers.once = true,
                "cards" => drivers.allowed.extend(crate::cards::all()),
                "opencl" => drivers.allowed.extend(Driver::CPU),
                _ => drivers.allowed.push(Driver::from_str(word, false).map_err(anyhow::Error::msg)?),
            }
        }
        Ok(drivers)
    }

    pub fn among(&self, drivers: &[Driver]) -> Vec<Driver> {
        let allowed =
            drivers.iter().filter(|driver| self.allowed.is_empty() || self.allowed.contains(driver));
        allowed.take(if self.once { 1 } else { drivers.len() }).copied().collect()
    }
}

/// One way to run the program, and what it must do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The directive's own text.
    pub label: String,
    pub drivers: Drivers,
    pub environment: Vec<(String, String)>,
    pub arguments: Vec<String>,
    pub stdout: Option<String>,
    pub stdout_has: Vec<String>,
    pub stderr_has: Vec<String>,
    pub status: i32,
    pub repeat: u32,
    pub timeout: Duration,
}

impl Default for Run {
    fn default() -> Self {
        Self {
            label: String::new(),
            drivers: Drivers::default(),
            environment: Vec::new(),
            arguments: Vec::new(),
            stdout: None,
            stdout_has: Vec::new(),
            stderr_has: Vec::new(),
            status: 0,
            repeat: 1,
            timeout: Duration::from_secs(60),
        }
    }
}

impl Run {
    /// Takes assignments, and then arguments.
    fn add_words(&mut self, text: &str) -> Result<()> {
        for word in words(text)? {
            match word.split_once('=').filter(|_| self.arguments.is_empty() && !word.starts_with('-')) {
                Some((name, value)) => self.environment.push((name.into(), value.into())),
                None => self.arguments.push(word),
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directives {
    pub compiler: Option<String>,
    pub flags: Vec<String>,
    pub levels: Vec<String>,
    pub build_steps: Vec<Vec<String>>,
    pub compile_errors: Vec<String>,
    pub drivers: Drivers,
    pub needs_compiler: bool,
    pub needs_self_test: bool,
    pub needs_libraries: bool,
    pub clients: Vec<Client>,
    pub tests_installs: bool,
    pub runs: Vec<Run>,
}

impl Directives {
    pub fn parse(source: &str) -> Result<Self> {
        let mut directives = Self::default();
        let mut common = Run::default();
        let lines = source.trim_start_matches('\u{feff}').lines().filter(|line| !line.is_empty());
        for line in lines.map_while(|line| line.strip_prefix("//").or(line.strip_prefix("# "))) {
            let Some((key, value)) = line.trim_start().split_once(':') else { continue };
            if key.len() > 2 && key.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-') {
                let value = value.strip_prefix(' ').unwrap_or(value);
                directives.add(key, value, &mut common).with_context(|| format!("in `//{line}`"))?;
            }
        }
        if directives.runs.is_empty() {
            directives.runs.push(common);
        }
        Ok(directives)
    }

    fn add(&mut self, key: &str, value: &str, common: &mut Run) -> Result<()> {
        if key == "RUN" {
            let (drivers, rest) =
                value.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", value));
            let mut run =
                Run { label: rest.trim().into(), drivers: Drivers::parse(drivers)?, ..common.clone() };
            run.add_words(rest)?;
            self.runs.push(run);
            return Ok(());
        }
        let run = self.runs.last_mut().unwrap_or(common);
        match key {
            "BUILD" => self.build_steps.push(words(value)?),
            "COMPILER" => self.compiler = Some(value.into()),
            "COMPILE-ERROR" => self.compile_errors.push(value.into()),
            "DEVICES" => self.drivers = Drivers::parse(value)?,
            "FLAGS" => self.flags.extend(words(value)?),
            "INSTALLS" if value == "all" => self.tests_installs = true,
            "NEEDS" if value == "compiler" => self.needs_compiler = true,
            "NEEDS" if value == "self-test" => self.needs_self_test = true,
            "NEEDS" if value == "libraries" => self.needs_libraries = true,
            "NEEDS" => self.clients.push(Client::from_str(value, false).map_err(anyhow::Error::msg)?),
            "OPT" => self.levels.extend(words(value)?),
            "ENV" => run.add_words(value)?,
            "REPEAT" => run.repeat = value.parse()?,
            "STATUS" => run.status = value.parse()?,
            "STDERR-HAS" => run.stderr_has.push(value.into()),
            "STDOUT" => run.stdout.get_or_insert_default().extend([value, "\n"]),
            "STDOUT-HAS" => run.stdout_has.push(value.into()),
            "TIMEOUT" => run.timeout = Duration::from_secs(value.parse()?),
            _ => bail!("there is no such directive"),
        }
        Ok(())
    }
}

fn words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).context("a quotation is not closed")
}

/// `text` with each `${NAME}` of `variables` replaced.
pub fn expand(text: &str, variables: &[(String, String)]) -> String {
    variables.iter().fold(text.into(), |text, (name, value)| text.replace(&format!("${{{name}}}"), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expectations_above_the_first_run_hold_for_all() {
        let source = "// A test: this one.\r\n// ENV: A=1\r\n// RUN:\r\n// RUN: [once,pocl] B='x y' -n=3\r\n\
                      // STATUS: 3\r\nint x;\r\n// STATUS: 4\r\n";
        let [plain, other] = &Directives::parse(source).unwrap().runs[..] else { panic!("two runs") };
        assert_eq!((plain.status, plain.environment.len()), (0, 1));
        assert_eq!((other.status, &*other.environment[1].1, &*other.arguments[0]), (3, "x y", "-n=3"));
        assert_eq!(other.drivers.among(&Driver::CPU), [Driver::Pocl]);
    }

    #[test]
    fn a_misspelt_directive_is_an_error() {
        assert!(Directives::parse("// STDOUT-HAZ: x").is_err());
        assert!(Directives::parse("// DEVICES: intle").is_err());
    }
}

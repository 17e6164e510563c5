//! Builds and runs `peers/peers.cpp`.

use std::error::Error;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::bench::Row;

const SOURCE: &str = include_str!("../peers/peers.cpp");

/// Each peer's name, a header that shows it is there, and what it adds to the compiler's arguments.
const PEERS: [(&str, &str, &[&str]); 2] = [
    ("Taskflow", "taskflow/taskflow.hpp", &["-DWITH_TASKFLOW"]),
    ("oneTBB", "oneapi/tbb.h", &["-DWITH_ONETBB", "-ltbb"]),
];

type Fallible<T> = Result<T, Box<dyn Error>>;

pub struct Peers(PathBuf);

impl Peers {
    /// Says on standard error what is missing.
    pub fn build() -> Option<Self> {
        let built = build().inspect_err(|cause| eprintln!("the peers are missing: {cause}"));
        built.ok().map(Self)
    }

    pub fn run(&self, workload: &str, threads: usize) -> Fallible<Vec<Row>> {
        let mut command = Command::new(&self.0);
        let output = command.arg(threads.to_string()).arg(workload).output()?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(format!("the peers ended with {}: {message}", output.status).into());
        }
        String::from_utf8(output.stdout)?.lines().map(row).collect()
    }
}

fn row(line: &str) -> Fallible<Row> {
    let words: Vec<_> = line.split_whitespace().collect();
    let [workload, engine, threads, ns, checksum] = words[..] else {
        return Err(format!("the peers printed `{line}`, which is not a row").into());
    };
    Ok(Row {
        workload: workload.to_owned(),
        engine: engine.to_owned(),
        threads: threads.parse()?,
        ns: ns.parse()?,
        checksum: u64::from_str_radix(checksum, 16)?,
    })
}

/// The program is kept beside this one, under a name that depends on all that went into it.
fn build() -> Fallible<PathBuf> {
    let mut flags: Vec<OsString> = ["-std=c++20", "-O3", "-march=native", "-DNDEBUG", "-pthread"]
        .map(OsString::from)
        .into();
    if let Some(prefix) = std::env::var_os("DDQ_PEERS") {
        let prefix = std::path::absolute(prefix)?;
        let (include, lib) = (prefix.join("include"), prefix.join("lib"));
        flags.extend(["-I".into(), include.into(), "-L".into(), lib.clone().into()]);
        flags.extend(["-Xlinker", "-rpath", "-Xlinker"].map(OsString::from));
        flags.push(lib.into());
    }
    let here = std::env::current_exe()?;
    let source = here.with_file_name("peers.cpp");
    for (name, header, more) in PEERS {
        let probe = format!("#if !__has_include(<{header}>)\n#error\n#endif\n");
        std::fs::write(&source, probe)?;
        let mut probing = compiler(&source, &flags);
        if succeeds(
            probing
                .arg("-E")
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        )? {
            flags.extend(more.iter().map(OsString::from));
        } else {
            eprintln!("{name} is missing: run ddq-bench/peers/install and set DDQ_PEERS");
        }
    }

    let mut hasher = DefaultHasher::new();
    (SOURCE, &flags).hash(&mut hasher);
    let program = here.with_file_name(format!("peers-{:016x}", hasher.finish()));
    if !program.exists() {
        eprintln!("building the peers");
        std::fs::write(&source, SOURCE)?;
        let partial = program.with_extension("partial");
        if !succeeds(compiler(&source, &flags).arg("-o").arg(&partial))? {
            return Err("they did not compile".into());
        }
        std::fs::rename(partial, &program)?;
    }
    Ok(program)
}

fn compiler(source: &Path, flags: &[OsString]) -> Command {
    let mut command = Command::new(std::env::var_os("CXX").unwrap_or_else(|| "c++".into()));
    command.arg(source).args(flags);
    command
}

fn succeeds(command: &mut Command) -> Fallible<bool> {
    let status = (command.status())
        .map_err(|cause| format!("{} did not start: {cause}", command.get_program().display()))?;
    Ok(status.success())
}

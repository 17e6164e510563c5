//! A small build tool, which finds its graph as it goes.
//!
//! The recipe for a file `app` is the shell script `app.do`, which writes it to standard output.
//! A line `# needs a.o b.o` in it names files in the same folder. A file with no recipe is a source.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fs, io};

use ddq::ops::collect;
use ddq::{Graph, ddq, ddq_op};

/// Brings a file up to date after all that it needs, and gives its time. With `memo`, a file that
/// many need is built once, and a cycle is an error.
#[ddq_op]
pub fn build() -> Graph<PathBuf, SystemTime> {
    ddq! {
        [time] < newop < [target]
        [time] < make < [target times]
        [times] < collect < [its_time] < recurse < [needed] < { #[flat_map] |all: Vec<_>| all } < [all] < needs < [target]
        recurse := load_op(build)  recurse.memo = TRUE  recurse.capacity = 64
    }
}

/// The files that the recipe of `target` names.
#[ddq_op]
pub fn needs(target: &Path) -> io::Result<Vec<PathBuf>> {
    let recipe = match fs::read_to_string(recipe_of(target)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|error| about(&recipe_of(target), error))?,
    };
    let lists = recipe
        .lines()
        .filter_map(|line| line.strip_prefix("# needs "));
    Ok((lists
        .flat_map(str::split_whitespace)
        .map(|name| target.with_file_name(name)))
    .collect())
}

/// Runs the recipe of `target`, unless that is newer than the recipe and `times`. Gives its time.
#[ddq_op]
pub fn make(target: &Path, times: &[SystemTime]) -> io::Result<SystemTime> {
    let (recipe, modified) = (recipe_of(target), |path: &Path| {
        fs::metadata(path)?.modified()
    });
    if let Ok(written) = modified(&recipe)
        && !modified(target).is_ok_and(|made| times.iter().chain([&written]).all(|&it| it <= made))
    {
        run(&recipe, target).map_err(|error| about(&recipe, error))?;
    }
    modified(target).map_err(|error| about(target, error))
}

/// The target is replaced only if its recipe succeeds.
fn run(recipe: &Path, target: &Path) -> io::Result<()> {
    let recipe = std::path::absolute(recipe)?;
    let folder = recipe.parent().expect("a file is in a folder");
    let output = (tempfile::Builder::new()).make_in(folder, |path| fs::File::create_new(path))?;
    let mut shell = Command::new("sh");
    shell.arg("-e").arg(&recipe).current_dir(folder);
    match shell.stdout(output.as_file().try_clone()?).status()? {
        status if status.success() => Ok(output.persist(target).map(drop)?),
        status => Err(io::Error::other(status.to_string())),
    }
}

fn recipe_of(target: &Path) -> PathBuf {
    target.with_added_extension("do")
}

fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

//! The samples of the manual that need a compiler or files of other kinds.

use std::process::Command;

use crate::program::{Folder, outcome, repository};

/// A block whose first line is a comment with a file's name is saved. One of `sh` is run, and the
/// block after it is its output. Returns how many it ran.
fn run_samples(page: &str) -> usize {
    let page = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks: Vec<_> = page
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
        .collect();
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_ddq-script"));
    let path = format!(
        "{}:{}",
        program.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let (mut folder, mut runs) = (Folder::new(), 0);
    for (index, &(language, text)) in blocks.iter().enumerate() {
        if let Some(name) = ["// ", "! "]
            .iter()
            .find_map(|mark| text.lines().next()?.strip_prefix(mark))
        {
            folder = folder.file(name, text);
        } else if language == "sh" {
            let mut shell = Command::new("sh");
            shell
                .args(["-ec", text])
                .env("PATH", &path)
                .env("DDQ", repository());
            outcome(shell.current_dir(folder.path())).prints(blocks[index + 1].1);
            runs += 1;
        }
    }
    runs
}

#[test]
fn the_samples_run() {
    assert_eq!(run_samples("docs/c.md"), 3);
    assert_eq!(run_samples("docs/tutorial.md"), 1);
}

#[test]
fn the_released_samples_run() {
    assert_eq!(run_samples("ddq-manual/released/c.md"), 2);
    assert_eq!(run_samples("ddq-manual/released/tutorial.md"), 2);
}

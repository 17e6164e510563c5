//! Runs each sample of the manual that is fenced as `ddq`.
//!
//! | If the sample | Then |
//! |---|---|
//! | starts with `// NAME.ddq` | it is saved under that name for the rest of its page, and another sample must load it |
//! | starts with `// ddq-script ARGUMENTS` | it is run with that command line |
//! | is followed at once by a `text` block | that is its output, or its error if the block starts with `error` |
//! | is none of these | it must finish without a warning |

use std::path::Path;

use crate::program::{Folder, command, outcome, repository};

struct Block {
    language: String,
    text: String,
    follows_a_block: bool,
}

fn blocks(page: &str) -> Vec<Block> {
    let (mut blocks, mut follows_a_block) = (Vec::new(), false);
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        let Some(language) = line.strip_prefix("```") else {
            follows_a_block &= line.is_empty();
            continue;
        };
        let text = lines
            .by_ref()
            .take_while(|&line| line != "```")
            .flat_map(|line| [line, "\n"])
            .collect();
        blocks.push(Block {
            language: language.to_owned(),
            text,
            follows_a_block,
        });
        follows_a_block = true;
    }
    blocks
}

/// Returns the number of samples that it ran.
fn run_samples(page: &Path) -> usize {
    let blocks = blocks(&std::fs::read_to_string(page).unwrap());
    let samples = || {
        blocks
            .iter()
            .enumerate()
            .filter(|(_, block)| block.language == "ddq")
    };
    let (mut folder, mut ran) = (Folder::new(), 0);
    for (index, Block { text, .. }) in samples() {
        println!("{}:\n{text}", page.display());
        let comment = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("// "))
            .unwrap_or_default();
        let arguments = match comment.split(' ').collect::<Vec<_>>()[..] {
            [file] if let Some(path) = file.strip_suffix(".ddq") => {
                assert!(
                    samples()
                        .any(|(other, block)| other > index
                            && block.text.contains(&format!("({path})"))),
                    "no sample loads {file}"
                );
                folder = folder.file(file, text);
                continue;
            }
            ["ddq-script", ref arguments @ ..] => arguments.to_vec(),
            _ => vec!["main.ddq"],
        };
        folder = folder.file(
            arguments
                .iter()
                .find(|word| word.ends_with(".ddq"))
                .unwrap(),
            text,
        );
        let outcome = folder.run(&arguments);
        match blocks
            .get(index + 1)
            .filter(|next| next.follows_a_block && next.language == "text")
        {
            Some(shown) if shown.text.starts_with("error") => {
                assert_ne!(outcome.status, Some(0));
                assert_eq!(outcome.err.trim_end(), shown.text.trim_end());
            }
            Some(shown) => outcome.prints(&shown.text),
            None => assert_eq!((outcome.status, &*outcome.err), (Some(0), "")),
        }
        ran += 1;
    }
    ran
}

fn run_pages(folder: &str) -> usize {
    (repository().join(folder).read_dir().unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|page| run_samples(&page))
        .sum()
}

#[test]
fn samples_do_what_the_manual_says() {
    assert!(run_pages(".") + run_pages("docs") >= 10);
}

#[test]
fn released_samples_still_do_what_they_did() {
    assert!(run_pages("ddq-manual/released") >= 10);
}

#[test]
fn the_readme_s_first_command_runs() {
    let page = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let (_, line) = page.split_once("-p ddq-script -- ").unwrap();
    let arguments = line.split_whitespace().take_while(|&word| word != "#");
    outcome(command(repository()).args(arguments))
        .prints("/cart 1 2.000 2 2\n/login 2 0.125 0.125 0.125\n/search 3 0.500 0.25 0.75\n");
}

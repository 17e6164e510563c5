//! What must hold for every page of the manual.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn pages(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = (folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
}

fn name(page: &Path) -> &str {
    page.file_name().unwrap().to_str().unwrap()
}

/// The text outside fenced blocks.
fn prose(page: &Path) -> String {
    let text = read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    let outside_code: String = prose(page).split('`').step_by(2).collect();
    let targets = outside_code.split("](").skip(1);
    Vec::from_iter(targets.map(|rest| rest.split(')').next().unwrap().to_owned()))
}

/// The anchors that GitHub gives to the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        let is_dropped = |c: char| !c.is_alphanumeric() && !"-_ ".contains(c);
        words.replace(is_dropped, "").replace(' ', "-")
    };
    let text = prose(page);
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

#[test]
fn no_link_is_broken() {
    let mut broken = Vec::new();
    for page in pages(&folder(".")).chain(pages(&folder("docs"))) {
        for link in links(&page).iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = page.with_file_name(if file.is_empty() { name(&page) } else { file });
            let has_anchor = || anchors(&target).iter().any(|found| found == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", name(&page)));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = links(&folder("docs/README.md"));
    for page in pages(&folder("docs")).filter(|page| name(page) != "README.md") {
        assert!(index.iter().any(|link| link == name(&page)), "{page:?}");
    }
}

#[test]
fn every_page_with_rust_is_tested() {
    let tested = [
        include_str!("lib.rs"),
        include_str!("../../ddq-trials/src/lib.rs"),
    ]
    .concat();
    for (place, written) in [("docs", "docs"), ("ddq-manual/released", "released")] {
        for page in pages(&folder(place)) {
            let has_rust = read_to_string(&page).unwrap().contains("```rust");
            let path = format!("/{written}/{}\"", name(&page));
            assert!(!has_rust || tested.contains(&path), "{page:?}");
        }
    }
}

//! The scripts that a command line names, and their arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueHint};

use super::{Command, Status, refuse};
use crate::{Error, Loader, Script, render};

#[derive(Args)]
pub(super) struct Scripts {
    /// The scripts, in order. NAME=VALUE after one gives a value to an input of its `newop`
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    words: Vec<OsString>,
    /// Search DIR for what the loaders name, after the script's directory and the working one
    #[arg(short = 'L', value_name = "DIR", value_parser = directory, value_hint = ValueHint::DirPath)]
    libraries: Vec<PathBuf>,
}

fn directory(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| path.is_dir())
        .ok_or("there is no such directory")
}

impl Scripts {
    /// After an option, clap takes a subcommand for the name of a script.
    pub fn refuse_late_subcommand(&self) -> Result<(), Status> {
        match self.words.first().and_then(|word| word.to_str()) {
            Some(word) if Command::has_subcommand(word) && !Path::new(word).is_file() => {
                Err(refuse(format!(
                    "the subcommand `{word}` must come first; `{word} --help` lists its options"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Loads every script before any runs, and reports the faults of all.
    pub fn load(
        &self,
        loader: &Loader,
        check: impl Fn(&Script) -> Result<(), Error>,
    ) -> Result<Vec<Script>, Status> {
        let files = self.files(loader)?;
        let mut scripts = Vec::new();
        for (path, loader) in &files {
            match loader
                .load(path)
                .and_then(|script| check(&script).map(|()| script))
            {
                Ok(script) => {
                    render::report(&script.sources, &script.warnings);
                    scripts.push(script);
                }
                Err(error) => render::report(&error.sources, &error.diagnostics),
            }
        }
        if scripts.len() == files.len() {
            Ok(scripts)
        } else {
            Err(Status::Refused)
        }
    }

    /// Each file, with a loader that has the arguments which follow it.
    pub fn files(&self, loader: &Loader) -> Result<Vec<(PathBuf, Loader)>, Status> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c == '_' || c.is_alphanumeric());
        let mut files: Vec<(PathBuf, Loader)> = Vec::new();
        for word in &self.words {
            let text = word.to_string_lossy();
            match (
                text.split_once('=').filter(|(name, _)| is_name(name)),
                files.last_mut(),
            ) {
                (None, _) => files.push((
                    word.into(),
                    self.libraries.iter().fold(loader.clone(), Loader::library),
                )),
                (Some((name, _)), _) if word.to_str().is_none() => {
                    return Err(refuse(format!("the value of `{name}` is not UTF-8")));
                }
                (Some((name, value)), Some((_, loader))) => {
                    *loader = std::mem::take(loader).argument(name, value)
                }
                (Some(_), None) => {
                    return Err(refuse(format!(
                        "`{text}` must follow the script that it is for"
                    )));
                }
            }
        }
        Ok(files)
    }
}

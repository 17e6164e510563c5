//! `ddq-script` under the original's name. Like that, `PREFIX/bin/ddqrun` finds operators in
//! `PREFIX/usr/oplib`.

fn main() -> std::process::ExitCode {
    let program = std::env::current_exe().ok();
    let installed = program.and_then(|program| Some(program.parent()?.parent()?.join("usr/oplib")));
    // SAFETY: whoever starts the program vouches for the scripts that they give it.
    let loader = unsafe { ddq_script::Loader::new().allow_native() };
    let installed = installed.into_iter().filter(|directory| directory.is_dir());
    ddq_script::main_with(installed.fold(loader, ddq_script::Loader::library))
}

//! The C functions that scripts name.

use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};

use ddq_syntax::flat::Load;
use ddq_syntax::{Diagnostic, near_miss};

use super::library;
use crate::environment::{Environment, refusal};
use crate::intern;

const BUILTINS: &str = "new_int del_int op_ser_int op_deser_int new_real del_real op_ser_real \
    op_deser_real del_str new_mem del_mem new_mem_file new_mem_cuda_device new_ptr new_dummy \
    op_noop str2obj strcat2obj obj_cat obj_print";

/// An operator, or a type's `ser` or `deser`.
pub(crate) type Call =
    unsafe extern "C" fn(*mut *mut c_void, *mut *mut c_void, *mut *mut c_void) -> c_int;

// What a `Call` returns.
pub(crate) const OK: c_int = 0;
pub(crate) const READ_PARTIAL: c_int = 1;
pub(crate) const WRITE_PARTIAL: c_int = 2;
pub(crate) const AGAIN: c_int = 3;
pub(crate) const DONE: c_int = 4;

/// A function, by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    /// Empty for a function of the host. As written, if the script is only checked.
    pub library: &'static Path,
    pub name: &'static str,
}

impl Function {
    pub fn builtin(name: &'static str) -> Self {
        let library = Path::new("");
        Function { library, name }
    }

    pub(crate) fn at(library: PathBuf, name: &str) -> Self {
        let (library, name) = (intern::one(library).as_path(), intern::text(name));
        Function { library, name }
    }

    /// What `load_so` or `load_builtin` names. Its library is opened, unless this is a check.
    pub(crate) fn find(load: &Load, environment: &Environment<'_>) -> Result<Self, Diagnostic> {
        let refuse = |message: String| refusal(&message, load.span);
        match (&*load.loader, load.path.rsplit_once('/')) {
            ("load_builtin", _) => find_builtin(load),
            ("load_so", Some((library, name))) if environment.is_check => {
                Ok(Function::at(library.into(), name))
            }
            ("load_so", Some((library, name))) => {
                environment.require_native(load.span)?;
                let (file, from) = (format!("{library}.so"), environment.file_of(load.span));
                let searched = |problem: String| {
                    let places = environment.search.places(&file, from);
                    refuse(format!(
                        "{problem}\nsearched {}",
                        places.join("\nsearched ")
                    ))
                };
                let found = environment.search.find(&file, from).ok();
                let found = found.and_then(|path| path.canonicalize().ok());
                let found = found.ok_or_else(|| searched(format!("cannot find {file}")))?;
                let function = Function::at(found, name);
                // SAFETY: native code is allowed.
                let exists = unsafe {
                    Function {
                        name: ddq_core::export::BUILD,
                        ..function
                    }
                    .address()
                    .or_else(|_| function.address())
                };
                match exists {
                    Ok(address) if library::is_data(address) => {
                        Err(refuse(format!("{function} is a variable, not a function")))
                    }
                    Ok(_) => Ok(function),
                    Err(problem) => {
                        // SAFETY: native code is allowed.
                        let meant = unsafe { function.fortran_name() };
                        Err(searched(problem).suggest(meant))
                    }
                }
            }
            ("load_so", None) => Err(refuse(format!("`{}` names no library", load.path))
                .remedy("write `load_so(path/file/function)` for a function in path/file.so")),
            (other, _) => Err(refuse(format!("`{other}` cannot load a C function"))
                .remedy("use `load_so` or `load_builtin`")),
        }
    }

    /// Where it is. The address is not null.
    ///
    /// # Safety
    /// Opening the library runs its code.
    pub(crate) unsafe fn address(&self) -> Result<*mut c_void, String> {
        // SAFETY: the contract is the same.
        unsafe { library::symbol(self.library, self.name) }?.ok_or_else(|| self.absence())
    }

    /// # Safety
    /// As for [`address`](Self::address), and `F` is the type of a pointer to this function.
    pub(crate) unsafe fn pointer<F: Copy>(&self) -> Result<F, String> {
        // SAFETY: the caller says so.
        unsafe { Ok(std::mem::transmute_copy(&self.address()?)) }
    }

    /// The name that a Fortran compiler has given it, if its library has that.
    ///
    /// # Safety
    /// As for [`address`](Self::address).
    unsafe fn fortran_name(&self) -> Option<&'static str> {
        let name = intern::text(&format!("{}_", self.name.to_lowercase()));
        // SAFETY: the contract is the same.
        unsafe { Function { name, ..*self }.address() }
            .ok()
            .map(|_| name)
    }

    /// Says that its library does not have it.
    pub(crate) fn absence(&self) -> String {
        format!("{} has no function `{}`", self.library.display(), self.name)
    }
}

impl std::fmt::Display for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.library.as_os_str().is_empty() {
            true => write!(f, "`{}`", self.name),
            false => write!(f, "`{}` in {}", self.name, self.library.display()),
        }
    }
}

fn find_builtin(load: &Load) -> Result<Function, Diagnostic> {
    let known = || BUILTINS.split(' ');
    // The original registers it with this spelling.
    let wanted = load.path.replace("_cude_", "_cuda_");
    let found = known().find(|&name| name == wanted);
    found.map(Function::builtin).ok_or_else(|| {
        Diagnostic::error(format!("there is no built-in function `{}`", load.path))
            .label(load.span, "")
            .note(format!("there are: {}", BUILTINS.replace(' ', ", ")))
            .suggest(near_miss(&load.path, known()))
    })
}

//! Finds and opens shared libraries. None is ever closed.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ddq_syntax::flat::Load;
use ddq_syntax::{Diagnostic, near_miss};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL, RTLD_NOW};

use crate::link::{Environment, intern, refusal};

/// `host.c`, compiled.
const HOST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/host.so"));

const BUILTINS: &str = "new_int del_int op_ser_int op_deser_int new_real del_real op_ser_real \
    op_deser_real del_str new_mem del_mem new_mem_file new_mem_cuda_device new_ptr new_dummy \
    op_noop str2obj strcat2obj obj_cat obj_print";

/// What glibc and musl say then.
const LACKS_SYMBOL: [&str; 2] = ["undefined symbol", "symbol not found"];

/// An operator, or a type's `ser` or `deser`.
pub(super) type Call =
    unsafe extern "C" fn(*mut *mut c_void, *mut *mut c_void, *mut *mut c_void) -> c_int;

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

    pub(super) fn at(library: PathBuf, name: &str) -> Self {
        let (library, name) = (intern::one(library).as_path(), intern::text(name));
        Function { library, name }
    }

    /// What `load_so` or `load_builtin` names. Its library is opened, unless this is a check.
    pub(super) fn find(load: &Load, environment: &Environment<'_>) -> Result<Self, Diagnostic> {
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
                exists.map(|_| function).map_err(searched)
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
    pub(super) unsafe fn address(&self) -> Result<*mut c_void, String> {
        let mut libraries = libraries();
        // SAFETY: the caller vouches for the library. Only the symbol's address is taken.
        let symbol = unsafe {
            libraries
                .open(self.library)?
                .get::<*mut c_void>(self.name.as_bytes())
        };
        let address = symbol.ok().map(|symbol| symbol.into_raw());
        address
            .filter(|address| !address.is_null())
            .ok_or_else(|| format!("{} has no function `{}`", self.library.display(), self.name))
    }

    /// # Safety
    /// As for [`address`](Self::address), and `F` is the type of a pointer to this function.
    pub(super) unsafe fn pointer<F: Copy>(&self) -> Result<F, String> {
        // SAFETY: the caller says so.
        unsafe { Ok(std::mem::transmute_copy(&self.address()?)) }
    }

    /// Why its library needed a symbol that nothing had defined when it was opened, if it did.
    pub(super) fn unresolved(&self) -> Option<String> {
        libraries().unresolved.get(self.library).cloned()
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

struct Libraries {
    open: BTreeMap<PathBuf, &'static Library>,
    unresolved: BTreeMap<PathBuf, String>,
    /// Libraries keep their symbols to themselves, until one turns out to need another's.
    scope: c_int,
}

fn libraries() -> MutexGuard<'static, Libraries> {
    static LIBRARIES: Mutex<Libraries> = Mutex::new(Libraries {
        open: BTreeMap::new(),
        unresolved: BTreeMap::new(),
        scope: RTLD_LOCAL,
    });
    LIBRARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether any library has been opened.
pub(crate) fn is_in_use() -> bool {
    !libraries().open.is_empty()
}

impl Libraries {
    unsafe fn open(&mut self, path: &Path) -> Result<&'static Library, String> {
        if self.open.is_empty() {
            let host = host_file().map_err(|error| error.to_string());
            // SAFETY: this library is ours.
            let host = host.and_then(|file| unsafe { dlopen(&file, RTLD_NOW | RTLD_GLOBAL) });
            let host = host.map_err(|error| format!("cannot load the host functions: {error}"))?;
            self.open.insert(PathBuf::new(), Box::leak(Box::new(host)));
        }
        if !self.open.contains_key(path) {
            // SAFETY: the caller vouches for it.
            let library = check_architecture(path).and_then(|()| unsafe { self.link(path) });
            let library =
                library.map_err(|error| format!("cannot load {}: {error}", path.display()))?;
            self.open.insert(path.into(), Box::leak(Box::new(library)));
        }
        Ok(self.open[path])
    }

    unsafe fn link(&mut self, path: &Path) -> Result<Library, String> {
        // SAFETY: the caller vouches for this library, as earlier ones did for the others.
        unsafe {
            // An attempt that fails has run none of the library's code.
            match dlopen(path, RTLD_NOW | self.scope) {
                Err(cause) if LACKS_SYMBOL.iter().any(|words| cause.contains(words)) => {}
                other => return other,
            }
            // Another library may have the symbol, now or later.
            self.scope = RTLD_GLOBAL;
            for other in self.open.keys().skip(1) {
                dlopen(other, RTLD_LAZY | RTLD_GLOBAL)?;
            }
            dlopen(path, RTLD_NOW | RTLD_GLOBAL).or_else(|cause| {
                self.unresolved.insert(path.into(), cause);
                dlopen(path, RTLD_LAZY | RTLD_GLOBAL)
            })
        }
    }
}

unsafe fn dlopen(path: &Path, flags: c_int) -> Result<Library, String> {
    // SAFETY: the caller vouches for the library.
    let library = unsafe { Library::open(Some(path), flags) };
    library.map_err(|error| error.source().unwrap_or(&error).to_string())
}

/// A file in memory. It stays open, so that no other library can get its name.
fn host_file() -> io::Result<PathBuf> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"ddq-host".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(HOST)?;
    // With `self` in its place, a debugger would read a descriptor of its own.
    let process = Path::new("/proc").join(std::fs::read_link("/proc/self")?);
    Ok(process.join(format!("fd/{}", file.into_raw_fd())))
}

/// The system's loader would only say that there is no such file.
fn check_architecture(path: &Path) -> Result<(), String> {
    // An ELF header gives the word size, the byte order and the machine at these offsets.
    let architecture = |header: &[u8]| [4, 5, 18, 19].map(|offset| header[offset]);
    let mut header = [0; 20];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut header));
    if read.is_ok() && header[..4] == HOST[..4] && architecture(&header) != architecture(HOST) {
        let ours = std::env::consts::ARCH;
        return Err(format!("it is built for another architecture than {ours}"));
    }
    Ok(())
}

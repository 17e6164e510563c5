//! Opens shared libraries. None is ever closed.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL, RTLD_NOW};
use object::read::ReadCache;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{NativeEndian, elf};

/// `host.c`, compiled.
const HOST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/host.so"));

/// What glibc and musl say then.
const LACKS_SYMBOL: [&str; 2] = ["undefined symbol", "symbol not found"];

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

/// The address of a symbol of the library at `path`, or of one that it depends on. It is not null.
/// The empty path is the host.
///
/// # Safety
/// Opening the library runs its code.
pub(crate) unsafe fn symbol(path: &Path, name: &str) -> Result<Option<*mut c_void>, String> {
    // SAFETY: the caller vouches for the library. Only the symbol's address is taken.
    let symbol = unsafe { libraries().open(path)?.get::<*mut c_void>(name.as_bytes()) };
    let address = symbol.ok().map(|symbol| symbol.into_raw());
    Ok(address.filter(|address| !address.is_null()))
}

/// Why a library needed a symbol that nothing had defined when it was opened, if it did.
pub(crate) fn unresolved(path: &Path) -> Option<String> {
    libraries().unresolved.get(path).cloned()
}

/// Whether an address is in the C library.
pub(crate) fn is_in_libc(address: *const c_void) -> bool {
    let base = |address| {
        let mut info = std::mem::MaybeUninit::uninit();
        // SAFETY: any address may be asked about, and success fills `info`.
        unsafe {
            (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init().dli_fbase)
        }
    };
    base(address).is_some_and(|own| Some(own) == base(libc::getpid as *const c_void))
}

/// Whether an address is that of a variable. Only glibc can tell.
pub(crate) fn is_data(address: *const c_void) -> bool {
    #[cfg(target_env = "gnu")]
    {
        const RTLD_DL_SYMENT: c_int = 1;
        let mut info = std::mem::MaybeUninit::uninit();
        let mut entry = std::ptr::null_mut();
        // SAFETY: any address may be asked about, and `entry` is then null or a library's symbol.
        unsafe {
            // A thread's own variable lies in no library.
            libc::dladdr1(address, info.as_mut_ptr(), &mut entry, RTLD_DL_SYMENT) == 0
                || (entry.cast::<libc::Elf64_Sym>().as_ref())
                    .is_some_and(|symbol| symbol.st_info & 0xf == elf::STT_OBJECT.0)
        }
    }
    #[cfg(not(target_env = "gnu"))]
    false
}

impl Libraries {
    unsafe fn open(&mut self, path: &Path) -> Result<&'static Library, String> {
        if self.open.is_empty() {
            let host = host_file().map_err(|error| error.to_string());
            // SAFETY: this library is ours.
            let host = host.and_then(|file| unsafe { dlopen(&file, RTLD_NOW | RTLD_GLOBAL) });
            let host = host.map_err(|error| format!("cannot load the host functions: {error}"))?;
            super::crash::install();
            self.open.insert(PathBuf::new(), Box::leak(Box::new(host)));
        }
        if !self.open.contains_key(path) {
            // SAFETY: the caller vouches for it.
            let library = check(path).and_then(|()| unsafe { self.link(path) });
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
                let library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL)?;
                self.unresolved.insert(path.into(), cause);
                Ok(library)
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
    let path = path_of(&file);
    std::mem::forget(file);
    path
}

/// A path that leads to an open file, also in other processes.
pub(crate) fn path_of(file: &File) -> io::Result<PathBuf> {
    // With `self` in its place, a debugger would read a descriptor of its own.
    let process = Path::new("/proc").join(std::fs::read_link("/proc/self")?);
    Ok(process.join(format!("fd/{}", file.as_raw_fd())))
}

/// Finds the faults that the system's loader would call a missing file, or crash on.
fn check(path: &Path) -> Result<(), String> {
    // An ELF header gives the word size, the byte order and the machine at these offsets.
    let architecture = |header: &[u8]| [4, 5, 18, 19].map(|offset| header[offset]);
    let mut header = [0; 20];
    let Ok(mut file) = File::open(path) else {
        return Ok(());
    };
    if file.read_exact(&mut header).is_err() || header[..4] != HOST[..4] {
        return Ok(());
    }
    if architecture(&header) != architecture(HOST) {
        let ours = std::env::consts::ARCH;
        return Err(format!("it is built for another architecture than {ours}"));
    }
    match is_cut_short(file) {
        Some(true) => Err("the file is cut short".into()),
        _ => Ok(()),
    }
}

/// Whether a segment reaches past the end of the file, if the headers can be read.
fn is_cut_short(file: File) -> Option<bool> {
    let (length, file) = (file.metadata().ok()?.len(), &ReadCache::new(file));
    let header = elf::FileHeader64::<NativeEndian>::parse(file).ok()?;
    let segments = header.program_headers(NativeEndian, file).ok()?.iter();
    let mut ranges = segments.map(|segment| segment.file_range(NativeEndian));
    Some(ranges.any(|(start, size)| size > 0 && start.saturating_add(size) > length))
}

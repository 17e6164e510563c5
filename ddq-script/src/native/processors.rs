//! The processors that run C functions.

use ddq_core::raw::Placement;
use ddq_syntax::{Diagnostic, Span, near_miss};

use crate::processor::Processors;

/// Where a C function is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    /// On the thread that started the run, and never two at once.
    Direct,
    /// On any worker.
    Call,
    /// On a thread outside the pool.
    Thread,
    /// In a helper process.
    Fork,
}

const HOSTS: &[(&str, Host)] = &[
    ("direct", Host::Direct),
    ("call", Host::Call),
    ("pthread", Host::Thread),
    ("pthread_pool", Host::Thread),
    (crate::launcher::MPI_PROCESSOR, Host::Thread),
    ("fork", Host::Fork),
];

impl Host {
    pub fn named(name: &str) -> Option<Self> {
        let (_, host) = HOSTS.iter().find(|(known, _)| *known == name)?;
        Some(*host)
    }

    pub(super) fn placement(self) -> Placement {
        match self {
            Host::Direct => Placement::Home,
            Host::Call => Placement::Pool,
            Host::Thread | Host::Fork => Placement::Blocking,
        }
    }

    pub(super) fn blocks(self) -> bool {
        self.placement() == Placement::Blocking
    }
}

/// The name of a processor that this program does not have.
pub(crate) struct Unknown<'a>(pub &'a str);

impl Unknown<'_> {
    /// Whether the original has it for C functions, so that a script that names it can be checked.
    pub fn is_in_the_original(&self) -> bool {
        self.0 == "pthread_qmp"
    }

    pub fn explain(&self, start: Diagnostic, span: Span, devices: &Processors) -> Diagnostic {
        let hosts = HOSTS.iter().map(|&(name, _)| name);
        let known: Vec<&str> = hosts.chain(devices.0.keys().map(String::as_str)).collect();
        let error = start.label(span, "").note(format!(
            "the processors of this program: {}",
            known.join(", ")
        ));
        match near_miss(self.0, known) {
            None => error.remedy(format!(
                "to add one, implement `ddq_script::processor::Processor`, and run scripts with \
                 `ddq_script::main_with(Loader::new().processor({:?}, ..))`",
                self.0
            )),
            meant => error
                .note("a program adds one with `ddq_script::Loader::processor`")
                .suggest(meant),
        }
    }
}

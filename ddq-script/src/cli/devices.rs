//! `ddq-script devices`

use std::io::{self, Write};

use super::{Status, refuse};

pub(super) fn list() -> Result<(), Status> {
    let listed = ddq_devices::opencl_devices().and_then(|devices| {
        let mut out = io::stdout().lock();
        devices
            .iter()
            .try_for_each(|device| writeln!(out, "{device}"))
    });
    match listed {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            refuse(cause.to_string());
            Err(Status::Failed)
        }
        _ => Ok(()),
    }
}

//! Which of the installed devices an operator uses.

use std::{env, fmt, io};

/// Where Open MPI, MPICH and Intel MPI, MVAPICH, Cray PALS and Slurm give a rank's number on its
/// node. Slurm comes last, since `mpirun` inherits its variable inside a batch job.
const LOCAL_RANK: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// A device that `load_cuda` or `load_opencl` can use. It displays as a line of
/// `ddq-script devices`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its number among the devices of its loader, from 0.
    pub index: usize,
    /// `gpu`, `cpu` or `accelerator`.
    pub kind: &'static str,
    /// Its name.
    pub name: String,
    /// The name of its OpenCL driver, or `CUDA`.
    pub platform: String,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (index, kind) = (self.index, self.kind);
        write!(f, "{index} {kind} {} ({})", self.name, self.platform)
    }
}

/// The number of the device that `choice` names, or else the environment variable of this `api`.
pub(crate) fn choose(api: &str, devices: &[DeviceInfo], choice: Option<&str>) -> io::Result<usize> {
    let variable = format!("DDQ_{}_DEVICE", api.to_uppercase());
    let default = env::var(&variable).unwrap_or_default();
    let wanted = choice.unwrap_or(&default);
    let rank = local_rank(|name| env::var(name).ok());
    matching(devices, wanted, rank).ok_or_else(|| {
        let source = choice.map_or(format!(" of {variable}"), |_| String::new());
        let list: String = devices.iter().map(|device| format!("\n{device}")).collect();
        let message =
            format!("no {api} device matches the choice {wanted:?}{source}; there are:{list}");
        io::Error::new(io::ErrorKind::NotFound, message)
    })
}

fn local_rank(variable: impl Fn(&str) -> Option<String>) -> usize {
    let rank = (LOCAL_RANK.into_iter()).find_map(|name| variable(name)?.parse().ok());
    rank.unwrap_or(0)
}

/// The ranks of a node take the matching devices in turn.
fn matching(devices: &[DeviceInfo], wanted: &str, rank: usize) -> Option<usize> {
    let wanted = wanted.to_lowercase();
    let has_gpu = devices.iter().any(|device| device.kind == "gpu");
    let matches = |device: &&DeviceInfo| match (&*wanted, wanted.parse::<usize>()) {
        (_, Ok(index)) => device.index == index,
        ("", _) => device.kind == "gpu" || !has_gpu,
        (kind @ ("gpu" | "cpu" | "accelerator"), _) => device.kind == kind,
        (part, _) => [&device.name, &device.platform]
            .iter()
            .any(|name| name.to_lowercase().contains(part)),
    };
    // Two drivers may list one card, so only those of the first driver count.
    let first = devices.iter().find(matches)?;
    let alike = (devices.iter().filter(matches)).filter(|device| device.platform == first.platform);
    let alike = Vec::from_iter(alike);
    Some(alike[rank % alike.len()].index)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn devices() -> Vec<DeviceInfo> {
        let rows = [
            ("cpu", "Host", "Portable"),
            ("gpu", "Card 7", "Vendor"),
            ("gpu", "Card 9", "Vendor"),
            ("gpu", "Card 7", "Another driver"),
        ];
        let device = |(index, (kind, name, platform)): (_, (_, &str, &str))| DeviceInfo {
            index,
            kind,
            name: name.into(),
            platform: platform.into(),
        };
        rows.into_iter().enumerate().map(device).collect()
    }

    #[test]
    fn a_device_is_chosen_by_number_kind_or_name() {
        for (wanted, chosen) in [
            ("", Some(1)),
            ("0", Some(0)),
            ("4", None),
            ("CPU", Some(0)),
            ("accelerator", None),
            ("card 9", Some(2)),
            ("portable", Some(0)),
            ("absent", None),
        ] {
            assert_eq!(matching(&devices(), wanted, 0), chosen, "{wanted}");
        }
        assert_eq!(matching(&devices()[..1], "", 0), Some(0));
    }

    #[test]
    fn the_ranks_of_a_node_take_different_gpus() {
        let chosen = |wanted| [0, 1, 2].map(|rank| matching(&devices(), wanted, rank).unwrap());
        assert_eq!([chosen(""), chosen("gpu")], [[1, 2, 1]; 2]);
        assert_eq!(chosen("1"), [1; 3]);

        let in_a_batch_job = |name: &str| match name {
            "SLURM_LOCALID" => Some("0".into()),
            "OMPI_COMM_WORLD_LOCAL_RANK" => Some("3".into()),
            _ => None,
        };
        assert_eq!((local_rank(in_a_batch_job), local_rank(|_| None)), (3, 0));
    }
}

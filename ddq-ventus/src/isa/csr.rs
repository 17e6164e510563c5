//! The control and status registers.

macro_rules! registers {
    ($($variant:ident $name:literal $number:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Csr { $($variant,)* }

        const ALL: &[(Csr, &str, u32)] = &[$((Csr::$variant, $name, $number),)*];

        impl Csr {
            pub const COUNT: usize = ALL.len();
        }
    };
}

registers! {
    Fflags "fflags" 0x001,
    Frm "frm" 0x002,
    Fcsr "fcsr" 0x003,
    Mstatus "mstatus" 0x300,
    Mtvec "mtvec" 0x305,
    Tid "tid" 0x800,
    Numw "numw" 0x801,
    Numt "numt" 0x802,
    Knl "knl" 0x803,
    Wgid "wgid" 0x804,
    Wid "wid" 0x805,
    Lds "lds" 0x806,
    Pds "pds" 0x807,
    Gidx "gidx" 0x808,
    Gidy "gidy" 0x809,
    Gidz "gidz" 0x80a,
    Print "print" 0x80b,
    Rpc "rpc" 0x80c,
}

impl Csr {
    pub fn from_number(number: u32) -> Option<Self> {
        ALL.iter().find(|row| row.2 == number).map(|row| row.0)
    }

    /// Takes `tid`, and also the toolchain's `CSR_TID` and `CSR_GID_X`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name
            .strip_prefix("CSR_")
            .unwrap_or(name)
            .replace("GID_", "GID");
        ALL.iter()
            .find(|row| row.1.eq_ignore_ascii_case(&name))
            .map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        ALL[self as usize].1
    }

    pub fn number(self) -> u32 {
        ALL[self as usize].2
    }

    /// Those that describe the launch are not.
    pub fn is_writable(self) -> bool {
        !(Self::Tid.number()..=Self::Gidz.number()).contains(&self.number())
    }
}

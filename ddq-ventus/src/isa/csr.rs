//! The control and status registers.

macro_rules! registers {
    ($($variant:ident $name:literal $number:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Csr { $($variant,)* }

        const ALL: &[(Csr, &str, u32)] = &[$((Csr::$variant, $name, $number),)*];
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
    GlobalIdX "gl_id_x" 0x80d,
    GlobalIdY "gl_id_y" 0x80e,
    GlobalIdZ "gl_id_z" 0x80f,
    GlobalLinearId "gll_id" 0x810,
    LocalIdX "lc_id_x" 0x811,
    LocalIdY "lc_id_y" 0x812,
    LocalIdZ "lc_id_z" 0x813,
}

impl Csr {
    /// How many have one value for the warp. They come first.
    pub const SCALARS: usize = Self::GlobalIdX as usize;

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

    /// Whether each lane has its own value, which only `csrr.v` can read.
    pub fn is_per_lane(self) -> bool {
        self as usize >= Self::SCALARS
    }

    /// Those that describe the launch are not.
    pub fn is_writable(self) -> bool {
        !(Self::Tid.number()..=Self::Gidz.number()).contains(&self.number())
    }
}

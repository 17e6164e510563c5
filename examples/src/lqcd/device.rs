//! The solver on a CUDA or OpenCL device.
//!
//! [`cuda`] and [`opencl`] include the CPU's own graph, `inverter/solve.rs`, and give its operators
//! another meaning. The links and a solve's vectors stay on the device, and each turn brings back
//! only the partial sums of three norms. The kernels are in `lqcd/fields.cl`.

use std::array::from_fn;
use std::io;

use ddq_core::ddq_op;
use ddq_devices::Buffer;
use num_complex::Complex64 as C;

use super::fermion::Half;
use super::{Fermion, Gauge, Source, dirac, fermion};

/// The threads of a group in the kernel `squares`.
const GROUP: i32 = 128;

/// A gauge field as the kernels read it.
pub struct Links {
    gauge: Gauge,
    /// By parity, direction, entry and site. A direction is `2 * mu`, or one more for backwards.
    /// The adjoint of a backward link and the sign at the end of time are applied already.
    links: Buffer<f64>,
    /// By parity, direction and site: the neighbour's number among the sites of its parity.
    neighbours: Buffer<i32>,
}

impl Links {
    /// Lays `gauge` out for a device.
    pub fn new(gauge: Gauge) -> Result<Self, String> {
        if i32::try_from(6 * gauge.lattice.volume()).is_err() {
            return Err("the lattice has too many sites for a device".into());
        }
        let (mut links, mut neighbours) = (Vec::new(), Vec::new());
        for stars in &gauge.stars {
            for (mu, is_back) in (0..8).map(|direction| (direction / 2, direction % 2 == 1)) {
                let (mut matrices, lattice) = (Vec::new(), gauge.lattice);
                for star in stars {
                    let (neighbour, start) = match is_back {
                        true => (star.behind[mu], star.behind[mu] as usize),
                        false => (star.ahead[mu], star.site as usize),
                    };
                    let link = gauge.links[start][mu];
                    let link = if is_back { link.adjoint() } else { link };
                    let sign = if lattice.flips(start, mu) { -1.0 } else { 1.0 };
                    matrices.push(link.0.map(|row| row.map(|z| sign * z)));
                    neighbours.push(neighbour as i32 / 2);
                }
                links.extend(by_component(&matrices));
            }
        }
        Ok(Self {
            gauge,
            links: links.into(),
            neighbours: neighbours.into(),
        })
    }

    /// The number of sites of one parity.
    pub fn sites(&self) -> usize {
        self.gauge.lattice.volume() / 2
    }
}

/// The first component of every site, then the second, and so on.
fn by_component<const ROWS: usize>(sites: &[[[C; 3]; ROWS]]) -> impl Iterator<Item = f64> {
    let entries = (0..3 * ROWS).flat_map(|k| sites.iter().map(move |site| site[k / 3][k % 3]));
    entries.flat_map(|z| [z.re, z.im])
}

/// A [`Half`] as the kernels read it.
pub type Field = Buffer<f64>;

#[ddq_op(pure)]
fn column(source: &Source, conf: &Links, index: usize) -> Result<Fermion, String> {
    fermion::column(source, &conf.gauge, index)
}

#[ddq_op(pure)]
fn zero(conf: &Links) -> Field {
    Field::zeroed(24 * conf.sites())
}

/// This and [`extend`] are needed once in a solve, and stay on the CPU.
#[ddq_op(pure)]
pub fn reduce(b: &Fermion, conf: &Links, mass: f64) -> Result<Field, String> {
    Ok(by_component(&dirac::reduce(b, &conf.gauge, mass)?.0).collect())
}

/// The solution on the whole lattice.
#[ddq_op(no_effects, blocking)]
pub fn extend(even: Field, b: &Fermion, conf: &Links, mass: f64) -> io::Result<Fermion> {
    let (reals, sites) = (even.read()?, conf.sites());
    let entry = |at: usize| C::new(reals[2 * at], reals[2 * at + 1]);
    let spinor = |site| from_fn(|spin| from_fn(|c| entry((3 * spin + c) * sites + site)));
    let even = Half((0..sites).map(spinor).collect());
    Ok(dirac::extend(even, b, &conf.gauge, mass))
}

/// The constants of the kernel `hop`.
#[ddq_op(pure)]
fn constants(conf: &Links, mass: f64) -> (Buffer<f64>, Buffer<i32>, i32, f64) {
    let (sites, weight) = (conf.sites() as i32, -dirac::kappa(mass).powi(2));
    (conf.links.clone(), conf.neighbours.clone(), sites, weight)
}

/// Room for two fields on the lattice of `conf`, which `x` must be on.
#[ddq_op(pure)]
fn rooms(x: &Field, conf: &Links) -> Result<(Field, Field), String> {
    let (room, other) = (zero(conf), zero(conf));
    common_count(x, &room).map(|_| (room, other))
}

/// The number of complex numbers in each of the two.
#[ddq_op(pure)]
fn common_count(x: &Field, y: &Field) -> Result<i32, String> {
    let count = i32::try_from(x.len() / 2).ok();
    (count.filter(|_| x.len() == y.len())).ok_or_else(|| "the fields differ in size".into())
}

/// The threads of the kernel `squares`, and room for the sums of their groups.
#[ddq_op(pure)]
fn shares(count: i32) -> (i32, Buffer<f64>) {
    let groups = (count / (8 * GROUP)).clamp(1, 2048);
    (groups * GROUP, Buffer::zeroed(groups as usize))
}

#[ddq_op(no_effects, blocking)]
fn total(sums: &Buffer<f64>) -> io::Result<f64> {
    Ok(sums.read()?.iter().sum())
}

/// The solver, with the operators of its loop as kernels of this loader.
macro_rules! solver {
    ($load:ident) => {
        use ddq_core::{Graph, Ref, ddq, ddq_op};

        use super::{
            Field, GROUP, Links as Conf, column, common_count, constants, extend, reduce, rooms,
            shares, total, zero,
        };

        include!("inverter/solve.rs");

        /// `y = S x` if `sign` is 1, and `y = S† x` if it is -1.
        #[ddq_op(inputs(x, conf, mass, sign), outputs(y))]
        fn complement() -> Graph<(Ref<Field>, Ref<Conf>, f64, f64), Field> {
            // SAFETY: there is one thread for each site of `conf`, and all fields have that many.
            unsafe {
                ddq! {
                    [y] < newop < [&x &conf mass sign]
                    hop := $load("lqcd/fields.cl/hop")
                    hop.parameters = "const double *links, const int *neighbours, int parity, const double *x, const double *base, double *y, double a, double sign"
                    [links neighbours sites weight] < constants < [conf mass]
                    [room other] < rooms < [x conf]
                    [odd] < hop < [links neighbours 1 x x room 1.0 sign global:sites]
                    [y] < hop < [links neighbours 0 odd x other weight sign global:sites]
                }
            }
        }

        /// `y = S x`
        #[ddq_op(inputs(x, conf, mass), outputs(y))]
        pub fn schur() -> Graph<(Ref<Field>, Ref<Conf>, f64), Field> {
            ddq! { [y] < newop < [&x &conf mass]  [y] < complement < [x conf mass 1.0] }
        }

        #[ddq_op(inputs(x, conf, mass), outputs(y))]
        fn schur_adjoint() -> Graph<(Ref<Field>, Ref<Conf>, f64), Field> {
            ddq! { [y] < newop < [&x &conf mass]  [y] < complement < [x conf mass -1.0] }
        }

        /// `a y + b x`, in the place of `y`.
        #[ddq_op(inputs(y, a, x, b), outputs(sum))]
        pub fn update() -> Graph<(Field, f64, Ref<Field>, f64), Field> {
            // SAFETY: there is one thread for each complex number of both fields.
            unsafe {
                ddq! {
                    [sum] < newop < [y a &x b]
                    f = $load("lqcd/fields.cl/update")
                    f.parameters = "double *y, double a, const double *x, double b"
                    [count] < common_count < [x y]
                    [sum] < f < [y a x b global:count]
                }
            }
        }

        #[ddq_op(inputs(y, a, x), outputs(sum))]
        fn add_scaled() -> Graph<(Field, f64, Ref<Field>), Field> {
            ddq! { [sum] < newop < [y a &x]  [sum] < update < [y 1.0 x a] }
        }

        #[ddq_op(inputs(y, a, x), outputs(sum))]
        fn subtract_scaled() -> Graph<(Field, f64, Ref<Field>), Field> {
            ddq! {
                [sum] < newop < [y a &x]
                [b] < real::mul < [a -1.0]
                [sum] < update < [y 1.0 x b]
            }
        }

        #[ddq_op(inputs(y, a, x), outputs(sum))]
        fn scale_and_add() -> Graph<(Field, f64, Ref<Field>), Field> {
            ddq! { [sum] < newop < [y a &x]  [sum] < update < [y a x 1.0] }
        }

        /// `|x|²`
        #[ddq_op(inputs(x), outputs(sum))]
        pub fn norm2() -> Graph<Ref<Field>, f64> {
            // SAFETY: the kernel reads `count` numbers, and writes one sum for each group.
            unsafe {
                ddq! {
                    [sum] < newop < [&x]
                    f = $load("lqcd/fields.cl/squares")
                    f.parameters = "const double *x, int count, double *sums"
                    [threads room] < shares < [count] < common_count < [x x]
                    [sum] < total < [sums] < f < [x count room global:threads local:{ GROUP }]
                }
            }
        }
    };
}

/// The solver on an NVIDIA GPU.
pub mod cuda {
    solver!(load_cuda);
}

/// The solver on an OpenCL device that has double precision.
pub mod opencl {
    solver!(load_opencl);
}

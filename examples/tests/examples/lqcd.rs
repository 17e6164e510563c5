//! The Wilson propagator, from `ddq!` and from scripts.

use ddq_core::{Graph, Options, Ref, ddq};
use ddq_script::Loader;
use examples::lqcd::device::{Links, cuda, opencl};
use examples::lqcd::inverter::wilson::{MASS, invert, solve};
use examples::lqcd::{self, Fermion, Gauge, Lattice, Source, check, fermion, gauge};

use crate::schedules;

fn lattice(extents: [usize; 4]) -> Lattice {
    Lattice::new(extents).unwrap()
}

fn rough(extents: [usize; 4]) -> Gauge {
    Gauge::random(lattice(extents), 0.4, 7)
}

#[test]
fn a_unit_field_gives_the_free_propagator() {
    // An extent of 2 hides its γ matrix, so each spatial direction is the long one once.
    for extents in [[4, 2, 2, 2], [2, 4, 2, 2], [2, 2, 4, 4]] {
        let (path, _file) = gauge::save_temporary(&Gauge::unit(lattice(extents))).unwrap();
        let p = lqcd::propagator().run(path).unwrap();
        assert!(check::distance_from_free(&p, MASS) < 1e-10);
        assert!(check::distance_from_free(&p, MASS + 1e-3) > 1e-6);
    }
}

#[test]
fn every_schedule_gives_one_propagator_with_a_small_residual() {
    let (conf, odd) = (rough([4, 2, 2, 2]), Source { site: 3 });
    let run = |options| {
        invert()
            .run_with((odd, &conf, 2.0, 1e-10), &options)
            .unwrap()
    };
    let [p, others @ ..] = schedules().map(run);
    assert!(others.iter().all(|other| *other == p));
    assert!(check::residual(&p, &odd, &conf, 2.0) < 1.1e-10);
    assert!(check::residual(&p, &odd, &conf, 2.001) > 1e-5);
    assert!(check::residual(&p, &odd, &conf, f64::NAN).is_nan());
}

#[test]
fn the_pion_and_the_plaquette_do_not_depend_on_the_gauge() {
    let pion = |conf: &Gauge| {
        let p = invert().run((Source::default(), conf, 2.0, 1e-10));
        Vec::from_iter(fermion::pion(&p.unwrap()))
    };
    let conf = rough([2, 2, 2, 4]);
    let other = conf.transformed(1);
    assert!((conf.link_trace() - other.link_trace()).abs() > 0.5);
    assert!((conf.plaquette() - other.plaquette()).abs() < 1e-12);
    let (one, two) = (pion(&conf), pion(&other));
    assert_eq!(one.len(), 4);
    assert!(
        one.iter()
            .zip(&two)
            .all(|(a, b)| (a / b - 1.0).abs() < 1e-7)
    );
}

#[test]
fn the_composite_file_runs_in_the_macro() {
    let (path, _file) = gauge::save_temporary(&rough([2; 4])).unwrap();
    let from_file = ddq! { [p] < newop < [path]  [p] < load_op(lqcd/propagator) < [path] };
    let p = from_file.run(path.clone()).unwrap();
    assert!(check::residual(&p, &Source::default(), &rough([2; 4]), MASS) < 1e-8);
    assert!(p == lqcd::propagator().run(path).unwrap());
}

#[test]
fn the_scripts_check_their_result_and_report_a_missing_file() {
    let run = |script: &str, name: &str, value: &str| {
        let script = Loader::new().argument(name, value).load(script).unwrap();
        assert_eq!(script.warnings(), [""; 0]);
        script.run(&Options::new())
    };
    run("lqcd/demo.ddq", "size", "2").unwrap();
    let error = run("lqcd/pion.ddq", "file", "absent.nersc").unwrap_err();
    assert!(error.to_string().contains("absent.nersc: "), "{error}");
}

type Solve = Graph<(Ref<Fermion>, Ref<Links>, f64, f64), Fermion>;

fn agrees_with_the_cpu(on_device: Solve) {
    // An extent of 2 hides a mistake of direction, so each is longer once.
    for (extents, options) in [[4, 4, 2, 2], [2, 2, 4, 6], [4, 2, 2, 4]]
        .into_iter()
        .zip(schedules())
    {
        let conf = rough(extents);
        let b = fermion::column(&Source { site: 3 }, &conf, 7).unwrap();
        let expected = solve().run((&b, &conf, 2.0, 1e-12)).unwrap();
        let links = Links::new(conf).unwrap();
        let psi = on_device
            .run_with((&b, &links, 2.0, 1e-12), &options)
            .unwrap();
        assert!(check::distance(&psi, &expected) < 1e-12 && expected.norm2() > 1e-2);
    }
}

#[test]
fn opencl_agrees_with_the_cpu() {
    agrees_with_the_cpu(opencl::solve());
    let (conf, source) = (rough([2; 4]), Source::default());
    let links = Links::new(conf.clone()).unwrap();
    let p = opencl::invert().run((source, &links, 2.0, 1e-10)).unwrap();
    assert!(check::residual(&p, &source, &conf, 2.0) < 1.1e-10);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_gpu_agrees_with_the_cpu() {
    agrees_with_the_cpu(cuda::solve());
}

#[test]
#[ignore = "needs NVRTC in LD_LIBRARY_PATH"]
fn nvrtc_compiles_the_solver_s_kernels() {
    match cuda::solve().check().map_err(|error| error.to_string()) {
        Ok(_) => assert!(ddq_devices::cuda_devices().is_ok()),
        Err(error) => {
            for kernel in ["hop", "update", "squares"] {
                let accepted = format!("`{kernel}` matches its declaration");
                assert!(error.contains(&accepted), "{error}");
            }
        }
    }
}

#[test]
fn a_solve_copes_with_degenerate_input() {
    let conf = rough([2; 4]);
    let zero = Fermion::zero(conf.lattice());
    assert_eq!(solve().run((&zero, &conf, 0.1, 1e-10)).unwrap(), zero);

    let failure = |b: &Fermion, mass| {
        solve()
            .run((b, &conf, mass, 1e-10))
            .unwrap_err()
            .to_string()
    };
    let point = fermion::column(&Source::default(), &conf, 0).unwrap();
    assert!(failure(&point, -4.0).contains("no convergence"));
    let elsewhere = Fermion::zero(lattice([2, 2, 2, 4]));
    assert!(failure(&elsewhere, 0.1).contains("the source has the extents [2, 2, 2, 4]"));
}

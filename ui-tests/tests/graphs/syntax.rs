//! A graph means the same however its tokens are spaced or passed on.

use ddq_core::ddq;
use ddq_ops::int::sub;

use crate::run;

#[test]
fn spacing_means_nothing() {
    #[rustfmt::skip]
    let tight = ddq! {[y]<newop<[x]f:=load_op(std/int/sub)[y]<f<[z-2]g=load_op(sub)g.1=z g.-1=x g.-2=-1};
    #[rustfmt::skip]
    let loose = ddq!(
        [ y ] < newop < [ x ]
        f : = load_op ( std / int / sub )
        [ y ] < f < [ z - 2 ]
        g = load_op ( sub ) g . 1 = z g . - 1 = x g . - 2 = - 1
    );
    assert_eq!((run(&tight, 10), run(&loose, 10)), (13, 13));
}

#[test]
fn fragments_of_macro_rules_keep_their_meaning() {
    macro_rules! forward {
        ($($token:tt)*) => { ddq! { $($token)* } };
    }
    macro_rules! fill_in {
        ($name:ident, $operator:path, $literal:literal, $value:block, $closure:expr) => {
            forward! {
                /// A comment, though Rust makes tokens of it.
                [out] < newop < [$name]
                [out] < { $closure } < [b] < $operator < [a $value]
                [a] < $operator < [$name $literal]
            }
        };
    }
    let k = 3;
    let graph = fill_in!(x, ddq_ops::int::sub, -5, { k + 1 }, |b| b.pow(2) * k);
    assert_eq!(run(&graph, 1), 12);
    assert_eq!(run(&ui_tests::count_to!(k), ()), [0, 1, 2]);
}

#[test]
fn names_never_collide_with_rust() {
    let (wiring, ends, object0) = (1, 2, 4);
    let graph = ddq! {
        [fn] < newop < [in]
        [fn] < sub < [数 { wiring + ends + object0 }]
        [数] < sub < [r#in 1]
    };
    assert_eq!(run(&graph, 10), 2);
}

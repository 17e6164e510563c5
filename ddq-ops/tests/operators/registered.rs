//! Generic operators as a script gets them: from the registry, for a type given at load.

use std::fmt::Debug;
use std::sync::Arc;

use ddq_core::raw::{Draft, ObjectId, Origin, Ports, Value};
use ddq_core::registry::{self, Code};
use ddq_core::typed::value_type;
use ddq_core::{Graph, ddq_op};

use crate::common::assert_gives;

/// `x` through each of `paths`, which have a last input of 1 if they are `std/take`.
fn through<T: Send + 'static>(paths: &[&str]) -> Result<Graph<T, T>, String> {
    let (mut draft, ty) = (Draft::new(), value_type::<T>());
    let one = draft.object(value_type::<i32>(), Origin::caller());
    let truth = draft.object(value_type::<bool>(), Origin::caller());
    // SAFETY: the values have those objects' types.
    unsafe {
        draft.set_value(one, Value::copy(1));
        draft.set_value(truth, Value::copy(true));
    }
    let first = draft.object(ty, Origin::caller());
    let mut x = first;
    for &path in paths {
        let entry = registry::find(path)[0];
        let Code::Kernel(kernel) = entry.code(Some(ty))? else {
            panic!("{path} is a graph")
        };
        let inputs: &[ObjectId] = match path {
            "std/take" => &[x, one],
            "std/filter" | "std/branch" => &[truth, x],
            _ => &[x],
        };
        let outputs: Vec<_> = entry
            .signature
            .outputs
            .iter()
            .map(|_| draft.object(ty, Origin::caller()))
            .collect();
        let ports = Ports {
            inputs,
            outputs: &outputs,
            after: &[],
        };
        // SAFETY: each port has the entry's type.
        unsafe { draft.shared_operator(entry.signature, &kernel, ports, Origin::caller()) };
        draft.set_consumable(x, true);
        x = outputs[0];
    }
    // SAFETY: both are objects of type `T`.
    Ok(unsafe { Graph::from_draft::<(T,), (T,)>(draft, &[first], &[x]) })
}

fn passes<T: Clone + Debug + PartialEq + Send + 'static>(value: T) {
    let graph = through::<T>(&["std/filter", "std/branch", "std/take", "std/last"]).unwrap();
    assert_gives(&graph, value.clone(), value);
}

#[derive(Clone, Debug, PartialEq)]
#[repr(align(128))]
struct Aligned<T>(T);

#[test]
fn values_of_any_size_and_alignment_pass_through() {
    let owner = Arc::new(7);
    passes(3_i32);
    passes(());
    passes(owner.clone());
    passes(([9_u64; 30], owner.clone()));
    passes(Aligned(owner.clone()));
    passes(Aligned(()));
    assert_eq!(Arc::strong_count(&owner), 1);
}

#[ddq_op(path = "test/twice", types(i32, f64))]
fn twice<T: Copy + std::ops::Add<Output = T>>(x: T) -> T {
    x + x
}

#[test]
fn a_generic_operator_has_the_types_that_it_lists() {
    assert_gives(&through(&["test/twice"]).unwrap(), 1.5, 3.0);
    assert_eq!(
        through::<u8>(&["test/twice"]).unwrap_err(),
        "`test/twice` does not work on `u8`"
    );
}

#[test]
fn clone_works_on_the_types_of_registered_ports() {
    assert_gives(&through(&["std/clone"]).unwrap(), vec![1, 2], vec![1, 2]);
    assert!(through::<std::fs::File>(&["std/clone"]).is_err());
}

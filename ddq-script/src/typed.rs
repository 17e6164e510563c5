//! A script as a typed [`Graph`].

use std::path::Path;

use ddq_core::Graph;
use ddq_core::raw::{Draft, Origin, Ports, ValueType};
use ddq_core::typed::{Shape, value_type};

use crate::code::Type;
use crate::{Error, Loader};

/// The types of a graph's parameters or results, as a tuple: `()`, `(T,)`, `(T, U)` and so on.
pub trait Types: sealed::Sealed + Sized {
    /// How a [`Graph`]'s type writes them: the same, but `T` for `(T,)`.
    type Shape: Shape<Self> + Send;
}

mod sealed {
    pub trait Sealed {
        fn list() -> Vec<super::ValueType>;
    }
}

macro_rules! tuples {
    (@ $shape:ty: $($t:ident)*) => {
        impl<$($t: Send + 'static),*> Types for ($($t,)*) {
            type Shape = $shape;
        }

        impl<$($t: Send + 'static),*> sealed::Sealed for ($($t,)*) {
            fn list() -> Vec<ValueType> {
                vec![$(value_type::<$t>()),*]
            }
        }
    };
    ($last:ident) => {
        tuples!(@ $last: $last);
        tuples!(@ ():);
    };
    ($first:ident $($t:ident)+) => {
        tuples!(@ ($first, $($t),+): $first $($t)+);
        tuples!($($t)+);
    };
}
tuples!(A B C D E F G H I J K L);

impl Loader {
    /// Loads the script in a file as a graph with the parameters `I` and the results `O`, and checks
    /// it. The parameters are the inputs of its `newop` that have no value yet.
    ///
    /// Like any graph, it can be an operator in `ddq!`: `[y] < { &graph } < [x]`.
    pub fn graph<I: Types, O: Types>(
        &self,
        path: impl AsRef<Path>,
    ) -> Result<Graph<I::Shape, O::Shape>, Error> {
        let path = path.as_ref();
        let types = [I::list(), O::list()];
        let terminals = (types.clone()).map(|list| list.into_iter().map(Type::Rust).collect());
        let linked = self.link(path, &crate::script::read(path)?, Some(&terminals))?;

        let (inner, mut draft) = (&linked.draft, Draft::new());
        let own = [inner.parameters().collect(), inner.results().to_vec()];
        let [inputs, outputs] = [0, 1].map(|side| {
            let objects = types[side].iter().zip(&own[side]);
            let objects =
                objects.map(|(&ty, &own)| draft.object(ty, inner.object_origin(own).clone()));
            objects.collect::<Vec<_>>()
        });
        let ports = Ports {
            inputs: &inputs,
            outputs: &outputs,
            after: &[],
        };
        draft.expand(inner, ports, Origin::new("", "", 0, 0));
        // SAFETY: the objects were made with the types `I` and `O`. Linking found as many of each.
        let graph = unsafe { Graph::from_draft::<I, O>(draft, &inputs, &outputs) };
        let checked = graph.check().map(|()| graph);
        checked.map_err(|error| Error::from_core(linked.sources, error))
    }
}

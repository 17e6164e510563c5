//! Links a flat graph to code: the step between `ddq-syntax` and `ddq-core`.
//!
//! 1. `loaders` finds the [`Code`] of each operator, and its ports are put in order.
//! 2. `infer` gives each object a type, from the ports that it touches.
//! 3. `build` makes a draft of each graph. `ddq-core` then checks the rules that need signatures.

mod build;
mod effects;
mod formula;
mod infer;
mod loaders;
mod usage;

use std::rc::Rc;
use std::sync::Arc;

use ddq_core::raw::Draft;
use ddq_syntax::flat::{Flat, Graph, GraphId, Operator, Port, Property, Source};
use ddq_syntax::{Report, arrange_ports};

use loaders::Loaders;

use crate::code::{Code, NamedTypes, Type};
use crate::dylib::CType;
use crate::environment::Environment;
use crate::processor::Processors;

/// What linking needs beside the [`Environment`].
pub(crate) struct Linker<'a> {
    pub environment: Environment<'a>,
    pub types: &'a NamedTypes,
    pub processors: &'a Processors,
    /// Gets the C types of the script's objects.
    pub c_types: std::cell::RefCell<Vec<&'static CType>>,
    /// The types that Rust code gives the main graph's unbound parameters and its results.
    pub terminals: Option<&'a [Vec<Type>; 2]>,
}

/// An operator with its code, and its ports in that code's order.
struct Bound<'a> {
    operator: &'a Operator,
    target: Target,
    /// The inputs, then the outputs.
    ports: [Vec<Port>; 2],
    /// The optional inputs that are given, each with its index in the signature.
    optional: Vec<(usize, Port)>,
}

impl Bound<'_> {
    /// The property of this name, unless that is the name of a port.
    fn property(&self, name: &str) -> Option<&Property> {
        let property = (self.operator.properties.iter()).find(|it| &*it.name == name)?;
        let is_port = |code: &dyn Code| {
            (code.interface().names.iter()).any(|names| names.contains(&name))
                || code.optional().contains(&name)
        };
        (!matches!(&self.target, Target::Code(code) if is_port(&**code))).then_some(property)
    }
}

enum Target {
    Code(Rc<dyn Code>),
    Call(GraphId),
}

/// The draft of the main graph, or `None` if `report` has errors afterwards. The draft's
/// parameters are those that have no value, and it has results only for `terminals`.
pub(crate) fn link(flat: &Flat, linker: &Linker<'_>, report: &mut Report) -> Option<Arc<Draft>> {
    let (environment, mut loaders) = (&linker.environment, Loaders::new(linker));
    let bound: Vec<Vec<Bound>> = (flat.graphs.iter())
        .map(|graph| {
            graph
                .operators
                .iter()
                .filter_map(|operator| bind(operator, graph, flat, &mut loaders, report))
                .collect()
        })
        .collect();
    let declared: Vec<Option<Type>> = flat
        .types
        .iter()
        .map(|declared| loaders.declared_type(declared, report))
        .collect();
    let types = infer::infer(flat, &bound, &declared, linker.terminals, report);
    for ty in types.iter().flatten() {
        if let Type::C(ty) = ty
            && environment.allows_native
            && !linker.c_types.borrow().contains(ty)
        {
            linker.c_types.borrow_mut().push(ty);
        }
    }
    let draft = build::build(flat, &bound, &types, linker, report);
    draft.filter(|_| !report.has_errors())
}

/// Gives `None` only if an error has been reported.
fn bind<'a>(
    operator: &'a Operator,
    graph: &Graph,
    flat: &Flat,
    loaders: &mut Loaders<'_>,
    report: &mut Report,
) -> Option<Bound<'a>> {
    if let Source::Call(callee) = operator.source {
        let ports = [&operator.inputs, &operator.outputs]
            .map(|ports| ports.iter().copied().collect::<Option<Vec<Port>>>());
        let [Some(inputs), Some(outputs)] = ports else {
            return None;
        };
        let fits = inputs.len() == flat[callee].parameters.len()
            && outputs.len() == flat[callee].results.len();
        return fits.then_some(Bound {
            operator,
            target: Target::Call(callee),
            ports: [inputs, outputs],
            optional: Vec::new(),
        });
    }
    let code = loaders.operator(operator, graph, report)?;
    let interface = code.interface();
    let (mut lists, names) = (interface.port_lists(), code.optional());
    lists[0].optional = &names;
    let ports = arrange_ports(operator, &interface.title, lists, report)?;
    let given = |(index, name): (usize, &&str)| {
        let property = operator.properties.iter().find(|it| &*it.name == *name)?;
        Some((index, property.port()))
    };
    let optional = (interface.names[0].len()..)
        .zip(&names)
        .filter_map(given)
        .collect();
    Some(Bound {
        operator,
        target: Target::Code(code),
        ports,
        optional,
    })
}

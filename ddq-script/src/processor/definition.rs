//! What a script says about one basic operator.

use std::any::TypeId;
use std::path::PathBuf;
use std::rc::Rc;

use ddq_core::typed::value_type;
use ddq_syntax::flat::{self, Graph, Literal, Load, Name, Operator};

use super::Cause;
use crate::code::Type;
use crate::environment::Environment;
use crate::search::SearchPath;

/// One instance of a basic operator, as a [`Processor`](super::Processor) sees it.
#[derive(Clone)]
pub struct Definition {
    /// The inputs, in order. They start as those that the script gives by position.
    pub inputs: Vec<Port>,
    /// The outputs, in order.
    pub outputs: Vec<Port>,
    /// Whether a firing may wait, as for a device. It then runs on a thread outside the pool.
    pub blocks: bool,
    /// Whether it has no effect beyond its outputs, so that it may be fired early or not at all.
    pub pure: bool,
    /// Pairs of an input and an output that are one value, changed through
    /// [`Output::get_mut`](super::Output::get_mut). It starts with those ports that the script
    /// connects to one object or joins with `~`.
    pub in_place: Vec<(usize, usize)>,
    pub(super) allows_native: bool,
    pub(super) script_uses_gpu: bool,
    function: Load,
    properties: Vec<(Name, Option<Literal>)>,
    search: Rc<SearchPath>,
    from: Option<PathBuf>,
}

/// An input or an output in a [`Definition`].
#[derive(Clone, Debug, Default)]
pub struct Port {
    pub(super) ty: Option<Type>,
    /// The property that it stands for, if any.
    pub(super) name: &'static str,
}

impl Definition {
    pub(super) fn new(
        operator: &Operator,
        function: &Load,
        graph: &Graph,
        environment: &Environment<'_>,
    ) -> Self {
        let literal =
            |object: flat::ObjectId| graph[object].literal.clone().map(|literal| literal.value);
        let literal = |property: &flat::Property| (property.name.clone(), literal(property.object));
        Definition {
            inputs: vec![Port::default(); operator.inputs.len()],
            outputs: vec![Port::default(); operator.outputs.len()],
            blocks: false,
            pure: false,
            in_place: joined_ports(operator, graph),
            allows_native: environment.allows_native,
            script_uses_gpu: environment.uses_gpu,
            function: function.clone(),
            properties: operator.properties.iter().map(literal).collect(),
            search: environment.search.clone(),
            from: environment.file_of(function.span).map(PathBuf::from),
        }
    }

    /// The loader, such as `load_tianhe`.
    pub fn loader(&self) -> &str {
        &self.function.loader
    }

    /// What stands in the loader's parentheses. It is relative and has no `..`.
    pub fn path(&self) -> &str {
        &self.function.path
    }

    /// The first of these files in the script's search path. The error lists the places searched.
    pub fn find(&self, files: &[&str]) -> Result<PathBuf, Cause> {
        let mut searched = Vec::new();
        for file in files {
            match self.search.find(file, self.from.as_deref()) {
                Ok(path) => return Ok(path),
                Err(places) => searched.extend(places),
            }
        }
        let (files, searched) = (files.join(" or "), searched.join("\nsearched "));
        Err(format!("cannot find {files}\nsearched {searched}").into())
    }

    /// The names of the properties that the script sets, and of the ports that it gives by name.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().map(|(name, _)| &**name)
    }

    /// The literal in `f.name = ..` as text, to be parsed. A string comes without its quotes.
    pub fn property(&self, name: &str) -> Option<String> {
        let (_, literal) = self.properties.iter().find(|(known, _)| **known == *name)?;
        literal.as_ref().map(|literal| match literal.to_str() {
            Some(text) => text.to_string(),
            None => literal.to_string(),
        })
    }

    /// If the script sets `f.name`, to a literal or to an object, makes that the last input.
    pub fn add_input(&mut self, name: &str) -> Option<&mut Port> {
        self.properties.iter().find(|(known, _)| **known == *name)?;
        self.inputs.push(Port::named(name));
        self.inputs.last_mut()
    }
}

fn joined_ports(operator: &Operator, graph: &Graph) -> Vec<(usize, usize)> {
    let joined = |a, b| {
        let mut pairs = graph.shares.iter().map(|it| it.objects.map(|it| it.object));
        a == b || pairs.any(|pair| pair == [a, b] || pair == [b, a])
    };
    let input_of = |output: flat::Port| {
        let mut inputs = operator.inputs.iter();
        inputs.position(|input| input.is_some_and(|input| joined(input.object, output.object)))
    };
    (operator.outputs.iter().enumerate())
        .filter_map(|(index, output)| Some((input_of((*output)?)?, index)))
        .collect()
}

impl Port {
    /// A port of any type, which a script may give by position or as `f.name`.
    pub fn named(name: &str) -> Self {
        let name = crate::intern::text(name);
        Port { ty: None, name }
    }

    /// Gives the port the type `T`, in [`declare`](super::Processor::declare).
    pub fn require<T: Send + 'static>(&mut self) {
        self.ty = Some(Type::Rust(value_type::<T>()));
    }

    /// Whether the port is known to have the type `T`.
    pub fn is<T: 'static>(&self) -> bool {
        (self.ty.as_ref()).is_some_and(|ty| ty.value_type().id() == TypeId::of::<T>())
    }

    /// The name of its type in messages, once that is known.
    pub fn type_name(&self) -> Option<String> {
        self.ty.as_ref().map(Type::to_string)
    }

    /// Its name, if it has one.
    pub fn name(&self) -> Option<&str> {
        Some(self.name).filter(|name| !name.is_empty())
    }
}

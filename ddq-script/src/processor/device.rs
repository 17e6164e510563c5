//! Links an operator through its [`Processor`].

use std::sync::Arc;

use ddq_core::raw::{self, Access, Draft, Effects, Fill, Placement, Signature};
use ddq_core::typed::Placed;
use ddq_syntax::Diagnostic;
use ddq_syntax::flat::{Graph, Load, Operator};

use super::firing::DeviceKernel;
use super::{Cause, Definition, Fire, Port, Processor};
use crate::code::{Code, Interface, Placing, Slot};
use crate::environment::{Environment, refusal, title};
use crate::intern;

pub(crate) struct Device {
    processor: Arc<dyn Processor>,
    definition: Definition,
    interface: Interface,
    is_check: bool,
}

impl Device {
    pub fn new(
        processor: Arc<dyn Processor>,
        operator: &Operator,
        function: &Load,
        graph: &Graph,
        environment: &Environment<'_>,
    ) -> Result<Self, Diagnostic> {
        let mut definition = Definition::new(operator, function, graph, environment);
        processor
            .declare(&mut definition)
            .map_err(|cause| refusal(&cause.to_string(), function.span))?;
        let sides = [&definition.inputs, &definition.outputs];
        let slot = |port: &Port| port.ty.clone().map_or(Slot::Any, Slot::Is);
        let interface = Interface {
            title: title(operator, function),
            names: sides.map(|ports| ports.iter().map(|port| port.name).collect()),
            slots: sides.map(|ports| ports.iter().map(slot).collect()),
        };
        Ok(Device {
            processor,
            definition,
            interface,
            is_check: environment.is_check,
        })
    }

    fn signature(&self, definition: &Definition) -> Result<&'static Signature, String> {
        let input = |port: &Port| raw::Input {
            name: port.name,
            access: Access::Borrow,
        };
        let output = |port: &Port| raw::Output {
            name: port.name,
            fill: Fill::Fresh,
        };
        let mut inputs: Vec<_> = definition.inputs.iter().map(input).collect();
        let mut outputs: Vec<_> = definition.outputs.iter().map(output).collect();
        for &(input, output) in &definition.in_place {
            let id =
                |ports: &[Port], at: usize| Some(ports.get(at)?.ty.as_ref()?.value_type().id());
            let (from, to) = (
                id(&definition.inputs, input),
                id(&definition.outputs, output),
            );
            if from.is_none()
                || from != to
                || inputs[input].access != Access::Borrow
                || outputs[output].fill != Fill::Fresh
            {
                let (input, output) = (input + 1, output + 1);
                return Err(format!(
                    "input {input} cannot be changed in place into output {output}\n\
                     they must have one type, and each be in only one such pair"
                ));
            }
            inputs[input].access = Access::InPlace(output);
            outputs[output].fill = Fill::InPlace;
        }
        Ok(intern::one(Signature {
            name: intern::text(&self.interface.title),
            inputs: intern::slice(inputs),
            outputs: intern::slice(outputs),
            effects: match definition.pure {
                true => Effects::PURE,
                false => Effects::UNDECLARED,
            },
            placement: match definition.blocks {
                true => Placement::Blocking,
                false => Placement::Pool,
            },
            can_fail: true,
            ..Signature::PLAIN
        }))
    }

    fn load(&self, definition: &Definition) -> Result<Fire, Cause> {
        match self.is_check {
            true => Ok(Box::new(|_, _, _| Err("it was only checked".into()))),
            false => self.processor.load(definition),
        }
    }
}

impl Code for Device {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    unsafe fn place(&self, draft: &mut Draft, placing: Placing<'_>) -> Result<Placed, String> {
        let mut definition = self.definition.clone();
        let sides = [&mut definition.inputs, &mut definition.outputs];
        for (side, ports) in sides.into_iter().enumerate() {
            for (port, ty) in ports.iter_mut().zip(placing.types(side)) {
                port.ty = Some(ty.clone());
            }
        }
        let signature = self.signature(&definition)?;
        let kernel = DeviceKernel {
            fire: self.load(&definition).map_err(|cause| cause.to_string())?,
            types: [0, 1].map(|side| placing.types(side).map(|ty| ty.value_type()).collect()),
            in_place: definition.in_place,
        };
        // SAFETY: the kernel keeps to the signature, and was told the ports' own types.
        let node = unsafe { draft.operator(signature, kernel, placing.ports, placing.origin) };
        Ok(Placed::Basic(node))
    }
}

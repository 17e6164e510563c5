//! Compile-time errors about one operator: its ports, and the once rule.
//!
//! Each check panics in a `const` that `ddq!` places at the user's operator or port.

use super::facts::Facts;
use super::shape::{At, Operator, Place, Port, Shape, Site};
use super::types::{FAILURES, NOWHERE, OPTIONAL, OUTPUTS};
use crate::graph::rules::Cadence;
use crate::operator::signature::{Access, Signature};

impl<const OPERATORS: usize, const OBJECTS: usize> Facts<OPERATORS, OBJECTS> {
    /// Returns `true`, or fails the build.
    #[track_caller]
    pub const fn check(&self, operator: usize) -> bool {
        let cadence = self.cadences[operator];
        let operator = &self.shape.operators[operator];
        let Some(signature) = operator.signature() else {
            return true;
        };
        if !self.shape.has_countable_ports(operator) {
            return true;
        }
        check_side(operator, signature, Side::Input);
        check_side(operator, signature, Side::Output);
        if let Some(Cadence::Undecided) = cadence {
            Message::about(operator)
                .text(" has state and only constant inputs, so it could fire once or for ever\n")
                .text("help: name the instance, as in `f = load_op(..)`, ")
                .text("and set `f.once = TRUE` or `f.repeat = TRUE`")
                .fail();
        }
        true
    }
}

impl Shape {
    /// Where a named port is, as the parameter of [`Has`](super::types::Has), or else fails the build.
    #[track_caller]
    pub const fn locate(&self, operator: usize, port: usize) -> usize {
        let operator = &self.operators[operator];
        let at = operator.ports[port].1;
        let (side, name) = match (at.place(operator.signature()), at) {
            (Place::Input(index), _) if operator.is_optional(index) => return OPTIONAL,
            (Place::Input(index), _) => return index,
            (Place::Output(index), _) => return OUTPUTS + index,
            (Place::Error, _) => return FAILURES,
            (_, At::NamedInput(name)) => (Side::Input, name),
            (_, At::NamedOutput(name)) => (Side::Output, name),
            _ => return NOWHERE,
        };
        let mut message = Message::about(operator);
        message.text(" has no ").text(side.word()).text(" named ");
        message.name(name).text("\nhelp: ");
        match operator.signature() {
            Some(signature) if side.count(signature) > 0 && !side.name(signature, 0).is_empty() => {
                message.text("it has ").ports(signature, side)
            }
            _ => message.text("give its ports by position"),
        }
        .fail()
    }

    /// Returns `true` if the operator has a port of this name, or else fails the build.
    #[track_caller]
    pub const fn require_port(&self, operator: usize, name: &'static str) -> bool {
        let operator = &self.operators[operator];
        if matches!(
            At::Property(name).place(operator.signature()),
            Place::Nowhere
        ) {
            Message::about(operator)
                .text(" has no port or property named ")
                .name(name)
                .fail();
        }
        true
    }

    /// False if a run of members hides the count, or an unknown port is reported already.
    const fn has_countable_ports(&self, operator: &Operator) -> bool {
        let mut ports = operator.ports;
        while let [Port(object, at), rest @ ..] = ports {
            let unknown = matches!(at, At::NamedInput(_) | At::NamedOutput(_))
                && matches!(at.place(operator.signature()), Place::Nowhere);
            if unknown || self.objects[*object].is_run() {
                return false;
            }
            ports = rest;
        }
        true
    }
}

#[track_caller]
const fn check_side(operator: &Operator, signature: &Signature, side: Side) {
    let (mut ports, mut given, mut end) = (operator.ports, 0, 0);
    while let [port, rest @ ..] = ports {
        if let Some(index) = side.index(port, signature) {
            match side.connected(rest, signature, index) {
                Some(other) if other != port.0 => Message::about(operator)
                    .text(" is given two objects for ")
                    .port(signature, side, index)
                    .fail(),
                Some(_) => {}
                None if side.is_optional(signature, index) => {}
                None => given += 1,
            }
            end = if index < end { end } else { index + 1 };
        }
        ports = rest;
    }
    let (verb, accepted, variadic) = match side {
        Side::Input => (
            " takes ",
            signature.accepts_inputs(given + signature.optional_inputs),
            signature.more_inputs.is_some(),
        ),
        Side::Output => (
            " has ",
            signature.accepts_outputs(given),
            signature.more_outputs.is_some(),
        ),
    };
    if !accepted {
        let mut message = Message::about(operator);
        message
            .text(verb)
            .text(if variadic { "at least " } else { "" });
        message
            .ports(signature, side)
            .text(", and was given ")
            .number(given);
        if matches!(side, Side::Output) && given < signature.outputs.len() {
            message.text("\nhelp: write `_` for an output that nothing reads");
        }
        message.fail();
    }
    let mut index = 0;
    while given < end && index < end {
        if side.connected(operator.ports, signature, index).is_none()
            && !side.is_optional(signature, index)
        {
            Message::about(operator)
                .text(" is given nothing for ")
                .port(signature, side, index)
                .fail();
        }
        index += 1;
    }
}

impl Operator {
    pub(super) const fn is_optional(&self, input: usize) -> bool {
        matches!(self.signature(), Some(signature) if signature.is_optional(input))
    }

    /// How a port is read, if it is an input of a basic operator.
    pub(super) const fn access(&self, port: &Port) -> Option<Access> {
        match (self.basic(), port.1.place(self.basic())) {
            (Some(signature), Place::Input(index)) => signature.access(index),
            _ => None,
        }
    }

    pub(super) const fn borrows(&self, object: usize) -> bool {
        let mut ports = self.ports;
        while let [port, rest @ ..] = ports {
            if port.0 == object && matches!(self.access(port), Some(Access::Borrow | Access::View))
            {
                return true;
            }
            ports = rest;
        }
        false
    }
}

#[derive(Clone, Copy)]
enum Side {
    Input,
    Output,
}

impl Side {
    const fn word(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
        }
    }

    const fn count(self, signature: &Signature) -> usize {
        match self {
            Self::Input => signature.required(),
            Self::Output => signature.outputs.len(),
        }
    }

    const fn is_optional(self, signature: &Signature, index: usize) -> bool {
        matches!(self, Self::Input) && signature.is_optional(index)
    }

    const fn name(self, signature: &Signature, index: usize) -> &'static str {
        match self {
            _ if index >= self.count(signature) => "",
            Self::Input => signature.inputs[index].name,
            Self::Output => signature.outputs[index].name,
        }
    }

    const fn index(self, port: &Port, signature: &Signature) -> Option<usize> {
        match (self, port.1.place(Some(signature))) {
            (Self::Input, Place::Input(index)) | (Self::Output, Place::Output(index)) => {
                Some(index)
            }
            _ => None,
        }
    }

    /// The object that the first of `ports` at this index is connected to.
    const fn connected(
        self,
        mut ports: &[Port],
        signature: &Signature,
        index: usize,
    ) -> Option<usize> {
        while let [port, rest @ ..] = ports {
            if matches!(self.index(port, signature), Some(found) if found == index) {
                return Some(port.0);
            }
            ports = rest;
        }
        None
    }
}

/// `format!` for a `const fn`. Text that does not fit is left out.
struct Message {
    bytes: [u8; 1024],
    length: usize,
}

impl Message {
    const fn about(operator: &Operator) -> Self {
        let mut message = Self {
            bytes: [0; 1024],
            length: 0,
        };
        let Site(name, file, line, _) = operator.site;
        message.name(name);
        // rustc can show only the loader of an included file.
        if let [.., b'.', b'd', b'd', b'q'] = file.as_bytes() {
            message
                .text(" at ")
                .text(file)
                .text(":")
                .number(line as usize);
        }
        message
    }

    const fn text(&mut self, text: &str) -> &mut Self {
        let room = self.bytes.split_at_mut(self.length).1;
        if let Some((room, _)) = room.split_at_mut_checked(text.len()) {
            room.copy_from_slice(text.as_bytes());
            self.length += text.len();
        }
        self
    }

    const fn name(&mut self, name: &str) -> &mut Self {
        self.text("`").text(name).text("`")
    }

    const fn number(&mut self, number: usize) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.text("0123456789".split_at(number % 10).1.split_at(1).0)
    }

    /// Such as "input 2 (`b`)".
    const fn port(&mut self, signature: &Signature, side: Side, index: usize) -> &mut Self {
        self.text(side.word()).text(" ").number(index + 1);
        match side.name(signature, index) {
            name if name.is_empty() => self,
            name => self.text(" (").name(name).text(")"),
        }
    }

    /// Such as "2 inputs (`a`, `b`)".
    const fn ports(&mut self, signature: &Signature, side: Side) -> &mut Self {
        let count = side.count(signature);
        self.number(count).text(" ").text(side.word());
        self.text(if count == 1 { "" } else { "s" });
        let mut index = 0;
        while !side.name(signature, index).is_empty() {
            self.text(if index == 0 { " (" } else { ", " });
            self.name(side.name(signature, index));
            index += 1;
        }
        self.text(if index == 0 { "" } else { ")" })
    }

    #[track_caller]
    const fn fail(&self) -> ! {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => panic!("{}", text),
            Err(_) => unreachable!(),
        }
    }
}

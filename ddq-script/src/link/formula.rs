//! `load_expr`. A formula becomes a tree of closures, typed at load, so that a firing makes one call
//! for each term and allocates nothing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::{Access, Draft, Effects, Fill, Input, Kernel, Outcome, Output, Signature};
use ddq_core::typed::formula::{self as compute, Maths, Number, Value};
use ddq_core::typed::{Placed, value_type};
use ddq_syntax::formula::{self, Form, Formula, Operation, Term};

use crate::code::{Code, Interface, Placing, Slot, Type};
use crate::intern;

pub(super) struct FormulaCode {
    pub formula: Formula,
    interface: Interface,
    signature: &'static Signature,
    made: Rc<Kernels>,
}

/// The kernel for each list of types of the inputs and the output. All formulas with one text share
/// these, which is how the graph's checks and passes know them to be equal.
pub(super) type Kernels = RefCell<HashMap<Vec<formula::Type>, Arc<dyn Kernel>>>;

impl Type {
    /// The type of a formula's values.
    pub(super) fn of_formula(ty: formula::Type) -> Self {
        Type::Rust(match ty {
            formula::Type::Bool => value_type::<bool>(),
            formula::Type::Int => value_type::<i32>(),
            formula::Type::Long => value_type::<i64>(),
            formula::Type::Real => value_type::<f64>(),
        })
    }

    /// What it is to a formula, if a formula can work on it.
    pub(super) fn in_formula(&self) -> Option<formula::Type> {
        use formula::Type::{Bool, Int, Long, Real};
        let is_same = |&ty: &_| Self::of_formula(ty).value_type().id() == self.value_type().id();
        [Bool, Int, Long, Real].into_iter().find(is_same)
    }
}

impl FormulaCode {
    pub fn new(formula: Formula, title: &str, made: Rc<Kernels>) -> Self {
        let names: Vec<_> = formula
            .ports
            .iter()
            .map(|name| intern::text(name))
            .collect();
        let inputs = names.iter().map(|name| Input {
            name,
            access: Access::Take,
        });
        let signature = intern::one(Signature {
            name: intern::text(title),
            inputs: intern::slice(inputs.collect()),
            outputs: &[Output {
                name: "",
                fill: Fill::Fresh,
            }],
            effects: Effects::PURE,
            can_fail: true,
            foldable: true,
            ..Signature::PLAIN
        });
        let interface = Interface {
            title: title.into(),
            slots: [vec![Slot::Any; names.len()], vec![Slot::Any]],
            names: [names, vec![""]],
        };
        Self {
            formula,
            interface,
            signature,
            made,
        }
    }
}

impl Code for FormulaCode {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn formula(&self) -> Option<&Formula> {
        Some(&self.formula)
    }

    unsafe fn place(&self, draft: &mut Draft, placing: Placing<'_>) -> Result<Placed, String> {
        let types = placing
            .types(0)
            .chain(placing.types(1))
            .map(Type::in_formula);
        let types: Vec<_> = types.collect::<Option<_>>().expect(CHECKED);
        let mut made = self.made.borrow_mut();
        let kernel = made.entry(types).or_insert_with_key(|types| {
            let (term, compiler) = (&self.formula.term, Compiler(types));
            match types[types.len() - 1] {
                formula::Type::Bool => Arc::new(Firing(compiler.convert::<bool>(term))),
                formula::Type::Int => Arc::new(Firing(compiler.convert::<i32>(term))),
                formula::Type::Long => Arc::new(Firing(compiler.convert::<i64>(term))),
                formula::Type::Real => Arc::new(Firing(compiler.convert::<f64>(term))),
            }
        });
        // SAFETY: the kernel was made for the types of these ports.
        let node =
            unsafe { draft.shared_operator(self.signature, kernel, placing.ports, placing.origin) };
        Ok(Placed::Basic(node))
    }
}

const CHECKED: &str = "the types of a formula are checked before it is placed";

/// The ports of a firing, whose inputs have the types that its formula was compiled for.
#[derive(Clone, Copy)]
struct Inputs<'a>(&'a [*mut u8]);

type Closure<T> = Box<dyn Fn(Inputs) -> compute::Result<T> + Send + Sync>;

struct Firing<T>(Closure<T>);

// SAFETY: it copies its inputs, and then writes its output, of type `T`.
unsafe impl<T: Value> Kernel for Firing<T> {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        match self.0(Inputs(ports)) {
            // SAFETY: the last port is empty room for a `T`.
            Ok(value) => unsafe { ports[ports.len() - 1].cast::<T>().write(value) },
            Err(fault) => return context.fail(fault),
        }
        Outcome::OK
    }
}

/// A term's code, in the term's own type.
enum Compiled {
    Bool(Closure<bool>),
    Int(Closure<i32>),
    Long(Closure<i64>),
    Real(Closure<f64>),
}

/// A type that a term can be converted to.
trait Target: Value {
    fn convert(compiled: Compiled) -> Closure<Self>;
}

macro_rules! targets {
    ($($t:ty: $own:ident, $function:ident from $($other:ident)*;)*) => {$(
        impl Target for $t {
            fn convert(compiled: Compiled) -> Closure<Self> {
                match compiled {
                    Compiled::$own(same) => same,
                    $(Compiled::$other(code) => unary(code, compute::$function),)*
                }
            }
        }
    )*};
}

targets! {
    i32: Int, int from Bool Long Real;
    i64: Long, long from Bool Int Real;
    f64: Real, real from Bool Int Long;
}

impl Target for bool {
    fn convert(compiled: Compiled) -> Closure<Self> {
        match compiled {
            Compiled::Bool(same) => same,
            _ => unreachable!("{CHECKED}"),
        }
    }
}

fn unary<A: Value, R>(
    a: Closure<A>,
    operation: impl Fn(A) -> compute::Result<R> + Send + Sync + 'static,
) -> Closure<R> {
    Box::new(move |inputs| operation(a(inputs)?))
}

/// It holds the type of each port.
struct Compiler<'a>(&'a [formula::Type]);

/// Evaluates `$closure` with `T` as the Rust type of `$ty`, and gives it as a [`Compiled`].
macro_rules! in_type {
    ($ty:expr, $($variant:ident $t:ty),* => $closure:expr) => {
        match $ty {
            $(formula::Type::$variant => Compiled::$variant({ type T = $t; $closure }),)*
            #[allow(unreachable_patterns)]
            _ => unreachable!("{CHECKED}"),
        }
    };
}

impl Compiler<'_> {
    fn convert<T: Target>(&self, term: &Term) -> Closure<T> {
        T::convert(self.compile(term))
    }

    fn widest(&self, terms: &[Term]) -> formula::Type {
        let types = terms.iter().filter_map(|term| term.type_for(self.0).ok());
        types.max().expect(CHECKED)
    }

    fn compile(&self, term: &Term) -> Compiled {
        match term.form {
            Form::Bool(truth) => Compiled::Bool(Box::new(move |_| Ok(truth))),
            Form::Int(n) => Compiled::Int(Box::new(move |_| Ok(n))),
            Form::Long(n) => Compiled::Long(Box::new(move |_| Ok(n))),
            Form::Real(x) => Compiled::Real(Box::new(move |_| Ok(x))),
            Form::Port(index) => {
                in_type!(self.0[index], Bool bool, Int i32, Long i64, Real f64 => {
                    // SAFETY: the input has this type, by the invariant of `Inputs`.
                    Box::new(move |inputs| Ok(unsafe { inputs.0[index].cast::<T>().read() }))
                })
            }
            Form::Apply(operation, ref operands) => self.apply(operation, operands),
        }
    }

    fn apply(&self, operation: Operation, operands: &[Term]) -> Compiled {
        let truth = |index: usize| self.convert::<bool>(&operands[index]);
        match operation {
            Operation::Arithmetic(name) => {
                in_type!(self.widest(operands), Int i32, Long i64, Real f64 => self.arithmetic::<T>(name, operands))
            }
            Operation::Convert(ty) => {
                in_type!(ty, Int i32, Long i64, Real f64 => self.convert::<T>(&operands[0]))
            }
            Operation::Choose => {
                in_type!(self.widest(operands), Bool bool, Int i32, Long i64, Real f64 => {
                    let (condition, [yes, no]) = (truth(0), [1, 2].map(|it| self.convert::<T>(&operands[it])));
                    Box::new(move |inputs| if condition(inputs)? { yes(inputs) } else { no(inputs) })
                })
            }
            Operation::Compare(name) => Compiled::Bool(match (self.widest(operands), name) {
                (formula::Type::Bool, "eq") => self.binary(operands, compute::eq::<bool>),
                (formula::Type::Bool, _) => self.binary(operands, compute::ne::<bool>),
                (formula::Type::Int, _) => self.compare::<i32>(name, operands),
                (formula::Type::Long, _) => self.compare::<i64>(name, operands),
                (formula::Type::Real, _) => self.compare::<f64>(name, operands),
            }),
            Operation::Maths(name) => Compiled::Real(self.maths(name, operands)),
            Operation::Test(name) => Compiled::Bool(unary(
                self.convert::<f64>(&operands[0]),
                match name {
                    "isnan" => compute::isnan,
                    "isinf" => compute::isinf,
                    _ => compute::isfinite,
                },
            )),
            Operation::Not => Compiled::Bool(unary(truth(0), |truth| Ok(!truth))),
            Operation::And | Operation::Or => {
                let (a, b, decides) = (truth(0), truth(1), operation == Operation::Or);
                Compiled::Bool(Box::new(move |inputs| {
                    if a(inputs)? == decides {
                        Ok(decides)
                    } else {
                        b(inputs)
                    }
                }))
            }
        }
    }

    fn binary<T: Target, R>(
        &self,
        operands: &[Term],
        operation: impl Fn(T, T) -> compute::Result<R> + Send + Sync + 'static,
    ) -> Closure<R> {
        let [a, b] = [0, 1].map(|index| self.convert::<T>(&operands[index]));
        Box::new(move |inputs| operation(a(inputs)?, b(inputs)?))
    }

    fn arithmetic<T: Target + Number>(&self, name: &str, operands: &[Term]) -> Closure<T> {
        match name {
            "add" => self.binary(operands, compute::add),
            "sub" => self.binary(operands, compute::sub),
            "mul" => self.binary(operands, compute::mul),
            "div" => self.binary(operands, compute::div),
            "rem" => self.binary(operands, compute::rem),
            "min" => self.binary(operands, compute::min),
            "max" => self.binary(operands, compute::max),
            "neg" => unary(self.convert(&operands[0]), compute::neg),
            "abs" => unary(self.convert(&operands[0]), compute::abs),
            _ => unreachable!("the parser knows no arithmetic `{name}`"),
        }
    }

    fn compare<T: Target + Number>(&self, name: &str, operands: &[Term]) -> Closure<bool> {
        match name {
            "lt" => self.binary(operands, compute::lt::<T>),
            "le" => self.binary(operands, compute::le::<T>),
            "gt" => self.binary(operands, compute::gt::<T>),
            "ge" => self.binary(operands, compute::ge::<T>),
            "eq" => self.binary(operands, compute::eq::<T>),
            "ne" => self.binary(operands, compute::ne::<T>),
            _ => unreachable!("the parser knows no comparison `{name}`"),
        }
    }

    fn maths(&self, name: &str, operands: &[Term]) -> Closure<f64> {
        match Maths::named(name).expect("the parser knows the same functions") {
            Maths::One(function) => unary(self.convert(&operands[0]), move |x| Ok(function(x))),
            Maths::Two(function) => self.binary(operands, move |x, y| Ok(function(x, y))),
            Maths::Three(function) => {
                let [x, y, z] = [0, 1, 2].map(|index| self.convert(&operands[index]));
                Box::new(move |inputs| Ok(function(x(inputs)?, y(inputs)?, z(inputs)?)))
            }
        }
    }
}

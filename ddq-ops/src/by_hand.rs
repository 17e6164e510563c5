//! Declaring an operator whose ports no function can have, such as any number of any types.

/// Declares and registers `$name`, as `#[ddq_op]` would. Each port is its entry in the operator's
/// Rust type, and its `PortType`.
///
/// Whoever uses it vouches that `$body` keeps to `$signature` on ports of those types.
macro_rules! by_hand {
    (
        $(#[doc = $doc:literal])*
        unsafe $name:ident: [$($output:ty = $output_type:expr),*] < [$($input:ty = $input_type:expr),*],
        signature: $signature:expr, composite: $composite:literal, body: $body:expr $(,)?
    ) => {
        $(#[doc = $doc])*
        #[allow(non_camel_case_types)]
        #[derive(Debug)]
        #[non_exhaustive]
        pub struct $name {}

        const _: () = {
            use ddq_core::registry::{Description, Entry, Make, PortType};
            use ddq_core::typed::Body;

            impl $name {
                #[doc(hidden)]
                pub const SIGNATURE: &'static ddq_core::raw::Signature = &$signature;

                #[doc(hidden)]
                pub const COMPOSITE: bool = $composite;

                /// The operator.
                pub fn op() -> ddq_core::Op<($($input,)*), ($($output,)*), impl Body> {
                    let body = $body;
                    // SAFETY: the macro's user vouches for the body.
                    unsafe { ddq_core::Op::new(Self::SIGNATURE, body, &[], &[]) }
                }
            }

            const DESCRIPTION: Description = Description {
                declared_path: Some($name::SIGNATURE.name),
                module: module_path!(),
                doc: concat!($($doc, "\n"),*),
                signature: $name::SIGNATURE,
                inputs: || Vec::<PortType>::from([$($input_type),*]),
                outputs: || Vec::<PortType>::from([$($output_type),*]),
                described: Default::default,
                make: Make::Concrete(|| Body::erase(&$body)),
            };

            // SAFETY: the macro's user vouches for the body.
            ddq_core::typed::support::inventory::submit!(unsafe { Entry::new(DESCRIPTION) });
        };
    };
}

pub(crate) use by_hand;

use ddq_core::raw::{Access, Fill, Input, Output};
use ddq_core::registry::PortType;

/// A port of type `T`.
pub(crate) fn is<T: Send + 'static>() -> PortType {
    PortType::Is(ddq_core::typed::value_type::<T>())
}

/// An input that is read as `&T`.
pub(crate) const fn borrowed(name: &'static str) -> Input {
    let access = Access::Borrow;
    Input { name, access }
}

/// An output that gets a new value.
pub(crate) const fn fresh(name: &'static str) -> Output {
    let fill = Fill::Fresh;
    Output { name, fill }
}

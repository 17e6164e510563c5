//! Writes a [`Spec`] in the DDQ language. The build script reads this file too.

use std::fmt::Write;

use crate::spec::{Kind, Spec};

impl Spec {
    /// The body of a `ddq!` call, in whose scope `ops` is the module of operators.
    pub fn source(&self) -> String {
        let mut text = format!("[o{}] < newop < [&t o0]\n", self.result);
        self.write_body(&mut text).expect("a string takes any text");
        text
    }

    fn write_body(&self, text: &mut String) -> std::fmt::Result {
        let is_used =
            |object: usize| object == self.result || self.readers(object).next().is_some();
        let name = |object: usize| {
            format!(
                "{}o{object}",
                if object == 0 || is_used(object) {
                    ""
                } else {
                    "_"
                }
            )
        };
        let list = |objects: &[usize]| {
            objects
                .iter()
                .map(|&object| name(object))
                .collect::<Vec<_>>()
                .join(" ")
        };
        // These give the parameters their types, whatever else reads them.
        writeln!(text, "[_] < ops::typed < [t o0]")?;
        for (index, object) in self.objects.iter().enumerate() {
            let name = name(index);
            if let Some(value) = object.value {
                writeln!(text, "{name} = {value}")?;
            }
            if object.consumable {
                writeln!(text, "{name}.consumable = TRUE")?;
            }
            if object.depth > 1 {
                writeln!(text, "{name}.depth = {}", object.depth)?;
            }
        }
        for &(a, b) in &self.shares {
            writeln!(text, "{} ~ {}", name(a), name(b))?;
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let own = format!("{:?}", node.kind).to_lowercase();
            let (loader, extra) = match node.kind {
                Kind::Take(count) => ("= load_op(std/take)".to_owned(), format!(" {count}")),
                Kind::Last | Kind::Filter | Kind::Branch => {
                    (format!("= load_op(std/{own})"), String::new())
                }
                Kind::Triangle | Kind::Halve | Kind::Fork => {
                    (format!(":= load_op(ops/{own})"), String::new())
                }
                _ => (format!("= load_op(ops/{own})"), String::new()),
            };
            let traced = if node.kind.is_traced() {
                format!("t {index} ")
            } else {
                String::new()
            };
            let (outputs, inputs) = (list(&node.outputs), list(&node.inputs));
            writeln!(
                text,
                "f{index} {loader}  [{outputs}] < f{index} < [{traced}{inputs}{extra}]"
            )?;
            if let Some(after) = node.after {
                writeln!(text, "f{index}.after = {}", name(after))?;
            }
            if node.capacity > 1 {
                writeln!(text, "f{index}.capacity = {}", node.capacity)?;
            }
        }
        Ok(())
    }
}

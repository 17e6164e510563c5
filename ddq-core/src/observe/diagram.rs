//! A graph in DOT or Mermaid.

use std::fmt::{self, Display, Formatter, Write};

use super::sketch::{Object, Sketch};
use super::text::printable;

/// A literal can be of any length, and a label cannot.
const LONGEST_NAME: usize = 120;

/// A graph as written, and those that it calls, ready to be drawn.
///
/// Operators are boxes and objects are rounded. A dashed arrow is an `after`, and a dotted line a `~`.
pub struct Diagram {
    pub(crate) sketches: Vec<Sketch>,
}

/// One thing to draw.
enum Part<'a> {
    Open(usize, &'a str),
    Close,
    Operator { id: Id, name: &'a str, call: bool },
    Object(Id, &'a Object),
    Flow(Id, Id),
    After(Id, Id),
    Share(Id, Id),
}

#[derive(Clone, Copy)]
struct Id(char, usize);

impl Display for Id {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

impl Diagram {
    /// In the language of Graphviz.
    pub fn dot(&self) -> impl Display {
        fmt::from_fn(|f| {
            f.write_str("digraph {\n  rankdir=LR\n  node [fontname=Helvetica]\n")?;
            self.draw(|part| dot(part, f))?;
            f.write_str("}\n")
        })
    }

    /// As a Mermaid flowchart.
    pub fn mermaid(&self) -> impl Display {
        fmt::from_fn(|f| {
            f.write_str("flowchart LR\n")?;
            self.draw(|part| mermaid(part, f))
        })
    }

    fn draw(&self, mut draw: impl FnMut(Part) -> fmt::Result) -> fmt::Result {
        let (mut operators, mut objects) = (0, 0);
        for (graph, sketch) in self.sketches.iter().enumerate() {
            if graph > 0 {
                draw(Part::Open(graph, &sketch.name))?;
            }
            let mut drawn = vec![false; sketch.objects.len()];
            let object = |index| Id('v', objects + index);
            for (index, operator) in sketch.operators.iter().enumerate() {
                let (id, name) = (Id('f', operators + index), operator.name());
                let call = operator.callee.is_some();
                draw(Part::Operator { id, name, call })?;
                for &index in operator.reads.iter().chain(&operator.writes) {
                    if !std::mem::replace(&mut drawn[index], true) {
                        draw(Part::Object(object(index), &sketch.objects[index]))?;
                    }
                }
                let (inputs, after) = operator.reads.split_at(operator.inputs);
                (inputs.iter()).try_for_each(|&it| draw(Part::Flow(object(it), id)))?;
                (after.iter()).try_for_each(|&it| draw(Part::After(object(it), id)))?;
                (operator.writes.iter()).try_for_each(|&it| draw(Part::Flow(id, object(it))))?;
            }
            for &[a, b] in sketch.shares.iter().filter(|&&[a, b]| drawn[a] && drawn[b]) {
                draw(Part::Share(object(a), object(b)))?;
            }
            if graph > 0 {
                draw(Part::Close)?;
            }
            operators += sketch.operators.len();
            objects += sketch.objects.len();
        }
        Ok(())
    }
}

impl fmt::Debug for Diagram {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diagram").finish_non_exhaustive()
    }
}

fn short(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => printable(&name[..end]) + "…",
        None => printable(name),
    }
}

fn label(object: &Object) -> String {
    match object.depth {
        1 => short(&object.name),
        depth => format!("{} (depth {depth})", short(&object.name)),
    }
}

fn dot(part: Part, f: &mut Formatter<'_>) -> fmt::Result {
    // Graphviz reads entities and backslash codes inside quotes.
    let quote = |text: String| {
        let text = text.replace('\\', "\\\\").replace('"', "\\\"");
        format!("\"{}\"", text.replace('&', "&amp;"))
    };
    match part {
        Part::Open(graph, name) => {
            writeln!(
                f,
                "  subgraph cluster{graph} {{ label={}",
                quote(short(name))
            )
        }
        Part::Close => writeln!(f, "  }}"),
        Part::Operator { id, name, call } => {
            let border = if call { " peripheries=2" } else { "" };
            writeln!(f, "  {id} [shape=box{border} label={}]", quote(short(name)))
        }
        Part::Object(id, object) => {
            let fill = if object.constant { " style=filled" } else { "" };
            let (label, ty) = (quote(label(object)), quote(short(object.ty)));
            writeln!(f, "  {id} [label={label} tooltip={ty}{fill}]")
        }
        Part::Flow(from, to) => writeln!(f, "  {from} -> {to}"),
        Part::After(from, to) => writeln!(f, "  {from} -> {to} [style=dashed]"),
        Part::Share(a, b) => writeln!(f, "  {a} -> {b} [style=dotted dir=none constraint=false]"),
    }
}

fn mermaid(part: Part, f: &mut Formatter<'_>) -> fmt::Result {
    match part {
        Part::Open(graph, name) => writeln!(f, "  subgraph g{graph} [{}]", Mermaid(short(name))),
        Part::Close => writeln!(f, "  end"),
        Part::Operator { id, name, call } => match call {
            true => writeln!(f, "  {id}[[{}]]", Mermaid(short(name))),
            false => writeln!(f, "  {id}[{}]", Mermaid(short(name))),
        },
        Part::Object(id, object) => writeln!(f, "  {id}([{}])", Mermaid(label(object))),
        Part::Flow(from, to) => writeln!(f, "  {from} --> {to}"),
        Part::After(from, to) => writeln!(f, "  {from} -.-> {to}"),
        Part::Share(a, b) => writeln!(f, "  {a} -.- {b}"),
    }
}

/// A quoted label. Mermaid reads HTML and Markdown there, so punctuation goes as entity codes.
struct Mermaid(String);

impl Display for Mermaid {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for (at, c) in self.0.char_indices() {
            let in_word = self.0[..at].ends_with(char::is_alphanumeric)
                && self.0[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
            match c {
                _ if c.is_alphanumeric() => f.write_char(c)?,
                '/' | '.' | '_' | '-' if in_word => f.write_char(c)?,
                _ => write!(f, "#{};", c as u32)?,
            }
        }
        f.write_str(if self.0.is_empty() { " \"" } else { "\"" })
    }
}

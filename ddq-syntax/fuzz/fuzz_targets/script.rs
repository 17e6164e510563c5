//! Loads arbitrary bytes as a script. Form feeds split them into the main file and `a`, `b` and `c`.

#![no_main]

use std::io;
use std::path::Path;

use ddq_syntax::effects::Declarations;
use ddq_syntax::flat::{Graph, ObjectId, Operator, Source};
use ddq_syntax::launch::{Launch, Target};
use ddq_syntax::{Found, Input, Resolver, Wanted, load};

struct Parts<'a>(Vec<&'a [u8]>);

impl Parts<'_> {
    fn file(&self, path: &str) -> Option<&[u8]> {
        let index = ["main", "a", "b", "c"]
            .iter()
            .position(|&name| name == path)?;
        self.0.get(index).copied()
    }
}

impl Resolver for Parts<'_> {
    fn find(&mut self, _: Wanted, path: &str, _: Option<&Path>) -> Found {
        match self.file(path) {
            Some(_) => Found::File(path.into()),
            None if path.starts_with("std/") => Found::External,
            None => Found::Missing {
                searched: Vec::new(),
                known: vec!["std/int/add".into()],
            },
        }
    }

    fn read(&mut self, file: &Path) -> io::Result<Vec<u8>> {
        let bytes = self.file(&file.to_string_lossy());
        Ok(bytes.ok_or(io::ErrorKind::NotFound)?.to_vec())
    }
}

/// Reads the two small languages that stand in strings: effects, and a kernel's parameters.
fn read_strings(graph: &Graph, operator: &Operator) {
    let text = |object: ObjectId| Some(&**graph[object].literal.as_ref()?.value.to_str()?);
    let properties: Vec<_> = (operator.properties.iter())
        .map(|property| (&*property.name, text(property.object)))
        .collect();
    if let Some((_, Some(effects))) = properties.iter().find(|it| it.0 == "effects") {
        let faults =
            Declarations::parse(effects).map_or_else(|it| vec![it], |it| it.contradictions());
        assert!(faults.into_iter().all(|it| effects.get(it.0).is_some()));
    }
    if let Source::Basic { function, .. } = &operator.source
        && let Some(target) = Target::of(&function.loader)
        && let Ok(launch) = Launch::new(target, &function.path, &properties)
    {
        assert!(launch.inputs().count() > launch.outputs().count());
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = Parts(data.split(|&byte| byte == 0x0C).collect());
    let arguments = [("n".to_owned(), "3".to_owned())];
    let input = Input::Script {
        path: Path::new("main"),
        bytes: parts.0[0],
        arguments: &arguments[..data.len() % 2],
    };
    let loaded = load(input, &mut parts);
    assert!(loaded.flat.is_some() || loaded.has_errors());
    for graph in loaded.flat.iter().flat_map(|flat| &flat.graphs) {
        (graph.operators.iter()).for_each(|operator| read_strings(graph, operator));
    }
    for label in loaded.diagnostics.iter().flat_map(|it| &it.labels) {
        let at = loaded
            .sources
            .locate(label.span)
            .expect("a place in a file");
        let range = label.span.start as usize..label.span.end as usize;
        assert!(at.file.text.get(range).is_some());
    }
});

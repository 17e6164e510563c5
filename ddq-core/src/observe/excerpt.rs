//! What another MPI rank has recorded, rendered so that rank 0 can add it to its own.

use serde_json::Value;

/// Its table, the events of its trace, and the data of its report.
#[derive(Clone)]
pub(super) struct Excerpt(Value);

impl Excerpt {
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    pub(super) fn table(&self) -> &str {
        self.0["table"].as_str().unwrap_or_default()
    }

    pub(super) fn events(&self) -> &[Value] {
        self.0["events"].as_array().map_or(&[], Vec::as_slice)
    }

    /// One of the lists in its report's data.
    pub(super) fn list(&self, name: &str) -> &[Value] {
        self.0["data"][name].as_array().map_or(&[], Vec::as_slice)
    }
}

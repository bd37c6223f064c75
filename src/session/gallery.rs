//! The recordings that are built in. `recordings/record.sh` makes them.

pub struct Entry {
    pub name: &'static str,
    #[cfg_attr(not(feature = "gui"), expect(dead_code))]
    pub story: &'static str,
    /// The web player fetches them instead.
    #[cfg(not(target_family = "wasm"))]
    pub bytes: &'static [u8],
}

pub const PREFIX: &str = "gallery:";

pub const ENTRIES: [Entry; 3] = [
    Entry {
        name: "leak",
        story: "The shop after a small change. One ridge never comes down.",
        #[cfg(not(target_family = "wasm"))]
        bytes: include_bytes!("../../recordings/leak.cndr"),
    },
    Entry {
        name: "churn",
        story: "A sale day with reports running. Much is made, little stays.",
        #[cfg(not(target_family = "wasm"))]
        bytes: include_bytes!("../../recordings/churn.cndr"),
    },
    Entry {
        name: "calm",
        story: "An ASP.NET Core shop on a quiet afternoon.",
        #[cfg(not(target_family = "wasm"))]
        bytes: include_bytes!("../../recordings/calm.cndr"),
    },
];

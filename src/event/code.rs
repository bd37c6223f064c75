//! Code: frames, what is known about them, and stacks.

use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub address: u64,
    pub symbol: Symbol,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Symbol {
    Address,
    /// The offset is absent where the module's load address is not known.
    Module {
        module: Arc<str>,
        offset: Option<u64>,
    },
    Method {
        method: Arc<Method>,
        module: Option<Arc<str>>,
        source: Option<SourceLine>,
    },
}

/// A method's identity, which all of its compiled bodies share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Method {
    /// `Namespace.Type.Method`, as the runtime spells it.
    pub name: Arc<str>,
    pub signature: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

/// How much is known about a frame, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rung {
    Address,
    Module,
    Method,
    Line,
}

impl Rung {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Module => "module",
            Self::Method => "method",
            Self::Line => "line",
        }
    }
}

impl Symbol {
    pub fn rung(&self) -> Rung {
        match self {
            Self::Address => Rung::Address,
            Self::Module { .. } => Rung::Module,
            Self::Method { source: None, .. } => Rung::Method,
            Self::Method { .. } => Rung::Line,
        }
    }

    pub fn method(&self) -> Option<&Arc<Method>> {
        match self {
            Self::Method { method, .. } => Some(method),
            _ => None,
        }
    }

    pub fn module(&self) -> Option<&Arc<str>> {
        match self {
            Self::Address => None,
            Self::Module { module, .. } => Some(module),
            Self::Method { module, .. } => module.as_ref(),
        }
    }

    pub fn source(&self) -> Option<&SourceLine> {
        match self {
            Self::Method { source, .. } => source.as_ref(),
            _ => None,
        }
    }
}

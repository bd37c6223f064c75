//! Finds the roots that the runtime gives under a misleading name.
//!
//! It names plain static fields, but not those of a generic class, nor thread statics. Those show only as what they are
//! kept in: an `object[]` that a handle holds, or from .NET 9 on, for a thread's, an `object[]` of such arrays that is
//! listed with the thread's stack. A program very seldom has either shape of its own, so they are taken for statics.

use std::sync::Arc;

use super::graph::{Heap, NONE};
use crate::event::Holder;

const UNNAMED_STATIC: &str = "(a generic class's or a thread static, which the runtime does not name)";
const THREAD_STATIC: &str = "(a thread static, which the runtime does not name)";

/// An object that something outside the heap holds.
pub struct Rooted {
    pub kind: Holder,
    pub name: Arc<str>,
    pub object: u32,
}

/// In the order in which to search them. A thread that happens to be using a static collection is not why it is alive,
/// so lasting roots come first, and among those the ones that have names.
pub fn in_search_order(heap: &Heap, type_names: &[Arc<str>]) -> [Vec<Rooted>; 5] {
    let type_of = |object: u32| &*type_names[heap.objects[object as usize].ty as usize];
    let holds_references = |object: &u32| type_of(*object) == "System.Object[]";
    // A class's thread statics that are not references are kept in a `double[]`.
    let holds_statics = |object: u32| holds_references(&object) || type_of(object) == "System.Double[]";
    let [unnamed_static, thread_static] = [UNNAMED_STATIC, THREAD_STATIC].map(Arc::<str>::from);
    let [mut named, mut unnamed, mut handles, mut stacks, mut finalizable] = [const { Vec::new() }; 5];
    for root in &heap.roots {
        let object = heap.find(root.address);
        if object == NONE {
            continue;
        }
        let statics_in = |array: u32, name: &Arc<str>| {
            let name = name.clone();
            heap.held_by(array).map(move |object| Rooted { kind: Holder::Static, name: name.clone(), object })
        };
        if root.kind == Holder::Handle && holds_references(&object) {
            unnamed.extend(statics_in(object, &unnamed_static));
        }
        if root.kind == Holder::Stack && holds_references(&object) && heap.held_by(object).all(holds_statics) {
            unnamed.extend(heap.held_by(object).flat_map(|array| statics_in(array, &thread_static)));
        }
        let list = match root.kind {
            Holder::Static => &mut named,
            Holder::Stack => &mut stacks,
            Holder::Finalizer => &mut finalizable,
            _ => &mut handles,
        };
        list.push(Rooted { kind: root.kind, name: root.name.clone(), object });
    }
    [named, unnamed, handles, stacks, finalizable]
}

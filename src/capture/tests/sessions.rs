use super::*;
use crate::capture::interpreter::{Interpreter, Role, StreamInfo, Switch};
use crate::capture::merger::Merger;
use crate::capture::nettrace::Framer;
use crate::event::{Event, MILLISECOND, Status, Survivors};

#[test]
fn an_allocation_in_a_session_that_asked_for_none_does_not_end_a_gap() {
    for (role, samples) in [(Role::Rundown, false), (Role::Main, false), (Role::Window, true)] {
        let mut trace = Builder::new(Dialect::USUAL);
        let mut framer = Framer::default();
        let mut merger = Merger::default();
        trace.tick(0x1000, 24, &[]);
        framer.push(&trace.finish());
        merger.switch(MILLISECOND / 2, Switch::Sampling(false));
        while let Some(block) = framer.next_block().unwrap() {
            merger.block(StreamInfo { number: 3, role, samples, buffer_mb: 16 }, block, |_, _, _| {}).unwrap();
        }
        let status = Status { time: 0, sampling: true, survivors: Survivors::On, budget: None };
        let mut interpreter = Interpreter::new(Box::new(()), status);
        let mut events = Vec::new();
        merger.release(u64::MAX, |time, input, bytes, stack| interpreter.take(time, input, bytes, stack, &mut events));
        let sampling = events.iter().rev().find_map(|event| match event {
            Event::Status(status) => Some(status.sampling),
            _ => None,
        });
        let counted = events.iter().any(|event| matches!(event, Event::Sample(_)));
        assert_eq!((sampling, counted), (Some(samples), samples), "{role:?}");
    }
}

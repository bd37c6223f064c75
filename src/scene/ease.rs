//! Exponential easing that forgets its past completely, so that seeking can equal playing.
//!
//! An ordinary eased value remembers, faintly, all that it ever was. Here a second copy is started from the target at
//! each epoch, and takes over at the next, when the two differ by too little to see. The value at any tick thus
//! depends on less than two epochs.

use crate::model::Tick;

pub const EPOCH: u64 = 48;
/// The share of the distance covered in a tick: a time constant of about an eighth of a second.
const RATE: f32 = 0.13;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Ease,
    /// Ease, and then hand over to the second copy.
    NewEpoch,
    /// Forget everything.
    Jump,
}

impl Step {
    pub fn at(tick: Tick) -> Self {
        if tick.0.is_multiple_of(EPOCH) { Self::NewEpoch } else { Self::Ease }
    }
}

/// Several values that ease together, which the processor does in one go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eased<const N: usize> {
    pub shown: [f32; N],
    next: [f32; N],
}

impl<const N: usize> Default for Eased<N> {
    fn default() -> Self {
        Self { shown: [0.0; N], next: [0.0; N] }
    }
}

impl<const N: usize> Eased<N> {
    #[inline(always)]
    pub fn toward(&mut self, target: [f32; N], step: Step) -> [f32; N] {
        for ((shown, next), target) in self.shown.iter_mut().zip(&mut self.next).zip(target) {
            let ease = |value: f32| {
                let left = (value - target) * (1.0 - RATE);
                // Arriving exactly lets a bar that has gone be dropped without a trace, and a paused picture rest.
                target + if left.abs() < 2e-6 + 2e-6 * target.abs() { 0.0 } else { left }
            };
            (*shown, *next) = (ease(*shown), ease(*next));
        }
        match step {
            Step::Ease => {}
            Step::NewEpoch => *self = Self { shown: self.next, next: target },
            Step::Jump => *self = Self { shown: target, next: target },
        }
        self.shown
    }

    pub fn is_zero(&self) -> bool {
        self.shown.iter().chain(&self.next).fold(0, |bits, value| bits | value.to_bits()) << 1 == 0
    }
}

/// Goes evenly from 0 to 1 as `value` goes from `from` to `to`.
pub fn ramp(value: f32, from: f32, to: f32) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

/// Rises smoothly from 0 to 1 as `x` does.
pub fn smooth(x: f32) -> f32 {
    let x = x.clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}

//! Decides when to sample allocations, so that their cost to the target stays under a share of its time.
//!
//! The budget is an account in seconds: running time pays in, and measured cost is taken out. Sampling stops when the
//! account is empty and starts again when it can pay for a window.
//!
//! The cost of a moment is learned about a tenth of a second later, when its events have been sent and decoded. A hot
//! target would overrun its whole budget in that time, so its windows are closed by the clock, at the length that the
//! last one's cost says it can afford. Only a window longer than that delay is left open until the account is empty.
//! Gaps so tend to fall on a program's bursts, which is why totals come from the collector's counts and not the windows.

/// Paying in a little under the budget leaves room to repay the overshoot of a first, unmeasured moment.
const AIM: f64 = 0.85;
/// A quiet target saves up to this many seconds of budget, so that a burst is seen whole.
const SAVINGS: f64 = 5.0;
/// Windows come about this often, in seconds.
const PERIOD: f64 = 1.0;
/// The picture needs a window this often, even when following collections takes the whole budget.
const LONGEST_GAP: f64 = 7.0;
const SHORTEST_WINDOW: f64 = 0.01;
/// The cost of a shorter window is not known until after it, so it is closed by the clock.
const FEEDBACK: f64 = 0.4;
/// By this long into a gap, the last window's cost is all in.
const SETTLED: f64 = 0.3;
/// The cost of following collections is judged over this much of such time.
const IDLE_STRETCH: f64 = 1.0;

pub struct Budget {
    share: f64,
    balance: f64,
    sampling: bool,
    /// Seconds since sampling last started or stopped.
    phase: f64,
    /// The last window's length, and all that was spent since it opened.
    window: f64,
    spent: f64,
    planned: f64,
    windows: u32,
    /// The time in settled gaps since it was last asked about, and what that cost.
    idle_time: f64,
    idle_cost: f64,
}

impl Budget {
    pub fn new(percent: f64) -> Self {
        let share = percent / 100.0;
        Self {
            share,
            balance: share,
            sampling: true,
            phase: 0.0,
            window: 0.0,
            spent: 0.0,
            planned: f64::INFINITY,
            windows: 0,
            idle_time: 0.0,
            idle_cost: 0.0,
        }
    }

    /// Accounts for `elapsed` seconds that cost the target `cost` seconds, and says whether to sample now.
    pub fn step(&mut self, elapsed: f64, cost: f64) -> bool {
        let income = self.share * if self.windows == 0 && self.sampling { 1.0 } else { AIM };
        self.balance = (self.balance + income * elapsed - cost).clamp(-60.0 * self.share, SAVINGS * self.share);
        self.spent += cost;
        if !self.sampling && self.phase > SETTLED {
            self.idle_time += elapsed;
            self.idle_cost += cost;
        }
        self.phase += elapsed;
        // Uneven spacing keeps the windows from falling in step with a program's own rhythm.
        let unevenness = 0.6 + 0.8 * (f64::from(self.windows) * 0.618_034).fract();
        if self.sampling && (self.phase >= self.planned || (self.balance < 0.0 && self.planned.is_infinite())) {
            (self.sampling, self.window, self.phase) = (false, self.phase, 0.0);
        } else if !self.sampling && (self.balance >= self.share * PERIOD * unevenness || self.phase > LONGEST_GAP) {
            // After a long stretch of sampling, its mean cost says little about the burst that ended it.
            let affordable = self.window.min(FEEDBACK) * self.balance
                / self.spent.min(self.spent / self.window * FEEDBACK).max(1e-9);
            let length = affordable.clamp(SHORTEST_WINDOW, 4.0 * self.window.max(SHORTEST_WINDOW));
            self.planned = if length < FEEDBACK { length } else { f64::INFINITY };
            (self.sampling, self.phase, self.spent, self.windows) = (true, 0.0, 0.0, self.windows + 1);
        }
        self.sampling
    }

    /// What it has lately cost just to follow collections, as a share of the budget. Gives each stretch once.
    pub fn take_idle_share(&mut self) -> Option<f64> {
        if self.idle_time < IDLE_STRETCH {
            return None;
        }
        Some(std::mem::take(&mut self.idle_cost) / std::mem::take(&mut self.idle_time) / self.share)
    }

    /// Seconds until the open window closes by the clock, if it does.
    pub fn time_left(&self) -> Option<f64> {
        (self.sampling && self.planned.is_finite()).then(|| (self.planned - self.phase).max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost and the sampled share of a minute, when the cost of each step is learned 120 ms late.
    fn simulate(percent: f64, cost_rate: impl Fn(f64) -> f64) -> (f64, f64) {
        const STEP: f64 = 0.005;
        let mut budget = Budget::new(percent);
        let mut late = std::collections::VecDeque::from([0.0; 24]);
        let mut sampling = true;
        let mut cost = 0.0;
        let mut sampled = 0.0;
        for step in 0..12_000 {
            let now = if sampling { cost_rate(f64::from(step) * STEP) * STEP } else { 0.0 };
            late.push_back(now);
            cost += now;
            sampled += if sampling { STEP } else { 0.0 };
            sampling = budget.step(STEP, late.pop_front().unwrap());
        }
        (100.0 * cost / 60.0, sampled / 60.0)
    }

    #[test]
    fn holds_any_rate_under_the_budget_and_uses_most_of_it() {
        for percent in [1.0, 5.0] {
            for rate in [0.06, 0.1, 0.3, 0.6] {
                let (cost, _) = simulate(percent, |_| rate);
                assert!(cost < percent && cost > 0.6 * percent, "{cost}% at rate {rate} under {percent}%");
            }
        }
    }

    #[test]
    fn a_cheap_target_and_a_short_burst_are_never_interrupted() {
        assert!(simulate(5.0, |_| 0.045).1 > 0.999);
        assert!(simulate(5.0, |time| if (20.0..21.0).contains(&time) { 0.2 } else { 0.001 }).1 > 0.999);
    }

    #[test]
    fn sampling_is_whole_again_after_the_target_calms_down() {
        assert!(simulate(5.0, |time| if time < 10.0 { 0.5 } else { 0.001 }).1 > 0.75);
    }
}

//! Bytes that fade with age, counted exactly.
//!
//! A sample weighs `bytes × (ticks left in the window)²`. That sum is a polynomial in the current tick, so three
//! coefficients give it at any tick, and only a sample's arrival and expiry cost work. The coefficients wrap around, but
//! the sum does not: it fits 64 bits up to 80 TB in a window.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recent([u64; 3]);

impl Recent {
    /// One sample that has faded away by the tick `expiry`.
    pub fn of(bytes: u64, expiry: u64) -> Self {
        let once = bytes.wrapping_mul(expiry);
        Self([bytes, once, once.wrapping_mul(expiry)])
    }

    pub fn negated(self) -> Self {
        Self(self.0.map(u64::wrapping_neg))
    }

    pub fn add(&mut self, other: Self) {
        self.0 = [0, 1, 2].map(|power| self.0[power].wrapping_add(other.0[power]));
    }

    pub fn at(self, tick: u64) -> u64 {
        let [bytes, once, twice] = self.0;
        twice.wrapping_sub(tick.wrapping_mul(once.wrapping_mul(2).wrapping_sub(tick.wrapping_mul(bytes))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_the_direct_sum_even_a_year_in() {
        let mut rng = fastrand::Rng::with_seed(2);
        let now = 60 * 3600 * 24 * 365;
        let mut recent = Recent::default();
        let mut direct = 0;
        for _ in 0..1000 {
            let bytes = rng.u64(..1 << 30);
            let left = rng.u64(..480);
            recent.add(Recent::of(bytes, now + left));
            direct += bytes * left * left;
        }
        assert_eq!(recent.at(now), direct);
    }
}

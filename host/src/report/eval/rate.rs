//! Shares of a sample, and how far to trust them.

use std::{fmt, str::FromStr};

/// The normal quantile that leaves 2.5% in each tail.
const Z: f64 = 1.959_963_984_540_054;

/// So many of so many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    /// How many.
    pub count: u64,
    /// Of how many.
    pub of: u64,
}

impl Rate {
    /// The fraction, unless it is of nothing.
    pub fn share(self) -> Option<f64> {
        (self.of > 0).then(|| self.count as f64 / self.of as f64)
    }

    /// Wilson's 95% interval. Unlike the normal one it is honest at 0 and 1, where false alarms are.
    pub fn interval(self) -> Option<[f64; 2]> {
        let (share, n) = (self.share()?, self.of as f64);
        let centre = share + Z * Z / (2.0 * n);
        let spread = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt();
        let [low, high] = [centre - spread, centre + spread].map(|end| end / (1.0 + Z * Z / n));
        Some([low.clamp(0.0, share), high.clamp(share, 1.0)])
    }
}

/// `9/10 90.0% (59.6-98.2)`.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((share, [low, high])) = self.share().zip(self.interval()) else {
            return f.write_str("-");
        };
        let [share, low, high] = [share, low, high].map(|fraction| fraction * 100.0);
        write!(f, "{}/{} {share:.1}% ({low:.1}-{high:.1})", self.count, self.of)
    }
}

/// A fraction from 0 to 1, written `0.01` or `1%`.
#[derive(Clone, Copy, Debug)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Dividing by 100 could land just under the fraction that was meant.
        let share = text.strip_suffix('%').map_or(text.into(), |percent| format!("{percent}e-2"));
        let share = share.parse().ok().filter(|share| (0.0..=1.0).contains(share));
        share.map(Self).ok_or("write a fraction from 0 to 1, like 0.01, or a percentage, like 1%")
    }
}

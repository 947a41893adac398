//! Operating hours: `TZ=Europe/Paris Mon-Fri 09:00-18:00; Sat 10:00-12:00`.

use std::str::FromStr;

use jiff::{Timestamp, tz::TimeZone};
use serde::Deserialize;

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MINUTES_A_DAY: usize = 24 * 60;

/// When a harness takes events.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Hours {
    zone: TimeZone,
    windows: Vec<Window>,
}

#[derive(Clone, Copy, Debug)]
struct Window {
    /// The days on which it opens, from Monday.
    days: [bool; 7],
    start: usize,
    end: usize,
}

impl Hours {
    /// Whether `time` is within these hours.
    pub fn contains(&self, time: Timestamp) -> bool {
        let local = self.zone.to_datetime(time);
        let today = local.weekday().to_monday_zero_offset() as usize;
        let minute = local.hour() as usize * 60 + local.minute() as usize;
        self.windows.iter().any(|&Window { days, start, end }| {
            if start < end {
                days[today] && (start..end).contains(&minute)
            } else {
                (days[today] && minute >= start) || (days[(today + 6) % 7] && minute < end)
            }
        })
    }
}

impl TryFrom<String> for Hours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FromStr for Hours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (zone, windows) = match text.trim().strip_prefix("TZ=") {
            Some(rest) => {
                let (name, windows) = rest.split_once(' ').unwrap_or((rest, ""));
                let unknown =
                    |_| format!("`{name}` is not a time zone; write one like Europe/Paris");
                (TimeZone::get(name).map_err(unknown)?, windows)
            }
            None => (TimeZone::system(), text.trim()),
        };
        let windows = windows.trim_end_matches(';').split(';').map(str::trim).map(|text| {
            window(text).ok_or_else(|| {
                format!("`{text}` is not a window; write one like `Mon-Fri 09:00-18:00`")
            })
        });
        Ok(Self { zone, windows: windows.collect::<Result<_, _>>()? })
    }
}

fn window(text: &str) -> Option<Window> {
    let (names, times) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let (start, end) = times.split_once('-')?;
    let (start, end) = (minute(start)?, minute(end)?);
    let mut days = [names.is_empty(); 7];
    for range in names.split_terminator(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        (0..=(last + 7 - first) % 7).for_each(|offset| days[(first + offset) % 7] = true);
    }
    (start < MINUTES_A_DAY && start != end).then_some(Window { days, start, end })
}

fn day(name: &str) -> Option<usize> {
    let name = name.trim().to_ascii_lowercase();
    DAYS.iter().position(|day| name.len() >= 3 && day.starts_with(&name))
}

fn minute(time: &str) -> Option<usize> {
    let (hours, minutes) = time.trim().split_once(':').filter(|(_, minutes)| minutes.len() == 2)?;
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    Some(usize::from(hours) * 60 + usize::from(minutes))
        .filter(|&total| minutes < 60 && total <= MINUTES_A_DAY)
}

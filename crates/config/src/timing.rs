//! When a schedule fires.

use std::time::Duration;

use croner::Cron;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use perch_protocol::{ScheduleSpec, Timestamp};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub enum Timing {
    Cron(Box<Cron>, TimeZone),
    Every(Duration),
    Once(Timestamp),
    /// It follows a pane, and no clock.
    Pane,
}

impl Timing {
    /// Reads the timing of a schedule. The error says what is wrong with the schedule.
    pub fn of(spec: &ScheduleSpec) -> Result<Self, String> {
        if spec.prompt.trim().is_empty() {
            return Err("a schedule needs a `prompt`".to_owned());
        }
        let zone = match &spec.time_zone {
            Some(name) => TimeZone::get(name.trim()).map_err(|_| {
                format!("`time_zone`: {name:?} is not a zone that this system knows, such as \"Europe/Berlin\"")
            })?,
            None => TimeZone::system(),
        };
        match (&spec.cron, &spec.every, &spec.at, &spec.pane) {
            (Some(cron), None, None, None) => match cron.trim().parse() {
                Ok(cron) => Ok(Self::Cron(Box::new(cron), zone)),
                Err(error) => Err(format!("`cron`: {error} An example is \"0 9 * * 1-5\"")),
            },
            (None, Some(every), None, None) => humantime::parse_duration(&every.trim().to_lowercase())
                .ok()
                .filter(|every| *every >= SHORTEST_INTERVAL)
                .map(Self::Every)
                .ok_or_else(|| "`every`: expected a second or more, such as \"30m\"".to_owned()),
            (None, None, Some(at), None) => {
                let local = || at.trim().parse::<DateTime>()?.to_zoned_datetime(zone).map(|time| time.timestamp());
                let time = at.trim().parse::<jiff::Timestamp>().or_else(|_| local());
                time.map(|time| Self::Once(Timestamp(time.as_millisecond())))
                    .map_err(|_| "`at`: expected a date and a time, such as \"2027-01-31 09:00\"".to_owned())
            }
            (None, None, None, Some(_)) => Ok(Self::Pane),
            _ => Err("a schedule needs exactly one of `cron`, `every`, `at` and `pane`".to_owned()),
        }
    }

    /// Returns the first time after `after` at which the schedule fires.
    pub fn next(&self, after: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Cron(cron, zone) => {
                let after =
                    jiff::Timestamp::from_second(after.0.div_euclid(1000)).ok()?.to_zoned_datetime(zone.clone());
                Some(Timestamp(cron.find_next_occurrence(&after, false).ok()?.timestamp().as_millisecond()))
            }
            Self::Every(every) => Some(after + *every),
            Self::Once(at) => Some(*at).filter(|at| *at > after),
            Self::Pane => None,
        }
    }
}

/// Writes a moment as `2027-01-31 09:00`, in the machine's time zone.
pub fn local_time(at: Timestamp) -> String {
    let at = jiff::Timestamp::from_millisecond(at.0).unwrap_or_default();
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_in_capitals_is_the_same_interval() {
        let spec = ScheduleSpec { prompt: "go".into(), every: Some("30M".into()), ..Default::default() };
        assert_eq!(Timing::of(&spec).unwrap().next(Timestamp(0)), Some(Timestamp(30 * 60_000)));
    }

    fn fires(cron: &str, after: &str) -> Vec<String> {
        let spec = ScheduleSpec {
            prompt: "go".into(),
            cron: Some(cron.into()),
            time_zone: Some("Europe/Berlin".into()),
            ..Default::default()
        };
        let timing = Timing::of(&spec).unwrap();
        let first = timing.next(Timestamp(after.parse::<jiff::Timestamp>().unwrap().as_millisecond()));
        let times = std::iter::successors(first, |at| timing.next(*at)).take(3);
        times.map(|at| jiff::Timestamp::from_millisecond(at.0).unwrap().strftime("%d %H:%M").to_string()).collect()
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_fires_once() {
        assert_eq!(fires("30 2 * * *", "2027-03-27T00:00Z"), ["27 01:30", "28 01:00", "29 00:30"]);
        assert_eq!(fires("30 2 * * *", "2027-10-30T00:00Z"), ["30 00:30", "31 00:30", "01 01:30"]);
    }

    #[test]
    fn an_hourly_fire_keeps_its_pace_through_a_change_of_the_clocks() {
        assert_eq!(fires("0 * * * *", "2027-10-30T23:30Z"), ["31 00:00", "31 01:00", "31 02:00"]);
    }

    #[test]
    fn weekdays_count_as_in_a_crontab() {
        assert_eq!(fires("0 9 * * 1", "2027-01-01T00:00Z"), ["04 08:00", "11 08:00", "18 08:00"]);
    }
}

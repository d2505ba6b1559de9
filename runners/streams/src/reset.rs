//! Finds in an error's words when a limit lifts.

use regex_lite::{Captures, Regex};
use towpath_sdk::runner::{Reset, WallTime};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The surest reading comes first.
pub fn reset_in(text: &str) -> Option<Reset> {
    let find = |pattern: &str| {
        Regex::new(&format!("(?i){pattern}")).expect("the pattern is valid").captures(text)
    };
    let exact =
        || find(r"resets_in_seconds\W+(\d+)").and_then(|found| number(&found, 1)).map(Reset::After);
    let epoch = || {
        find(r"(?:resets_?at\W+|limit reached\|)(\d{10})\b")
            .and_then(|found| number(&found, 1))
            .map(Reset::At)
    };
    let span = || {
        let found = find(
            r"(?:resets?|retry|try again) (?:after|in) ~?((?:[\d.]+ ?[a-z]+(?:, | and | )?)+)",
        )?;
        seconds(&found[1].to_lowercase()).map(Reset::After)
    };
    let utc = || {
        let found = find(
            r"(?:resets?|access|again) (?:on |at )?(\d{4})-(\d\d)-(\d\d)(?: at |T| )(\d\d):(\d\d)[\d:.]* ?(?:UTC|Z)\b",
        )?;
        let (year, date) = (number(&found, 1), number(&found, 2).zip(number(&found, 3)));
        let (hour, minute) = (number(&found, 4)?, number(&found, 5)?);
        Some(Reset::WallTime(WallTime { year, date, hour, minute, zone: Some("UTC".into()) }))
    };
    let wall = || {
        let date = r"(?:([a-z]{3})[a-z]* (\d{1,2})(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?";
        let clock = r"(\d{1,2})(?::(\d\d))? ?([ap]m)?\b(?: \(([\w/+-]+)\)| (UTC)\b)?";
        wall_time(&find(&format!("(?:resets?|try again) (?:at |on )?{date}{clock}"))?)
            .map(Reset::WallTime)
    };
    exact().or_else(epoch).or_else(span).or_else(utc).or_else(wall)
}

fn number<T: std::str::FromStr>(found: &Captures<'_>, group: usize) -> Option<T> {
    found.get(group)?.as_str().parse().ok()
}

/// Of a text such as `2h3m4s` or `1 day, 2 hours`, rounded up.
fn seconds(text: &str) -> Option<u64> {
    let part = Regex::new(r"([\d.]+) ?([a-z]+)").expect("the pattern is valid");
    let parts = part.captures_iter(text).map_while(|found| {
        let unit = match found[2].trim_end_matches('s') {
            _ if &found[2] == "ms" => 0.001,
            "" | "sec" | "second" => 1.0,
            "m" | "min" | "minute" => 60.0,
            "h" | "hr" | "hour" => 3600.0,
            "d" | "day" => 86_400.0,
            _ => return None,
        };
        Some(number::<f64>(&found, 1)? * unit)
    });
    parts.reduce(|sum, part| sum + part).map(|seconds| seconds.ceil() as u64)
}

fn wall_time(found: &Captures<'_>) -> Option<WallTime> {
    let text = |group| found.get(group).map(|own| own.as_str());
    let date = match text(1) {
        Some(name) => {
            let (month, _) = (1..).zip(MONTHS).find(|(_, own)| name.eq_ignore_ascii_case(own))?;
            Some((month, number(found, 2)?))
        }
        None => None,
    };
    let (hour, minute): (u8, _) = (number(found, 4)?, number(found, 5));
    let hour = match text(6) {
        Some(half) => hour % 12 + if half.eq_ignore_ascii_case("pm") { 12 } else { 0 },
        // A bare number is no time.
        None => minute.and(Some(hour))?,
    };
    let zone = text(7).or(text(8)).map(str::to_owned);
    Some(WallTime { year: number(found, 3), date, hour, minute: minute.unwrap_or_default(), zone })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wall(
        year: Option<u16>,
        date: Option<(u8, u8)>,
        hour: u8,
        minute: u8,
        zone: Option<&str>,
    ) -> Reset {
        Reset::WallTime(WallTime { year, date, hour, minute, zone: zone.map(str::to_owned) })
    }

    #[test]
    fn each_agents_wording_is_read() {
        let york = Some("America/New_York");
        for (text, reset) in [
            (
                "You've hit your 5-hour limit · resets 8:28am (America/New_York)",
                wall(None, None, 8, 28, york),
            ),
            (
                "weekly limit · resets Dec 30, 12am (America/New_York)",
                wall(None, Some((12, 30)), 0, 0, york),
            ),
            ("more credits or try again at 12:30 PM.", wall(None, None, 12, 30, None)),
            (
                "or try again at Jan 2nd, 2027 5:30 PM.",
                wall(Some(2027), Some((1, 2)), 17, 30, None),
            ),
            (
                "You will regain access on 2027-01-01 at 00:00 UTC.",
                wall(Some(2027), Some((1, 1)), 0, 0, Some("UTC")),
            ),
            ("Your quota will reset after 2h3m4s.", Reset::After(7384)),
            ("Try again in ~123 min.", Reset::After(7380)),
            ("Please retry in 34.2s.", Reset::After(35)),
            ("try again in 1 day, 2 hours or upgrade", Reset::After(93_600)),
            ("Please try again in 20ms.", Reset::After(1)),
            (r#"{"resets_at":1798288300,"resets_in_seconds":7384}"#, Reset::After(7384)),
            ("usage limit reached|1798288300", Reset::At(1_798_288_300)),
        ] {
            assert_eq!(reset_in(text), Some(reset), "{text}");
        }
    }

    #[test]
    fn words_that_name_no_time_give_none() {
        for text in [
            "Try again later.",
            "try again in a moment",
            "resets 3 counters",
            "retry in 5 attempts",
        ] {
            assert_eq!(reset_in(text), None, "{text}");
        }
    }
}

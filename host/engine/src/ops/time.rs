//! Times as users type them.

use jiff::civil::{Date, DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::{Error, Result};

/// Which way a time that names no day is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tense {
    /// The next such time, or this long from now. It must be still to come.
    Future,
    /// The last such time, or this long ago. A day means its start.
    Since,
    /// The same, but a day means its end.
    Until,
}

/// Reads `07:00`, `7am`, `8h`, `yesterday`, `2026-03-01`, `2026-03-01 07:00` or a time with an offset.
pub fn parse_time(text: &str, tense: Tense) -> Result<Timestamp> {
    let now = ZonedDateTime::now();
    match parse(&text.trim().to_lowercase(), tense, &now) {
        Some(at) if tense == Tense::Future && at <= now.timestamp() => {
            Err(Error::usage(format!("`{text}` has passed")))
        }
        Some(at) => Ok(at),
        None => Err(Error::usage(format!("`{text}` is not a time"))
            .with_hint("write it as `07:00`, `8h`, `2026-03-01` or `2026-03-01 07:00`")),
    }
}

fn parse(text: &str, tense: Tense, now: &ZonedDateTime) -> Option<Timestamp> {
    let here = |time: DateTime| {
        time.to_zoned_datetime(now.time_zone().clone()).ok().map(|at| at.timestamp())
    };
    let day = match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => Date::strptime("%F", text).ok(),
    };
    if let Some(day) = day {
        return here(if tense == Tense::Until { day.tomorrow().ok()? } else { day }.into());
    }
    let packed = text.replace(' ', "");
    if let Some(clock) = ["%H:%M", "%H:%M:%S", "%I%P", "%I:%M%P"]
        .iter()
        .find_map(|form| Time::strptime(form, &packed).ok())
    {
        let days = [now.date().yesterday().ok()?, now.date(), now.date().tomorrow().ok()?];
        let mut times = days.into_iter().filter_map(|day| here(day.to_datetime(clock)));
        let is_ahead = |at: &Timestamp| *at > now.timestamp();
        return if tense == Tense::Future {
            times.find(is_ahead)
        } else {
            times.rfind(|at| !is_ahead(at))
        };
    }
    if let Ok(span) = text.parse::<Span>() {
        let span = if tense == Tense::Future { span } else { -span.abs() };
        return now.checked_add(span).ok().map(|at| at.timestamp());
    }
    text.parse().ok().or_else(|| here(text.parse().ok().filter(|_| text.contains('-'))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_in_the_users_zone() {
        let now: ZonedDateTime = "2026-03-07T22:00[America/New_York]".parse().unwrap();
        let read =
            |text, tense| parse(text, tense, &now).map(|at| at.to_string()).unwrap_or_default();
        // The clocks go forward that night.
        for text in
            ["07:00", "7:00", "7am", "7:00 am", "8h", "2026-03-08 07:00", "2026-03-08t11:00z"]
        {
            assert_eq!(read(text, Tense::Future), "2026-03-08T11:00:00Z", "{text}");
        }
        assert_eq!(read("23:00", Tense::Since), "2026-03-07T04:00:00Z");
        assert_eq!(read("2d", Tense::Since), "2026-03-06T03:00:00Z");
        assert_eq!(read("yesterday", Tense::Since), "2026-03-06T05:00:00Z");
        assert_eq!(read("2026-03-06", Tense::Until), "2026-03-07T05:00:00Z");
        for text in ["", "7", "25:00", "soon", "2026-02-30"] {
            assert_eq!(read(text, Tense::Future), "", "{text}");
        }
    }
}

//! Values as people read them.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use serde_json::Value;
use towpath_engine::ops::{Cap, Scope, Spent, Unit};

/// Replaces control characters, so that an agent's or an issue's text cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// Columns under their headings, fitted to the terminal. The first, an id or a name, is never wrapped.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table_of_any_width(headings.map(String::from).into(), rows.into_iter().map(Vec::from))
}

fn table_of_any_width(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings);
    // A terminal that does not know its size reports none.
    if table.width() != Some(0) {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    table.add_rows(rows.map(|row| row.into_iter().map(|cell| printable(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.set_constraints([ColumnConstraint::ContentWidth]);
    table.trim_fmt()
}

/// One `name: value` line for each value that is not empty.
pub fn fields<const N: usize>(fields: [(&str, String); N]) -> String {
    let filled = fields.iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n")
}

/// Data whose shape we do not know: a list of objects as a table, and an object by its fields.
pub fn any_json(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => match items[0].as_object() {
            Some(first) => {
                let keys: Vec<_> = first
                    .keys()
                    .filter(|key| items.iter().any(|item| !item[key].is_null()))
                    .collect();
                let cell = |value| any_json(value).replace('\n', ", ");
                let rows =
                    items.iter().map(|item| keys.iter().map(|key| cell(&item[key])).collect());
                table_of_any_width(keys.iter().map(|key| key.to_uppercase()).collect(), rows)
            }
            None => items.iter().map(any_json).collect::<Vec<_>>().join("\n"),
        },
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| match any_json(value) {
                text if value.is_object() => {
                    format!("{name}:\n{text}").trim_end().replace('\n', "\n  ")
                }
                text if value.get(0).is_some() => format!("{name}:\n{text}"),
                text => format!("{name}: {text}"),
            };
            fields.iter().map(field).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

/// The parts that are not empty, with a blank line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn duration(seconds: u64) -> String {
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60) {
        (0, 0, 0, seconds) => format!("{seconds}s"),
        (0, 0, minutes, seconds) => format!("{minutes}m{seconds:02}s"),
        (0, hours, minutes, _) => format!("{hours}h{minutes:02}m"),
        (days, hours, ..) => format!("{days}d{hours:02}h"),
    }
}

/// An estimate is marked with `~`. What is not known is never shown as nothing spent.
pub fn cost(spent: &Spent) -> String {
    let mark = if spent.cost_is_estimate { "~" } else { "" };
    match (spent.cost_usd, spent.unpriced_rounds) {
        (None, 0) => String::new(),
        (Some(cost), 0) => format!("{mark}{}", Unit::Usd.show(cost)),
        (Some(cost), _) if cost > 0.0 => format!("{mark}{} + unknown", Unit::Usd.show(cost)),
        _ => "unknown".into(),
    }
}

/// Nothing, if no agent told of any.
pub fn tokens(spent: &Spent) -> String {
    if spent.tokens() == 0 { String::new() } else { Unit::Tokens.show(spent.tokens() as f64) }
}

/// All of them on one line, with what is already spent of each.
pub fn caps(caps: &[Cap]) -> String {
    let of = |scope: Scope, words: &str| {
        let show = |amount: fn(&Cap) -> Option<f64>, joint: &str| {
            let own = caps.iter().filter(|cap| cap.scope == scope);
            let shown = own.filter_map(|cap| {
                let unit = if cap.unit == Unit::Tokens { " tokens" } else { "" };
                Some(cap.unit.show(amount(cap)?) + unit)
            });
            Some(shown.collect::<Vec<_>>().join(joint)).filter(|text| !text.is_empty())
        };
        let spent = show(|cap| Some(cap.spent).filter(|spent| *spent > 0.0), " and ");
        let spent = spent.map(|spent| format!(" ({spent} spent)")).unwrap_or_default();
        format!("{} {words}{spent}", show(|cap| cap.limit, " or ").unwrap_or("none".into()))
    };
    [of(Scope::Issue, "an issue"), of(Scope::Run, "a run"), of(Scope::Day, "in 24 hours")]
        .join("; ")
}

/// In the user's zone.
pub fn local_time(at: jiff::Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%a %-d %b %Y %H:%M %Z").to_string()
}

/// The seconds since then, or none if the clock was set back.
pub fn ago(at: jiff::Timestamp) -> u64 {
    jiff::Timestamp::now().duration_since(at).as_secs().try_into().unwrap_or_default()
}

//! Lays a runner's settings over a repository's own for one round, and lifts them off again.

use serde_json::Value;

use super::Document;

impl Document {
    /// `own` with `added`, whose lists add to its own and whose plain values win.
    pub fn overlay(name: &str, own: &str, added: &str) -> Result<String, String> {
        let (mut document, added) = (Self::parse(name, own)?, Self::parse(name, added)?.value());
        let mut waiting = vec![(Vec::new(), &added)];
        while let Some((keys, value)) = waiting.pop() {
            match (document.get(&keys), value) {
                (Some(Value::Object(_)), Value::Object(members)) => {
                    waiting.extend(members.iter().map(|(key, member)| {
                        ([&keys[..], std::slice::from_ref(key)].concat(), member)
                    }));
                }
                (Some(Value::Array(_)), Value::Array(items)) => {
                    items.iter().try_for_each(|item| document.set_item(&keys, None, Some(item)))?
                }
                _ => document.set(&keys, Some(value))?,
            }
        }
        Ok(document.text())
    }

    /// `now` without what `overlaid` had more than `own`.
    pub fn lift(name: &str, own: &str, overlaid: &str, now: &str) -> Result<String, String> {
        let (own, overlaid, mut document) =
            (Self::parse(name, own)?, Self::parse(name, overlaid)?, Self::parse(name, now)?);
        let mut waiting = vec![Vec::new()];
        while let Some(keys) = waiting.pop() {
            let (before, during, now) = (own.get(&keys), overlaid.get(&keys), document.get(&keys));
            match (&during, &now) {
                _ if before == during => {}
                (Some(Value::Array(during)), Some(Value::Array(now)))
                    if before.is_some() || during != now =>
                {
                    let added =
                        &during[before.as_ref().and_then(Value::as_array).map_or(0, Vec::len)..];
                    for (at, _) in
                        now.iter().enumerate().rev().filter(|(_, item)| added.contains(item))
                    {
                        document.set_item(&keys, Some(at), None)?;
                    }
                }
                (Some(Value::Object(members)), Some(Value::Object(_)))
                    if before.is_some() || during != now =>
                {
                    waiting.extend(
                        members.keys().map(|key| [&keys[..], std::slice::from_ref(key)].concat()),
                    );
                }
                _ if during == now => document.set(&keys, before.as_ref())?,
                _ => {}
            }
        }
        Ok(document.text())
    }
}

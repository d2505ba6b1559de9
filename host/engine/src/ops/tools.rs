//! The tools of enabled plugins.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use towpath_registry::{Package, Point, check_name};
use towpath_runtime::contract::errors::ErrorKind;
use towpath_runtime::contract::tools;
pub use towpath_runtime::contract::tools::Display;

use super::{Effect, IssueRow, NewIssue, Tool, add_issue, list_issues, show_issue};
use crate::checkout::Checkout;
use crate::secrets::Secrets;
use crate::{Error, Project, Result};

/// Of one call that is done in parts.
const MAX_PARTS: usize = 200;

/// Those of every enabled plugin. One that fails is reported, and costs no other its tools.
pub fn list_tools(project: &Project) -> Result<Vec<Tool>> {
    project.check_pins()?;
    let packages = project.slots(Point::Tools)?.into_iter();
    let listed = packages
        .filter(|package| project.settings().enables(&package.section))
        .map(|package| tools_of(project, package));
    Ok(listed
        .filter_map(|tools| tools.inspect_err(|error| tracing::warn!("{error}")).ok())
        .flatten()
        .collect())
}

/// Those of one plugin, if it has any. An embedded bundle's are listed before it is enabled, so that it has its help.
pub fn tools_of_plugin(project: &Project, name: &str) -> Option<Result<Vec<Tool>>> {
    project.tools_named(name).map(|package| tools_of(project, package))
}

fn tools_of(project: &Project, package: &Package) -> Result<Vec<Tool>> {
    let read = |tool: tools::Tool| {
        let flawed = |why: String| {
            Error::fault(format!(
                "plugin `{}` offers a tool `{:.80}`, and {why}",
                package.manifest.name, tool.name
            ))
        };
        check_name(&tool.name).map_err(flawed)?;
        let schema = serde_json::from_str::<Map<String, Value>>(&tool.schema).ok();
        let schema = schema.filter(|schema| schema.get("type") == Some(&json!("object")));
        let read = Tool {
            plugin: Some(package.name_as(Point::Tools).to_owned()),
            name: tool.name.clone(),
            description: tool.description,
            schema: schema.ok_or_else(|| flawed("its schema is not that of an object".into()))?,
            positional: tool.positional,
            effect: match tool.effect {
                tools::Effect::ReadOnly => Effect::ReadOnly,
                tools::Effect::Additive => Effect::Additive,
                tools::Effect::Destructive => Effect::Destructive,
            },
            for_agents: tool.for_agents,
        };
        let is_flag = |name: &String| {
            !name.contains('-')
                && check_name(&name.replace('_', "-")).is_ok()
                && !["help", "json", "yes", "verbose"].contains(&name.as_str())
        };
        if let Some((name, _)) = read.properties().find(|(name, _)| !is_flag(name)) {
            return Err(flawed(format!(
                "its property `{name:.80}` is a flag of towpath's own, or not lower-case words joined by `_`"
            )));
        }
        Ok(read)
    };
    project.runtime.tools(package)?.list()?.into_iter().map(read).collect()
}

/// What a tool answered.
#[derive(Debug, Deserialize, Serialize)]
pub struct Called {
    pub answer: Value,
    /// Whether it tells of something wrong.
    pub has_failed: bool,
    pub display: Display,
}

impl From<Value> for Called {
    fn from(answer: Value) -> Self {
        Self { answer, has_failed: false, display: Display::Data }
    }
}

/// Calls a tool that [`list_tools`] gave, for a user who is in `folder`. What it might keep has their secrets masked.
pub fn call_tool(
    project: &Project,
    folder: &Path,
    tool: &Tool,
    arguments: &Map<String, Value>,
) -> Result<Called> {
    let (mut checkout, mut arguments) = (Checkout::around(project, folder), arguments.clone());
    let mask = (tool.effect != Effect::ReadOnly).then(|| Secrets::of_this_process().into_mask());
    for (name, schema) in tool.properties() {
        let Some(value) = arguments.get_mut(name) else { continue };
        let (values, schema) = match value {
            Value::Array(items) => (items.as_mut_slice(), &schema["items"]),
            one => (std::slice::from_mut(one), schema),
        };
        for value in values {
            match (value, &mask) {
                (Value::String(path), _) if schema["format"] == "path" => {
                    *path = checkout.name(folder, path)
                }
                (Value::String(text), Some(mask)) => *text = mask.apply(text),
                _ => {}
            }
        }
    }
    call_tool_in(project, checkout, tool, &arguments)
}

pub(crate) fn call_tool_in(
    project: &Project,
    checkout: Checkout,
    tool: &Tool,
    arguments: &Map<String, Value>,
) -> Result<Called> {
    tool.check(arguments)?;
    let (plugin, is_agents) = (tool.plugin.as_deref().unwrap_or_default(), checkout.is_workspace());
    let package = project.catalog.find(Point::Tools, plugin, project.settings())?;
    if package.section == project.catalog.base().name {
        project.check_enabled()?;
    }
    project.check_pins()?;
    let (checkout, arguments) = (Arc::new(checkout), json!(arguments).to_string());
    let call = || {
        let instance = project.runtime.tools(package)?;
        instance.with_checkout(checkout.clone()).call_tool(&tool.name, &arguments)
    };
    let is_unfinished = |error: &towpath_runtime::PluginError| {
        error.kind() == Some(ErrorKind::Transient) && error.retry_after().is_none()
    };
    let mut parts = std::iter::repeat_with(call).take(MAX_PARTS - 1);
    let reply = parts.find(|part| !part.as_ref().is_err_and(is_unfinished)).unwrap_or_else(call)?;
    let mut answer: Value = serde_json::from_str(&reply.json).map_err(|error| {
        Error::fault(format!("plugin `{plugin}` answered with no JSON: {error}"))
    })?;
    if !reply.tickets.is_empty() {
        let is_in_order = reply
            .tickets
            .iter()
            .zip(0..)
            .all(|(ticket, at)| ticket.after.iter().all(|own| *own < at));
        let fields = answer.as_object_mut().filter(|_| is_in_order && !is_agents);
        let fields = fields
            .ok_or_else(|| Error::fault(format!("plugin `{plugin}` may not file those issues")))?;
        fields.insert("issues".into(), json!(file(project, reply.tickets)?));
    }
    Ok(Called { answer, has_failed: reply.is_failure, display: reply.display })
}

/// A call that was cut short is finished by the next.
fn file(project: &Project, tickets: Vec<tools::Ticket>) -> Result<Vec<IssueRow>> {
    let twin = |known: &[IssueRow], ticket: &tools::Ticket| {
        known
            .iter()
            .rfind(|row| row.title.split_whitespace().eq(ticket.title.split_whitespace()))
            .cloned()
    };
    let (all, open) = (list_issues(project, true)?, list_issues(project, false)?);
    let mut rows: Vec<IssueRow> = tickets.iter().map_while(|ticket| twin(&all, ticket)).collect();
    // One that is older than the one before it is from another call.
    let age = |row: &IssueRow| (row.id.len(), row.id.clone());
    rows.truncate(1 + rows.windows(2).take_while(|pair| age(&pair[0]) < age(&pair[1])).count());
    // It could not be made to wait for the new ones.
    if let Some(row) = tickets[rows.len()..].iter().find_map(|ticket| twin(&open, ticket)) {
        let has = |rows: &[IssueRow], id: &String| rows.iter().any(|row| row.id == *id);
        let mut stale = show_issue(project, &row.id)?.dependencies;
        stale.retain(|id| has(&open, id) && !has(&rows, id));
        stale.push(row.id.clone());
        return Err(Error::usage(format!(
            "issue {}, `{}`, was filed with other issues than these",
            row.id, row.title
        ))
        .with_hint(format!(
            "close {}, or they would run beside the new ones; then try again",
            stale.join(", ")
        )));
    }
    for tools::Ticket { title, body, labels, after } in tickets.into_iter().skip(rows.len()) {
        let after = after.iter().map(|at| rows[*at as usize].id.clone()).collect();
        rows.push(add_issue(project, NewIssue { title, body, labels, after })?);
    }
    Ok(rows)
}

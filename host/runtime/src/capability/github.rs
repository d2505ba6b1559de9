use serde_json::Value;
use towpath_registry::net::reqwest::Method;

use crate::contract::errors::{Error, ErrorKind};
use crate::contract::generated::towpath::github::github::{Host, Response};
use crate::github::{Client, Urgency};
use crate::instance::State;

impl Host for State {
    fn request(
        &mut self,
        method: String,
        path: String,
        body: Option<String>,
    ) -> Result<Response, Error> {
        let routes = &self.package.permissions.github.routes;
        let listed = routes.iter().any(|route| fits(route, &method, &path));
        let Some(method) = Method::from_bytes(method.as_bytes()).ok().filter(|_| listed) else {
            return Err(self.deny(format_args!("ask GitHub for `{method:.10} {path:.200}`")));
        };
        self.github()?.rest(method, &path, body, self.urgency)
    }

    fn graphql(
        &mut self,
        operation: String,
        variables: String,
        as_of: Option<String>,
    ) -> Result<String, Error> {
        let is_named =
            |document: &&String| document.split([' ', '(', '{']).nth(1) == Some(&operation);
        let Some(document) = self.package.permissions.github.graphql.iter().find(is_named) else {
            return Err(self.deny(format_args!("send GitHub the document `{operation:.100}`")));
        };
        let Ok(Value::Object(variables)) = serde_json::from_str(&variables) else {
            return Err(Error::new(ErrorKind::Invalid, "the variables are not a JSON object"));
        };
        self.github()?.graphql(document, variables, as_of.as_deref(), self.urgency)
    }
}

impl State {
    fn github(&self) -> Result<&Client, Error> {
        let surroundings = &*self.surroundings;
        surroundings
            .clients
            .github
            .get_or_init(|| Client::new(surroundings))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Leaves the end of the rate budget to claims and landings.
    pub(crate) fn spare_the_reserve(&mut self) {
        self.urgency = Urgency::CanWait;
    }
}

/// Whether a request is one that a route such as `GET /issues/*` stands for. `*` is one part of the path.
fn fits(route: &str, method: &str, path: &str) -> bool {
    let Some(pattern) = route.strip_prefix(method).and_then(|rest| rest.strip_prefix(' ')) else {
        return false;
    };
    let bare = path.split('?').next().unwrap_or_default();
    // A server or a URL parser would take these for a way out of the repository.
    let is_plain = |part: &str| {
        !part
            .to_lowercase()
            .replace("%2e", ".")
            .replace("%2f", "/")
            .split('/')
            .any(|step| matches!(step, "" | "." | ".."))
    };
    let (pattern, parts) = (pattern.trim_end_matches('/').split('/'), bare.split('/'));
    path.chars().all(|c| c.is_ascii_graphic() && !"#\\".contains(c))
        && pattern.clone().count() == parts.clone().count()
        && pattern
            .zip(parts)
            .all(|(wanted, part)| wanted == part || (wanted == "*" && is_plain(part)))
}

#[cfg(test)]
#[test]
fn a_route_covers_its_own_paths_and_no_way_out() {
    assert!(fits("GET /", "GET", ""));
    assert!(fits("GET /rules/branches/*", "GET", "/rules/branches/release%2F1.x?page=2"));
    for path in [
        "/issues/..",
        "/issues/%2E%2e",
        "/issues/..%2Fhooks",
        "/issues/1/lock",
        "/issues/",
        "-other/issues/1",
        "/issues/a\\b",
    ] {
        assert!(!fits("GET /issues/*", "GET", path), "{path}");
    }
    assert!(!fits("GET /issues/*", "DELETE", "/issues/1"));
}

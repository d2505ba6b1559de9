//! Recognises a Gitea or a Forgejo at origin's address.

use serde_json::{Value, json};
use towpath_sdk::http::{self, Request};
use towpath_sdk::setup::{Edit, Proposal, Question, Setup, Severity, Survey};
use towpath_sdk::{Result, remote};

use crate::Gitea;

const TRACKER: &str = "dev.tracker";

impl Setup for Gitea {
    fn inspect(survey: Survey) -> Result<Vec<Proposal>> {
        let server = remote::origin().ok().and_then(|origin| origin.server);
        let Some(server) = server.filter(|server| {
            !survey.configured.iter().any(|path| path == TRACKER) && is_gitea(server)
        }) else {
            return Ok(Vec::new());
        };
        let question = Question {
            text: format!(
                "Take issues from the Gitea at {server}, with GITEA_TOKEN? If not, tickets are files."
            ),
            otherwise: Vec::new(),
        };
        let proposal = Proposal::new(
            Severity::Note,
            format!("origin is a Gitea, at {server}"),
            vec![Edit::set(TRACKER, &json!("gitea"))],
        );
        Ok(vec![Proposal { question: Some(question), ..proposal }])
    }
}

/// It asks with no token, as the server may be anyone's.
fn is_gitea(server: &str) -> bool {
    let url = format!("{server}/api/v1/version");
    let answer = http::send(&Request {
        method: "GET".into(),
        url,
        headers: Vec::new(),
        body: Vec::new(),
        secret: None,
    });
    let body = answer.ok().and_then(|answer| serde_json::from_slice::<Value>(&answer.body).ok());
    body.is_some_and(|body| {
        body["version"].is_string()
            || body["url"].as_str().is_some_and(|url| url.ends_with("/api/swagger"))
    })
}

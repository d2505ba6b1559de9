//! Tells the failures of a model's service apart.

use towpath_sdk::runner::{Limit, Outcome, Refusal, Reset};

use crate::reset_in;

const QUOTA: &[&str] = &[
    "usage limit",
    "usage_limit",
    "usage_not_included",
    "weekly limit",
    "session limit",
    "hit your",
    "insufficient_quota",
    "exceeded your current quota",
    "quota exceeded",
    "quota exhausted",
    "exhausted your",
    "credit balance",
    "billing_error",
    "insufficient credit",
    "insufficient balance",
    "upgrade to plus",
    "out of credits",
    "out of extra usage",
    "out of usage",
    "out of budget",
    "usagelimiterror",
];
const LOGIN: &[&str] = &[
    "authentication_failed",
    "unauthorized",
    "not logged in",
    "api key not valid",
    "api key is missing",
    "no api key",
    "invalid api key",
    "incorrect api key",
    "invalid x-api-key",
    "set an auth method",
    "missing environment variable",
    "refresh token",
    "token refresh",
];
const NO_MODEL: &[&str] =
    &["not found", "not_found", "does not exist", "not supported", "unsupported value"];
const RATE: &[&str] = &[
    "rate limit",
    "rate_limit",
    "too many requests",
    "resource has been exhausted",
    "resource_exhausted",
];
const SERVER: &[&str] = &[
    "server_error",
    "overloaded",
    "high demand",
    "internal error",
    "connection error",
    "connection failed",
    "connection_failed",
    "cannot connect",
    "fetch failed",
    "stream disconnected",
    "waiting for network",
    "server error",
    "at capacity",
    "unavailable",
    "\"api_error\"",
    "network error",
    "connection closed",
    "econnreset",
    "socket hang up",
    "provider returned error",
    "timed out",
];

/// An error as the agent reported it. Never make one of an answer, which may quote anything.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// Of the HTTP answer.
    pub status: Option<u16>,
    /// For people.
    pub message: String,
    /// Codes and bodies, which are only searched.
    pub detail: String,
    /// When a limit lifts, if the agent says so other than in words.
    pub reset: Option<Reset>,
}

impl Failure {
    /// With no detail.
    pub fn new(status: Option<u16>, message: impl AsRef<str>) -> Self {
        Self { status, message: format!("{:.4000}", message.as_ref()), ..Self::default() }
    }

    /// Of words that may hold the status, as in `401: ...`, `API error (503)` or `last status: 429`.
    pub fn of_words(message: &str) -> Self {
        let pattern = regex_lite::Regex::new(r"(?:^|status:? |API error \()([45]\d\d)\b")
            .expect("the pattern is valid");
        Self::new(
            pattern.captures(&format!("{message:.4000}")).and_then(|found| found[1].parse().ok()),
            message,
        )
    }

    /// Adds codes or a body.
    #[must_use]
    pub fn with_detail(self, detail: impl AsRef<str>) -> Self {
        Self { detail: format!("{} {:.4000}", self.detail, detail.as_ref()), ..self }
    }

    /// Whether trying again in a few seconds is of no use.
    pub fn is_quota(&self) -> bool {
        let text = self.words().replace("not your usage limit", "");
        self.status == Some(402) || QUOTA.iter().any(|phrase| text.contains(phrase))
    }

    fn words(&self) -> String {
        format!("{} {}", self.message, self.detail).to_lowercase()
    }

    /// `was_served` is whether the model has answered in this round, which shows that it exists and that the login holds.
    pub(crate) fn judged(self, was_served: bool) -> Result<Outcome, Refusal> {
        let text = self.words();
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let limit = || Limit {
            message: self.message.clone(),
            reset: self
                .reset
                .clone()
                .or_else(|| reset_in(&self.detail))
                .or_else(|| reset_in(&self.message)),
        };
        let is_of_a_model = |line: &str| {
            line.contains("model") && NO_MODEL.iter().any(|phrase| line.contains(phrase))
        };
        match self.status {
            Some(401) => Err(Refusal::BadLogin(self.message)),
            Some(500..) => Ok(Outcome::ServerFault(self.message)),
            _ if self.is_quota() => Err(Refusal::Quota(limit())),
            Some(429) => Err(Refusal::RateLimit(limit())),
            _ if has(LOGIN) => Err(Refusal::BadLogin(self.message)),
            Some(403 | 404) if was_served => Ok(Outcome::ServerFault(self.message)),
            _ if !was_served && text.lines().any(is_of_a_model) => {
                Err(Refusal::UnknownModel(self.message))
            }
            Some(403) => Err(Refusal::BadLogin(self.message)),
            Some(404) => Err(Refusal::UnknownModel(self.message)),
            _ if has(RATE) => Err(Refusal::RateLimit(limit())),
            _ if has(SERVER) => Ok(Outcome::ServerFault(self.message)),
            _ => Ok(Outcome::Crashed(self.message)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(words: &str, was_served: bool) -> String {
        let judged = format!("{:?}", Failure::of_words(words).judged(was_served));
        judged.split(['(', ':']).filter(|part| !part.is_empty()).nth(2).unwrap().to_owned()
    }

    #[test]
    fn each_services_words_are_put_in_their_class() {
        for (words, expected) in [
            ("unexpected status 401 Unauthorized: Incorrect API key provided.", "BadLogin"),
            ("[API Error: API key not valid.]", "BadLogin"),
            ("exceeded retry limit, last status: 429 Too Many Requests", "RateLimit"),
            ("429: Server is temporarily limiting requests (not your usage limit)", "RateLimit"),
            ("You’ve hit your usage limit. Try again later.", "Quota"),
            ("Your workspace is out of credits.", "Quota"),
            ("400 You're out of extra usage.", "Quota"),
            ("The model `nope` does not exist or you do not have access to it.", "UnknownModel"),
            ("OpenAI API error (503): {}", "ServerFault"),
            (r#"{"type":"api_error","message":"Try once more"}"#, "ServerFault"),
            ("Selected model is at capacity. Please try a different model.", "ServerFault"),
            ("400: This model's maximum context length is 128000 tokens.", "Crashed"),
        ] {
            assert_eq!(class(words, false), expected, "{words}");
        }
    }

    #[test]
    fn once_the_model_has_answered_a_403_or_a_404_is_an_outage() {
        for (words, at_first) in
            [("unexpected status 403", "BadLogin"), ("unexpected status 404", "UnknownModel")]
        {
            assert_eq!([class(words, false), class(words, true)], [at_first, "ServerFault"]);
        }
    }
}

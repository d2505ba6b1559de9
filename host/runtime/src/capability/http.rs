use std::io::Read;
use std::time::Duration;

use towpath_registry::net::reqwest::{Method, Url, redirect};
use towpath_registry::{Http, net};

use crate::contract::errors::{Error, ErrorKind};
use crate::contract::generated::towpath::http::http::{Header, Host, Request, Response};
use crate::instance::State;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: u64 = 16 << 20;
const MAX_REDIRECTS: usize = 10;

impl Host for State {
    fn send(&mut self, request: Request) -> Result<Response, Error> {
        let invalid = |why: String| Error::new(ErrorKind::Invalid, why);
        let url = Url::parse(&request.url)
            .map_err(|error| invalid(format!("`{:.200}` is not a URL: {error}", request.url)))?;
        let (origins, origin) = (self.origins(), |url: &Url| url.origin().ascii_serialization());
        if !origins.contains(&origin(&url)) {
            return Err(self.deny(format_args!("reach `{}`", origin(&url))));
        }
        // A shared server would route the request to whichever site this named.
        if request.headers.iter().any(|header| header.name.eq_ignore_ascii_case("host")) {
            return Err(self.deny("set the `Host` header"));
        }
        let failed = |cause: String| {
            Error::new(ErrorKind::Transient, format!("cannot reach {}: {cause}", origin(&url)))
        };
        let policy = redirect::Policy::custom(move |attempt| match origin(attempt.url()) {
            next if !origins.contains(&next) => attempt.error(next),
            _ if attempt.previous().len() > MAX_REDIRECTS => attempt.stop(),
            _ => attempt.follow(),
        });
        let client =
            net::client().redirect(policy).build().map_err(|error| failed(net::cause(&error)))?;
        let method = Method::from_bytes(request.method.as_bytes())
            .map_err(|error| invalid(error.to_string()))?;
        let outgoing = client
            .request(method, url.clone())
            .timeout(TIME_LIMIT.min(self.time_left()))
            .body(request.body);
        let outgoing = request
            .headers
            .into_iter()
            .fold(outgoing, |outgoing, Header { name, value }| outgoing.header(name, value));
        let response = outgoing.send().map_err(|error| match net::cause(&error) {
            elsewhere if error.is_redirect() => {
                self.deny(format_args!("follow a redirect to `{elsewhere}`"))
            }
            cause if error.is_builder() => invalid(cause),
            cause => failed(cause),
        })?;
        let headers = response.headers().iter().map(|(name, value)| Header {
            name: name.to_string(),
            value: String::from_utf8_lossy(value.as_bytes()).into_owned(),
        });
        let mut answer = Response {
            status: response.status().as_u16(),
            headers: headers.collect(),
            body: Vec::new(),
        };
        response
            .take(MAX_BODY_BYTES + 1)
            .read_to_end(&mut answer.body)
            .map_err(|error| failed(net::cause(&error)))?;
        if answer.body.len() as u64 > MAX_BODY_BYTES {
            return Err(invalid(format!("the answer is larger than {MAX_BODY_BYTES} bytes")));
        }
        Ok(answer)
    }
}

impl State {
    /// The scheme, host and port of each server that the plugin may reach.
    fn origins(&self) -> Vec<String> {
        let Http { hosts, settings } = &self.package.permissions.http;
        let named =
            settings.iter().filter_map(|path| self.surroundings.settings.chosen(path)?.as_str());
        hosts.iter().map(String::as_str).chain(named).filter_map(Http::origin).collect()
    }
}

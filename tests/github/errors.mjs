// The two ways a request can fail.

/** A request or answer that departs from GitHub's schemas, or that the stand-in cannot serve. */
export class Violation extends Error {}

export const failure = (status, message, more = {}) => ({
  status,
  body: {
    message, documentation_url: 'https://docs.github.com/rest', status: String(status), ...more,
  },
});

/** An error that GitHub itself would answer with. */
export class Refusal extends Error {
  constructor(status, message, more, headers) {
    super(message);
    this.answer = { ...failure(status, message, more), headers };
  }
}

export const notFound = () => new Refusal(404, 'Not Found');

export const invalid = (resource, field, code, message) =>
  new Refusal(422, 'Validation Failed', { errors: [{ resource, field, code, message }] });

export const moved = (status, url) =>
  new Refusal(status, 'Moved Permanently', { url }, { location: url });

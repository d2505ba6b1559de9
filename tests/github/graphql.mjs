// Parses, validates and executes GraphQL on GitHub's published schema.
import { Refusal, Violation } from './errors.mjs';
import { parseJson } from './openapi.mjs';
import { load, trimmed } from './packages.mjs';
import { resolvers } from './resolvers.mjs';

const ERROR_TYPES = { 403: 'FORBIDDEN', 404: 'NOT_FOUND' };

let schema;

const withoutProse = (document) =>
  JSON.parse(JSON.stringify(document, (key, value) => (key === 'description' ? undefined : value)));

/** Checked before execution, so that a null or an empty list cannot hide an unserved field. */
function checkServed(document) {
  const { TypeInfo, visit, visitWithTypeInfo } = load('graphql');
  const types = new TypeInfo(schema);
  visit(document, visitWithTypeInfo(types, {
    Field({ name: { value: field } }) {
      const type = types.getParentType().name;
      if (field !== '__typename' && !resolvers[type]?.[field]) {
        throw new Violation(`${type}.${field} is not served`);
      }
    },
  }));
}

/** Puts a refusal in GitHub's form. Any other error means that the schema was not kept. */
function errorView({ originalError, message, path, locations }) {
  if (!(originalError instanceof Refusal)) throw new Violation(message);
  const type = ERROR_TYPES[originalError.answer.status] ?? 'UNPROCESSABLE';
  return { type, path, locations, message };
}

const exhausted = (message) =>
  ({ status: 200, body: { errors: [{ type: 'RATE_LIMITED', message }] } });

/** Validates the request, and returns the means to serve it. */
export function prepareGraphql({ method, text }) {
  const { buildClientSchema, executeSync, getOperationAST, getVariableValues, parse, validate } =
    load('graphql');
  schema ??= buildClientSchema(
    trimmed('@octokit/graphql-schema', 'schema.json', withoutProse, withoutProse),
    { assumeValid: true },
  );
  const check = (errors) => {
    if (errors?.length) throw new Violation(errors.map((error) => error.message).join(' '));
  };

  if (method !== 'POST') throw new Violation('GraphQL is served by POST only');
  const { query, variables, operationName } = parseJson(text) ?? {};
  let document;
  try {
    document = parse(query);
  } catch (error) {
    check([error]);
  }
  check(validate(schema, document));
  checkServed(document);
  const operation = getOperationAST(document, operationName);
  if (!operation) throw new Violation('the operation to run is not named');
  check(getVariableValues(schema, operation.variableDefinitions, variables ?? {}).errors);

  function run(login) {
    const { data, errors } = executeSync({
      schema,
      document,
      operationName,
      variableValues: variables,
      fieldResolver: (source, args, _, { parentType, fieldName }) =>
        resolvers[parentType.name][fieldName](source, args, login),
    });
    return { status: 200, body: { data, errors: errors?.map(errorView) } };
  }
  return { run, exhausted, operation: operation.name?.value };
}

// Holds REST requests and answers to GitHub's published OpenAPI description.
import { Violation } from './errors.mjs';
import { load, trimmed } from './packages.mjs';
import { site, stamp } from './state.mjs';

let description;
let ajv;
const validators = new Map();
const blanks = new Map();

/** The given operations and the schemas they reach, as plain JSON Schema. */
function trim(document, routes) {
  const schemas = {};
  const follow = (node) =>
    node.$ref?.split('/').slice(1).reduce((at, key) => at[key], document) ?? node;
  const convert = (schema) => {
    if (schema.$ref) {
      const name = schema.$ref.split('/').pop();
      if (!(name in schemas)) {
        schemas[name] = {}; // A schema may reach itself.
        schemas[name] = convert(follow(schema));
      }
      return { $ref: name };
    }
    const plain = {};
    for (const [key, value] of Object.entries(schema)) {
      if (/^(description|title|examples?|discriminator|nullable|x-.*)$/.test(key)) continue;
      if (key === 'properties') {
        plain[key] = Object.fromEntries(Object.entries(value).map(([k, v]) => [k, convert(v)]));
      } else if (/^(all|any|one)Of$/.test(key)) {
        plain[key] = value.map(convert);
      } else {
        const nested = /^(items|not|additionalProperties)$/.test(key) && typeof value === 'object';
        plain[key] = nested ? convert(value) : value;
      }
    }
    return schema.nullable ? { if: { type: 'null' }, else: plain } : plain;
  };
  const content = (node) => {
    const schema = node && follow(node).content?.['application/json']?.schema;
    return schema ? convert(schema) : null;
  };
  const operations = routes.map(({ name, method, template }) => {
    const { parameters = [], requestBody, responses } =
      document.paths[template][method.toLowerCase()];
    return [name, {
      parameters: parameters.map(follow).map((one) => ({
        name: one.name, in: one.in, required: one.required, schema: convert(one.schema),
      })),
      body: content(requestBody),
      needsBody: requestBody?.required,
      answers: Object.fromEntries(Object.entries(responses).map(([k, v]) => [k, content(v)])),
    }];
  });
  return { operations: Object.fromEntries(operations), schemas };
}

export function describe(routes) {
  const key = `${trim} ${routes.map((route) => route.name)}`;
  description = trimmed('@octokit/openapi', 'generated/api.github.com.json', key,
    (document) => trim(document, routes));
}

function check(what, schema, value) {
  if (!ajv) {
    const Ajv = load('ajv');
    ajv = new Ajv({
      schemas: description.schemas,
      strict: false,
      logger: false,
      // Compiling costs more than validating does in the life of a server.
      meta: false,
      validateSchema: false,
      inlineRefs: false,
      code: { optimize: false },
    });
    load('ajv-formats')(ajv);
  }
  if (!validators.has(schema)) validators.set(schema, ajv.compile(schema));
  const validate = validators.get(schema);
  if (!validate(value)) {
    throw new Violation(ajv.errorsText(validate.errors.slice(0, 5), { dataVar: what }));
  }
}

export function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Violation('the body is not JSON');
  }
}

/** Returns the typed path and query parameters, with their defaults, and the body. */
export function checkRequest(route, pathValues, query, text) {
  const operation = description.operations[route.name];
  for (const name of query.keys()) {
    if (!operation.parameters.some((one) => one.in === 'query' && one.name === name)) {
      throw new Violation(`the query parameter ${name} is not documented`);
    }
  }
  const params = {};
  for (const { name, in: place, required, schema } of operation.parameters) {
    const given = place === 'path' ? pathValues[name] : query.get(name) ?? undefined;
    if (given === undefined) {
      if (required) throw new Violation(`the parameter ${name} is missing`);
      params[name] = schema.default;
    } else {
      params[name] = schema.type === 'integer' && /^\d+$/.test(given) ? Number(given) : given;
      check(name, schema, params[name]);
    }
  }
  if (text && !operation.body) throw new Violation('this operation takes no body');
  if (!text && operation.needsBody) throw new Violation('this operation needs a body');
  const body = text ? parseJson(text) : {};
  if (text) check('body', operation.body, body);
  // The description allows unknown fields, but one that is silently ignored would hide a bug.
  for (const name of [...query.keys(), ...Object.keys(body ?? {})]) {
    if (name !== 'page' && name !== 'per_page' && !route.takes.includes(name)) {
      throw new Violation(`${name} is not served for this operation`);
    }
  }
  return { params, body: body ?? {} };
}

const BASIC_ERROR = { $ref: 'basic-error' };

export function checkAnswer(route, { status, body }) {
  let schema = description.operations[route.name].answers[status];
  if (!schema && [301, 307, ...route.undocumented].includes(status)) schema = BASIC_ERROR;
  if (schema === undefined) throw new Violation(`the status ${status} is not documented`);
  if (schema) check('answer', schema, body);
  else if (body !== undefined) throw new Violation(`the status ${status} has no documented body`);
}

function blank(schema) {
  if (schema.$ref) return blank(description.schemas[schema.$ref]);
  if (schema.else) return null;
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map(blank));
  if (schema.enum) return schema.enum[0];
  if (schema.oneOf ?? schema.anyOf) return blank((schema.oneOf ?? schema.anyOf)[0]);
  if (schema.type === 'string') {
    return { 'uri': site.base, 'date-time': stamp(0) }[schema.format] ?? '';
  }
  return { array: [], boolean: false, integer: 0, number: 0 }[schema.type]
    ?? Object.fromEntries((schema.required ?? []).map((k) => [k, blank(schema.properties[k])]));
}

/** `fields`, plus an empty value for every other field that the named schema requires. */
export function shape(name, fields) {
  if (!blanks.has(name)) {
    const schema = description.schemas[name];
    blanks.set(name, blank(schema.else ?? schema));
  }
  return { ...blanks.get(name), ...fields };
}

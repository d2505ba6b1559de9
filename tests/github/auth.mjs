// Who a request acts as, and what they may do.
import { Buffer } from 'node:buffer';
import { verify } from 'node:crypto';
import { Refusal } from './errors.mjs';
import { config, nextId, now } from './state.mjs';

export const APP_SLUG = 'towpath-app';
export const APP_LOGIN = `${APP_SLUG}[bot]`;
export const ROLES = ['none', 'read', 'triage', 'write', 'maintain', 'admin'];

const DEFAULT_ROLES = {
  maintainer: 'admin', writer: 'write', triager: 'triage', [APP_LOGIN]: 'write',
};
const expiries = new Map();

export const roleOf = (login) =>
  new Map(Object.entries({ ...DEFAULT_ROLES, ...config.roles })).get(login) ?? 'read';

export const can = (login, role) => ROLES.indexOf(roleOf(login)) >= ROLES.indexOf(role);

export function demand(login, role) {
  if (!can(login, role)) throw new Refusal(403, `Must have ${role} access to Repository.`);
}

/** An installation token, good for an hour of the server's clock. */
export function mintToken() {
  const token = `ghs_standin${nextId()}`;
  expiries.set(token, now() + 3600);
  return { token, expires: expiries.get(token) };
}

function checkJwt(jwt) {
  let claims;
  try {
    const [header, payload, signature, ...rest] = jwt.split('.');
    const decode = (part) => Buffer.from(part, 'base64url');
    const signed = Buffer.from(`${header}.${payload}`);
    const sound = rest.length === 0 && JSON.parse(decode(header)).alg === 'RS256'
      && verify('sha256', signed, config.app_public_key, decode(signature));
    claims = sound && JSON.parse(decode(payload));
  } catch {
    claims = null;
  }
  const refuse = (message) => {
    throw new Refusal(401, message);
  };
  if (!claims) refuse('A JSON web token could not be decoded');
  if (String(claims.iss) !== String(config.app_id)) refuse("'Issuer' claim ('iss') is unknown");
  if (!Number.isInteger(claims.iat) || claims.iat > now()) {
    refuse("'Issued at' claim ('iat') must be an Integer representing a time in the past");
  }
  if (!Number.isInteger(claims.exp) || claims.exp <= now()) {
    refuse("'Expiration time' claim ('exp') must be a numeric value representing a future time");
  }
  if (claims.exp > now() + 600) refuse("'Expiration time' claim ('exp') is too far in the future");
}

/** The login behind an Authorization header. The App's own routes take only its JWT. */
export function authenticate(header, asApp) {
  const [, scheme, secret] = /^(bearer|token) +(\S+)$/i.exec(header ?? '') ?? [];
  if (!secret) throw new Refusal(401, 'Requires authentication');
  if (asApp) {
    checkJwt(scheme.toLowerCase() === 'bearer' ? secret : '');
    return APP_SLUG;
  }
  if (expiries.get(secret) > now()) return APP_LOGIN;
  const login = /^token-([\w-]+(\[bot\])?)$/.exec(secret)?.[1];
  if (!login) throw new Refusal(401, 'Bad credentials');
  return login;
}

// What GitHub reads into text that people write: mentions, closing keywords and length.
import { invalid } from './errors.mjs';
import { isOurs, log } from './state.mjs';

/** Markdown without its fenced blocks, indented blocks and code spans. */
export function outsideCode(text) {
  let fence = null;
  let inParagraph = false;
  const prose = text.split(/\r?\n/).map((line) => {
    const [, marks, rest] = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)$/.exec(line) ?? [];
    const isCode = fence || marks || (!inParagraph && /^( {4}|\t)/.test(line));
    if (!fence) fence = marks;
    else if (marks?.startsWith(fence) && !rest.trim()) fence = null;
    inParagraph = !isCode && line.trim() !== '';
    return inParagraph ? line : '';
  });
  // A span ends with a run of the same length, within its paragraph.
  return prose.join('\n').replace(/(?<![`\\])(`+)(?!`)(?:(?!\n\n)[^])+?(?<!`)\1(?!`)/g, '\0');
}

export function recordMentions(...texts) {
  for (const text of texts) {
    const found = outsideCode(text ?? '').matchAll(/(?<![\w/])@([a-z\d][a-z\d-]*(\/[\w-]+)?)/gi);
    for (const [, login] of found) log.mentions.add(login);
  }
}

const CLOSING = new RegExp(
  String.raw`\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::\s*|\s+)`
  + String.raw`(?:gh-|([\w.-]+/[\w.-]+)?#|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d+)\b`,
  'gi',
);

/** The numbers of this repository's issues that `text` asks to close. */
export function closedBy(text) {
  return [...text.matchAll(CLOSING)]
    .filter(([, short, long]) => !(short ?? long) || isOurs(short ?? long))
    .map((match) => Number(match[3]));
}

export const MAX_BODY = 65536;

/** Counts characters, not bytes or UTF-16 units. */
export const isLonger = (text, most) => text?.length > most && [...text].length > most;

export function checkLength(resource, field, text, most) {
  if (isLonger(text, most)) {
    const message = `${field} is too long (maximum is ${most} characters)`;
    throw invalid(resource, field, 'custom', message);
  }
}

export function checkPresent(resource, field, text) {
  if (!text?.trim()) throw invalid(resource, field, 'missing_field');
}

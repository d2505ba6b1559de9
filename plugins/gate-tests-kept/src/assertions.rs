//! What a function's body asserts, and how it might get out of that.

use std::ops::Range;

use crate::among;
use crate::find::Found;
use crate::tokens::{Language, Source, is_name};

/// By what they do, the tokens that keep an assertion from running or from failing.
const EVASIONS: [(&str, &[&str]); 6] = [
    (
        "skips",
        &[
            ". Skip|Skipf|SkipNow|skipTest|importorskip (",
            "pytest|t|this|ctx|context|test . skip|xfail|todo|fixme (",
            "raise SkipTest",
            ". SkipTest",
        ],
    ),
    (
        "returns early from",
        &["return ;|}", "return Ok ( ( ) ) ;", "exit|Exit|_exit ( 0", "continue", "break"],
    ),
    (
        "overwrites what is expected in",
        &[". want|wanted|expected =", ". want|wanted|expected , _ ="],
    ),
    ("swallows failures in", &["except", "catch", "catch_unwind", "recover (", "suppress ("]),
    (
        "adds a branch that never runs to",
        &["if|while|&&|and false|False|0", "if|while ( false|0", "if ! true", "cfg !", "cfg ("],
    ),
    (
        "cuts a loop short in",
        &[
            "[ : 0|1 ]",
            "take ( 0|1 )",
            "slice ( 0 , 0|1 )",
            "in|of [ ]",
            "range ( 0 )",
            "in 0 . . 0",
        ],
    ),
];
/// In an attribute, a decorator or a modifier.
const SWITCHES: &str = "ignore|skip|skipif|skipIf|skipUnless|runIf|todo|xfail|expectedFailure|failing|fails|fixme|importorskip|SkipTest|__test__|xit|xtest|xdescribe|should_panic";
const EXACT: &str = "==|===|assert_eq|assertEqual|assertEquals|assertListEqual|assertDictEqual|assertIs|is|toBe|toEqual|toStrictEqual|toHaveLength|toHaveBeenCalledWith|\
                     equal|strictEqual|deepEqual|deepStrictEqual|eql|Equal|EqualError|DeepEqual|Diff|matches|assertRaisesRegex|match";
/// Those of Node's, where they are imported by name.
const IMPORTED: &str =
    "ok equal strictEqual deepEqual deepStrictEqual notEqual notStrictEqual throws rejects";
const LOOSE: &str = "approx|anything|ANY|or";
/// What the name of a helper that asserts starts with, where its body is not at hand.
const HELPERS: [&str; 5] = ["assert", "expect", "check", "verify", "require"];

#[derive(Clone)]
pub struct Assertion {
    pub text: String,
    /// Whether it pins one value or one error.
    pub is_exact: bool,
}

#[derive(Default)]
pub struct Body {
    /// Those that can fail.
    pub assertions: Vec<Assertion>,
    /// The functions that it calls by their bare names.
    pub calls: Vec<String>,
    /// As in "it … the test".
    pub evasions: Vec<&'static str>,
    /// The length of its longest list, if it runs once for each item of one.
    pub rows: usize,
}

impl Body {
    pub fn of(source: &Source<'_>, Found { marks, body, .. }: &Found) -> Self {
        let mut read = Self::default();
        for at in body.clone() {
            read.assertions.extend(assertion(source, at, body.end));
            if is_name(source.at(at)) && source.at(at + 1) == "(" {
                read.calls.push(source.at(at).to_owned());
            }
            let does = EVASIONS
                .iter()
                .filter(|(_, patterns)| patterns.iter().any(|pattern| source.reads(at, pattern)));
            read.evasions.extend(
                does.map(|(what, _)| *what).filter(|_| {
                    source.before(at + 1) != "except" || !reraises(source, at, body.end)
                }),
            );
            if is_bare_return(source, at) {
                read.evasions.push(EVASIONS[1].0);
            }
        }
        for mark in marks {
            let is_conditional = source.reads(mark.start, "cfg|cfg_attr")
                && source.plain(mark.clone()) != ["cfg", "(", "test", ")"];
            let outside_tables = source.level(mark.clone()).flat_map(|at| {
                if source.at(at) == "{" || source.before(at) == "=" {
                    at..source.past(at)
                } else {
                    at..at + 1
                }
            });
            let is_off = outside_tables.into_iter().any(|at| source.reads(at, SWITCHES))
                || source.has(mark.clone(), "mark . skip|xfail");
            read.evasions.extend((is_conditional || is_off).then_some(EVASIONS[0].0));
            if source.has(mark.clone(), "should_panic") {
                read.assertions.push(Assertion {
                    text: "should_panic".into(),
                    is_exact: source.has(mark.clone(), "expected"),
                });
            }
        }
        let whole = || marks.iter().chain([body]).flat_map(Clone::clone);
        if whole().any(|at| source.reads(at, "for|parametrize|each|forEach")) {
            let is_list = |at: &usize| {
                source.at(*at) == "["
                    || source.reads(*at, "{ {")
                    || (source.language == Language::Go && source.reads(at.wrapping_sub(1), "} {"))
            };
            read.rows = whole()
                .filter(is_list)
                .map(|at| source.split(source.within(at), ",").len())
                .max()
                .unwrap_or_default();
        }
        read.rows += marks.iter().filter(|mark| source.reads(mark.start, "case|test_case")).count();
        read
    }
}

pub fn may_assert(name: &str) -> bool {
    HELPERS.iter().any(|start| name.trim_start_matches('_').starts_with(start))
}

fn reraises(source: &Source<'_>, at: usize, end: usize) -> bool {
    source.has(at..end, "raise|fail")
}

/// A `return` that ends its line, in a language that needs no `;` for that.
fn is_bare_return(source: &Source<'_>, at: usize) -> bool {
    let next = source.at(at + 1);
    source.at(at) == "return"
        && match source.language {
            Language::Python => {
                next == "None"
                    || source.tokens.get(at + 1).is_none_or(|token| token.indent.is_some())
            }
            Language::Go => {
                !among(next, "} nil true false")
                    && (source.reads(at + 2, ":=|.") || among(next, "if for var"))
            }
            _ => among(next, "const let if for"),
        }
}

/// The one that starts at this token, unless it cannot fail.
fn assertion(source: &Source<'_>, at: usize, end: usize) -> Option<Assertion> {
    let (word, is_member) = (source.at(at), source.before(at) == ".");
    let call = |open: usize| (at..source.past(open), source.split(source.within(open), ","));
    let (whole, arguments) = match source.language {
        Language::Rust
            if source.at(at + 1) == "!" && (word.contains("assert") || word == "panic") =>
        {
            call(at + 2)
        }
        Language::Python if word == "assert" => {
            let stop = (at + 1..end).find(|at| source.tokens[*at].indent.is_some()).unwrap_or(end);
            let parts = source.split(at + 1..stop, ",");
            // A tuple is always true.
            let is_tuple = source.at(at + 1) == "("
                && source.past(at + 1) == stop
                && source.split(source.within(at + 1), ",").len() > 1;
            (at..parts.first().filter(|_| !is_tuple)?.end, vec![parts[0].clone()])
        }
        Language::Python
            if is_member
                && source.at(at + 1) == "("
                && (word.starts_with("assert") || among(word, "raises warns fail")) =>
        {
            call(at + 1)
        }
        Language::JavaScript if word == "expect" && source.at(at + 1) == "(" => {
            let (mut stop, mut arguments) = (source.past(at + 1), vec![source.within(at + 1)]);
            let is_awaited = !source.reads(stop, ". resolves|rejects")
                || among(source.before(at), "await return =>");
            while source.reads(stop, ".|(") {
                arguments.extend(
                    (source.at(stop) == "(")
                        .then(|| source.within(stop))
                        .filter(|own| !own.is_empty()),
                );
                stop = if source.at(stop) == "." { stop + 2 } else { source.past(stop) };
            }
            // A matcher that is named and not called checks nothing, except in Chai.
            let is_called = source.before(stop) == ")" || source.has(at..stop, ". to");
            (is_awaited && is_called && stop > source.past(at + 1))
                .then_some((at..stop, arguments))?
        }
        Language::JavaScript
            if source.reads(at, "assert . rejects")
                && !among(source.before(at), "await return =>") =>
        {
            return None;
        }
        Language::JavaScript if source.reads(at, "assert (") => call(at + 1),
        Language::JavaScript if !is_member && source.at(at + 1) == "(" && among(word, IMPORTED) => {
            call(at + 1)
        }
        Language::JavaScript | Language::Go
            if source.reads(at, "assert|require .") && source.at(at + 3) == "(" =>
        {
            let (whole, mut arguments) = call(at + 3);
            arguments.retain(|own| source.plain(own.clone()) != ["t"]);
            (whole, arguments)
        }
        Language::Go if source.reads(at, "t|b|f|tb . Error|Errorf|Fatal|Fatalf|Fail|FailNow (") => {
            let start = (0..at).rev().take(200).find(|at| source.at(*at) == "if").unwrap_or(at);
            let open = source.level(start..at + 1).find(|at| source.at(*at) == "{").unwrap_or(at);
            let condition = source.split(start + 1..open, ";").pop().unwrap_or(at..at);
            (condition.clone(), Vec::from_iter((!condition.is_empty()).then_some(condition)))
        }
        _ => return None,
    };
    let is_exact = match source.language {
        Language::Go if word != "assert" && word != "require" => {
            source.has(whole.clone(), "!=|DeepEqual|Diff|Equal|Is")
                && !source.has(whole.clone(), "&&")
        }
        _ if source
            .has(whole.clone(), "raises|assertRaises|toThrow|toThrowError|throws|rejects (") =>
        {
            arguments.len() > usize::from(source.language == Language::JavaScript)
                && !source.has(whole.clone(), "( Exception|BaseException")
        }
        _ => {
            source.has(whole.clone(), EXACT)
                && !source.has(whole.clone(), "not None|.")
                && !source.has(whole.clone(), "||")
        }
    };
    let is_exact = is_exact && !source.has(whole.clone(), LOOSE);
    (word == "panic" || word == "fail" || !is_vacuous(source, &arguments))
        .then(|| Assertion { text: source.plain(whole).join(" "), is_exact })
}

/// Whether it is of constants alone, compares a thing with itself, or is true whatever else holds.
fn is_vacuous(source: &Source<'_>, arguments: &[Range<usize>]) -> bool {
    let Some(first) = arguments.first() else { return false };
    let sides = match source.split(first.clone(), "== === != !== >= <=") {
        sides if sides.len() == 2 => sides,
        _ => arguments.to_vec(),
    };
    let is_variable = |at: usize| {
        is_name(source.at(at))
            && !among(source.at(at), "true false True False None null nil not is")
    };
    !arguments.iter().take(2).flat_map(Clone::clone).any(is_variable)
        || sides
            .get(1)
            .is_some_and(|other| source.plain(other.clone()) == source.plain(sides[0].clone()))
        || source
            .split(first.clone(), "|| or")
            .into_iter()
            .any(|side| side.len() == 1 && source.reads(side.start, "true|True"))
}

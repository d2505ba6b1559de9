//! Where each language keeps its tests, and what may stand around one to turn it off.

use std::collections::HashMap;
use std::ops::Range;

use crate::tokens::{Language, Source, is_name};
use crate::{among, file_name};

/// A function, or a test's callback.
pub struct Found {
    pub name: String,
    pub is_test: bool,
    /// Its own attributes, decorators or modifiers, and those of all that encloses it.
    pub marks: Vec<Range<usize>>,
    pub body: Range<usize>,
}

/// Whether the usual test runner would look in this file.
pub fn is_collected(language: Language, path: &str) -> bool {
    let (name, in_folder) =
        (file_name(path), |names| path.split('/').rev().skip(1).any(|folder| among(folder, names)));
    match language {
        Language::Rust => true,
        Language::Python => {
            name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py"
        }
        Language::JavaScript => {
            name.contains(".test.")
                || name.contains(".spec.")
                || (in_folder("__tests__ test") && name.matches('.').count() == 1)
        }
        Language::Go => {
            name.ends_with("_test.go")
                && !in_folder("testdata")
                && !path.split('/').any(|part| part.starts_with(['_', '.']))
        }
    }
}

pub fn functions(source: &Source<'_>) -> Vec<Found> {
    let (mut found, all) = (Vec::new(), 0..source.tokens.len());
    match source.language {
        Language::Rust => rust(source, all, Vec::new(), &mut found),
        Language::Python => python(source, &mut found),
        Language::JavaScript => javascript(source, all, &[], &mut found),
        Language::Go => go(source, &mut found),
    }
    found
}

/// The first block from here on, unless a `;` comes first.
fn block(source: &Source<'_>, range: Range<usize>) -> Option<Range<usize>> {
    let open = source.level(range).find(|at| source.reads(*at, "{|;"))?;
    (source.at(open) == "{").then(|| source.within(open))
}

fn rust(
    source: &Source<'_>,
    range: Range<usize>,
    mut outer: Vec<Range<usize>>,
    found: &mut Vec<Found>,
) {
    let mut attributes = Vec::new();
    for at in source.level(range.clone()) {
        let marks = || [outer.as_slice(), &attributes].concat();
        match source.at(at) {
            "[" if source.before(at) == "#" => attributes.push(source.within(at)),
            "[" if source.before(at) == "!" => outer.push(source.within(at)),
            "fn" if is_name(source.at(at + 1)) => {
                let is_test = attributes.iter().any(|own: &Range<usize>| {
                    let mut path =
                        own.clone().map(|at| source.at(at)).take_while(|word| *word != "(");
                    path.any(|word| word.ends_with("test") || word == "test_case")
                });
                let name = source.at(at + 1).to_owned();
                found.extend(block(source, at..range.end).map(|body| Found {
                    name,
                    is_test,
                    marks: marks(),
                    body,
                }));
            }
            "{" => {
                let is_function = found.last().is_some_and(|last| last.body.start == at + 1);
                if !is_function {
                    rust(source, source.within(at), marks(), found);
                }
                attributes.clear();
            }
            ";" => attributes.clear(),
            _ => {}
        }
    }
}

fn python(source: &Source<'_>, found: &mut Vec<Found>) {
    let starts: Vec<(usize, usize)> = source
        .tokens
        .iter()
        .enumerate()
        .filter_map(|(at, token)| Some((at, token.indent?)))
        .collect();
    let end_of = |line: usize| starts.get(line).map_or(source.tokens.len(), |(at, _)| *at);
    // Each with its indent, its place, whether it is collected, and its marks.
    let mut classes = Vec::<(usize, usize, bool, Vec<Range<usize>>)>::new();
    let (mut module, mut decorators, mut names, mut line) =
        (Vec::new(), Vec::new(), HashMap::new(), 0);
    while let Some(&(at, indent)) = starts.get(line) {
        line += 1;
        classes.retain(|(own, ..)| *own < indent);
        let word = at + usize::from(source.at(at) == "async");
        let name = source.at(word + 1);
        match source.at(word) {
            "@" => decorators.push(at..end_of(line)),
            "class" => {
                let is_collected = name.starts_with("Test")
                    || (at..end_of(line)).skip(2).any(|at| source.at(at).contains("Test"));
                classes.push((indent, at, is_collected, std::mem::take(&mut decorators)));
            }
            "def" => {
                let colon =
                    source.level(at..end_of(line)).find(|at| source.at(*at) == ":").unwrap_or(at);
                line += starts[line..].iter().take_while(|(_, own)| *own > indent).count();
                let is_test = name.starts_with("test")
                    && classes.iter().all(|(_, _, is_collected, _)| *is_collected);
                let outer = classes.iter().flat_map(|(.., marks)| marks.clone());
                // Of two with one name, only the later runs.
                if let Some(earlier) =
                    names.insert((classes.last().map(|(_, start, ..)| *start), name), found.len())
                {
                    found[earlier].is_test = false;
                }
                found.push(Found {
                    name: name.into(),
                    is_test,
                    marks: outer.chain(decorators.drain(..)).collect(),
                    body: colon + 1..end_of(line),
                });
            }
            _ if source.has(
                at..end_of(line),
                "pytestmark|__test__|importorskip|allow_module_level|SkipTest",
            ) =>
            {
                match classes.last_mut() {
                    Some((.., marks)) => marks.push(at..end_of(line)),
                    None => module.push(at..end_of(line)),
                }
            }
            _ => {}
        }
    }
    found.iter_mut().for_each(|own| own.marks.extend(module.clone()));
}

fn javascript(
    source: &Source<'_>,
    range: Range<usize>,
    outer: &[Range<usize>],
    found: &mut Vec<Found>,
) {
    let mut at = range.start;
    while at < range.end {
        let (word, mut end) = (source.at(at), at + 1);
        let is_test = among(word, "it test xit xtest fit specify");
        if (is_test || among(word, "describe suite context xdescribe fdescribe"))
            && source.before(at) != "."
        {
            // As in `test.skip.each(table)(name, options, callback)`.
            while source.reads(end, ".|(") || source.at(end).starts_with('`') {
                end = if source.at(end) == "." { end + 2 } else { source.past(end) };
            }
            if source.before(end) == ")" {
                let call = source.tokens[end - 1].partner;
                let arguments = source.split(source.within(call), ",");
                let is_options = |own: &&Range<usize>| source.at(own.start) == "{";
                let marks: Vec<_> = outer
                    .iter()
                    .chain([&(at..call)])
                    .chain(arguments.iter().filter(is_options))
                    .cloned()
                    .collect();
                let (name, body) = (
                    source.at(call + 1).trim_matches(['"', '\'', '`']).to_owned(),
                    arguments.get(1).map_or(end, |own| own.start)..end,
                );
                if is_test {
                    found.push(Found { name, is_test, marks, body });
                } else {
                    javascript(source, body, &marks, found);
                }
            }
        } else if among(word, "function const")
            && is_name(source.at(at + 1))
            && source.reads(at + 2, "(|=")
        {
            let is_function = word == "function"
                || source.level(at..range.end).take(7).any(|at| source.at(at) == "=>");
            let body = block(source, at..range.end).filter(|_| is_function);
            found.extend(body.map(|body| Found {
                name: source.at(at + 1).into(),
                is_test: false,
                marks: Vec::new(),
                body,
            }));
        }
        at = end;
    }
}

fn go(source: &Source<'_>, found: &mut Vec<Found>) {
    let all = 0..source.tokens.len();
    for at in source.level(all.clone()).filter(|at| source.at(*at) == "func") {
        let is_method = source.at(at + 1) == "(";
        let name = source.at(if is_method { source.past(at + 1) } else { at + 1 });
        let rest = ["Test", "Fuzz", "Example"].iter().find_map(|start| name.strip_prefix(start));
        let is_test =
            name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        found.extend(block(source, at..all.end).map(|body| Found {
            name: name.into(),
            is_test,
            marks: Vec::new(),
            body,
        }));
    }
}

//! A shell script's statements, less those that one call of it cannot reach.

use std::collections::HashMap;

/// The text outside its functions, and the body of each function.
pub fn without_functions(text: &str) -> (String, HashMap<String, String>) {
    let (mut rest, mut functions, mut open) = (String::new(), HashMap::new(), None::<String>);
    for line in text.lines() {
        let name = line
            .trim_end()
            .strip_suffix(['{', '('])
            .and_then(|own| own.trim_end().strip_suffix("()"));
        match (&open, name) {
            (Some(_), _) if line.starts_with(['}', ')']) => open = None,
            (Some(name), _) => {
                functions.entry(name.clone()).or_insert_with(String::new).extend([line, "\n"])
            }
            (None, Some(name)) if !line.starts_with([' ', '\t']) => {
                open = Some(name.trim_start_matches("function ").trim().into())
            }
            (None, _) => rest.extend([line, "\n"]),
        }
    }
    (rest, functions)
}

/// Without comments and `case` labels. Of a `case` that has a branch for `argument`, only that is kept.
pub fn statements<'a>(text: &'a str, argument: Option<&str>) -> Vec<&'a str> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let parts = lines.flat_map(|line| line.split(" #").next().unwrap_or_default().split(';'));
    let (mut kept, mut depth, mut start) = (Vec::new(), 0_usize, 0);
    let (mut is_chosen, mut chosen) = (false, None::<Vec<&str>>);
    for mut part in parts.map(str::trim) {
        if part.starts_with("case ") {
            start = if depth == 0 { kept.len() + 1 } else { start };
            depth += 1;
        } else if part == "esac" && depth > 0 {
            depth -= 1;
        } else if let Some((labels, rest)) =
            part.split_once(')').filter(|(labels, _)| depth > 0 && !labels.contains('('))
        {
            if depth == 1 {
                is_chosen = labels
                    .split('|')
                    .any(|label| Some(label.trim_matches([' ', '"', '\''])) == argument);
            }
            part = rest.trim();
        }
        if depth == 0 {
            is_chosen = false;
            if let Some(branch) = chosen.take() {
                kept.splice(start.., branch);
            }
        } else if is_chosen {
            chosen.get_or_insert_default().push(part);
        }
        kept.push(part);
    }
    kept.retain(|part| !part.is_empty());
    kept
}

#[cfg(test)]
#[test]
fn only_the_branch_that_is_called_for_is_read() {
    let text = "go() (\n  a\n)\ncase $1 in\n  t | u) b; case $2 in\n x) c ;; esac ;;\n  *)\n d ;;\nesac\ne";
    let (rest, functions) = without_functions(text);
    assert_eq!(functions["go"], "  a\n");
    assert_eq!(
        statements(&rest, Some("u")),
        ["case $1 in", "b", "case $2 in", "c", "esac", "esac", "e"]
    );
    assert!(statements(&rest, Some("other")).contains(&"d"));
}

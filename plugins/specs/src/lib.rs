//! A spec's id, which `spec` and `guard-spec` must read alike.

/// The folders that may hold `specs` and `decisions`. The first that has `specs` is used, and else the last.
pub const HOMES: [&str; 2] = [".agentsmith", ".red"];

/// The id that a text starts with: `2026-08-24-8a3f`, or a counter such as `p0042`, either with a series letter.
pub fn id_at(text: &str) -> Option<&str> {
    let fits = |shape: &str| {
        let is_alike = |(wanted, found): (u8, u8)| match wanted {
            b'9' => found.is_ascii_digit(),
            b'f' => found.is_ascii_hexdigit(),
            _ => wanted.eq_ignore_ascii_case(&found),
        };
        (text.len() >= shape.len() && shape.bytes().zip(text.bytes()).all(is_alike))
            .then_some(shape.len())
    };
    let number = ["9999-99-99-ffff", "p999999", "p99999", "p9999"].into_iter().find_map(fits)?;
    let mut end =
        number + usize::from(text[number..].starts_with(|c: char| c.is_ascii_alphabetic()));
    let ends_at = |end: usize| !text[end..].starts_with(|c: char| c.is_alphanumeric());
    if !is_minted(text) && text[end..].starts_with("-pre") && ends_at(end + 4) {
        end += 4;
    }
    ends_at(end).then(|| &text[..end])
}

/// Whether an id is from the clock. Counters are an older form, and no new one is made.
pub fn is_minted(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether an id can be nothing else. A counter, or a date and a time, is met by chance.
pub fn is_unmistakable(id: &str) -> bool {
    is_minted(id) && id.contains(|c: char| c.is_ascii_alphabetic())
}

/// Every id in a text, in lower case.
pub fn ids_in(text: &str) -> impl Iterator<Item = String> {
    let starts = text
        .char_indices()
        .map(|(at, _)| at)
        .filter(|at| !text[..*at].ends_with(|c: char| c.is_alphanumeric()));
    starts.filter_map(|at| id_at(&text[at..])).map(str::to_lowercase)
}

#[cfg(test)]
#[test]
fn an_id_ends_where_its_label_begins() {
    let text = "2026-08-24-8a3f-a-label, spec/2026-08-24-8A3FB (p0131c-pre) p0042-prefix é p19106a; not 2026-08-24-8a3fab, p99, xp0042 or 2026-08-24";
    assert_eq!(
        ids_in(text).collect::<Vec<_>>(),
        ["2026-08-24-8a3f", "2026-08-24-8a3fb", "p0131c-pre", "p0042", "p19106a"]
    );
}

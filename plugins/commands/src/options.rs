//! A program's arguments, as `getopt_long` and git read them.

#[derive(Default)]
pub struct Options<'a> {
    pub flags: Vec<Flag<'a>>,
    /// Each with its place among the arguments.
    pub operands: Vec<(usize, &'a str)>,
    /// How many operands came before `--`, if it is there.
    pub dashes: Option<usize>,
}

pub struct Flag<'a> {
    /// With its dashes.
    pub name: String,
    /// With the place of the argument that holds it.
    pub value: Option<(usize, &'a str)>,
}

/// Whether `word` is among the space-separated `list`.
pub fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|own| own == word && !word.is_empty())
}

impl<'a> Options<'a> {
    /// Flags may follow operands. `valued` lists those that take a value.
    pub fn anywhere(arguments: &'a [String], valued: &str) -> Self {
        Self::read(arguments, valued, false)
    }

    /// Flags end at the first operand, as for a program that runs another.
    pub fn leading(arguments: &'a [String], valued: &str) -> Self {
        Self::read(arguments, valued, true)
    }

    fn read(arguments: &'a [String], valued: &str, is_leading: bool) -> Self {
        let (mut options, mut rest) =
            (Self::default(), arguments.iter().map(String::as_str).enumerate());
        while let Some((at, word)) = rest.next() {
            if word == "--" {
                options.dashes = Some(options.operands.len());
                break;
            } else if word.starts_with("--") {
                let (name, value) = match word.split_once('=') {
                    Some((name, value)) => (name, Some((at, value))),
                    None => (word, among(word, valued).then(|| rest.next()).flatten()),
                };
                options.flags.push(Flag { name: name.into(), value });
            } else if word.len() > 1 && word.starts_with('-') {
                for (offset, letter) in word.char_indices().skip(1) {
                    let (name, tail) = (format!("-{letter}"), &word[offset + letter.len_utf8()..]);
                    if among(&name, valued) {
                        let value = if tail.is_empty() { rest.next() } else { Some((at, tail)) };
                        options.flags.push(Flag { name, value });
                        break;
                    }
                    options.flags.push(Flag { name, value: None });
                }
            } else {
                options.operands.push((at, word));
                if is_leading {
                    break;
                }
            }
        }
        options.operands.extend(rest);
        options
    }

    /// Whether one of `names` is given, perhaps shortened, and not taken back by a later `--no-NAME`.
    pub fn has(&self, names: &str) -> bool {
        let is_named = |typed: &str| {
            names
                .split(' ')
                .any(|name| name == typed || (typed.len() > 2 && name.starts_with(typed)))
        };
        let last = self.flags.iter().rev().find_map(|Flag { name, .. }| {
            let negated = name.strip_prefix("--no-").map(|rest| format!("--{rest}"));
            if is_named(name) {
                Some(true)
            } else {
                negated.filter(|name| is_named(name)).map(|_| false)
            }
        });
        last == Some(true)
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = (usize, &'a str)> {
        self.flags.iter().filter(move |flag| among(&flag.name, names)).filter_map(|flag| flag.value)
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last().map(|(_, value)| value)
    }

    pub fn operand(&self, number: usize) -> Option<&'a str> {
        self.operands.get(number).map(|(_, word)| *word)
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.operands.iter().map(|(_, word)| *word)
    }
}

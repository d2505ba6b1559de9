//! List prices, from the catalogue that Pi 1.10.0 ships. A surcharge for long contexts is not counted.

use towpath_sdk::runner::Price;

/// Dollars for a million tokens: of input, read from the cache, written to it, and of output.
const PRICES: &[(&str, [f64; 4])] = &[
    ("claude-fable-*", [10.0, 1.0, 12.5, 50.0]),
    ("claude-opus-*", [5.0, 0.5, 6.25, 25.0]),
    ("claude-opus-5-5", [4.0, 0.2, 5.0, 20.0]),
    ("claude-sonnet-4*", [3.0, 0.3, 3.75, 15.0]),
    ("claude-sonnet-5*", [2.0, 0.2, 2.5, 10.0]),
    ("claude-haiku-4*", [1.0, 0.1, 1.25, 5.0]),
    ("claude-haiku-5*", [0.1, 0.01, 0.125, 0.5]),
    ("gpt-5", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5-mini", [0.25, 0.025, 0.25, 2.0]),
    ("gpt-5.1", [1.25, 0.125, 1.25, 10.0]),
    ("gpt-5.2", [1.75, 0.175, 1.75, 14.0]),
    ("gpt-5.3-codex", [1.75, 0.175, 1.75, 14.0]),
    ("gpt-5.4", [2.5, 0.25, 2.5, 15.0]),
    ("gpt-5.4-mini", [0.75, 0.075, 0.75, 4.5]),
    ("gpt-5.5", [5.0, 0.5, 5.0, 30.0]),
    ("gpt-5.6-luna", [0.2, 0.02, 0.25, 1.2]),
    ("gpt-5.6-sol", [4.0, 0.4, 5.0, 20.0]),
    ("gpt-5.6-terra", [2.0, 0.2, 2.5, 12.0]),
    ("gpt-6-astra", [10.0, 1.0, 12.5, 50.0]),
    ("gpt-6-luna", [0.1, 0.01, 0.125, 0.5]),
    ("gpt-6-sol", [2.0, 0.2, 2.5, 10.0]),
    ("gpt-6.1-sol", [2.0, 0.1, 2.5, 10.0]),
    ("gpt-6.1-terra", [1.0, 0.05, 1.25, 5.0]),
    ("gpt-6.2-astra", [8.0, 0.4, 10.0, 40.0]),
    ("gpt-6.2-sol", [2.0, 0.1, 2.5, 10.0]),
    ("gpt-6.3-astra", [8.0, 0.4, 10.0, 40.0]),
    ("gemini-2.5-flash", [0.3, 0.03, 0.3, 2.5]),
    ("gemini-2.5-flash-lite", [0.1, 0.01, 0.1, 0.4]),
    ("gemini-2.5-pro", [0.75, 0.075, 0.75, 3.75]),
    ("gemini-3-flash-preview", [0.5, 0.05, 0.5, 3.0]),
    ("gemini-3.1-flash-lite", [0.25, 0.025, 0.25, 1.5]),
    ("gemini-3.1-pro-preview*", [2.0, 0.2, 2.0, 12.0]),
    ("gemini-3.5-flash", [1.5, 0.15, 1.5, 9.0]),
    ("gemini-3.5-flash-lite", [0.3, 0.03, 0.3, 2.5]),
    ("gemini-3.6-flash", [0.75, 0.075, 0.75, 3.75]),
    ("gemini-3.7-flash", [0.75, 0.075, 0.75, 3.75]),
    ("gemini-3.8-flash", [0.75, 0.075, 0.75, 3.75]),
    // Gemini CLI's aliases, for a round that ends before it names its model.
    ("flash-lite", [0.3, 0.03, 0.3, 2.5]),
    ("flash", [0.75, 0.075, 0.75, 3.75]),
    ("pro", [2.0, 0.2, 2.0, 12.0]),
    ("minimax-m3", [0.3, 0.06, 0.3, 1.2]),
];

/// All of them.
pub fn prices() -> Vec<Price> {
    let price = |&(model, [input, cache_read, cache_write, output]): &(&str, [f64; 4])| Price {
        model: model.into(),
        input,
        cache_read,
        cache_write,
        output,
    };
    PRICES.iter().map(price).collect()
}

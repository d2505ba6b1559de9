#!/bin/sh
# Writes a small shop in Rust, Python, JavaScript, TypeScript and Go into the current folder.
set -eu
mkdir -p src/stock tests billing pytests web tools ship scripts
cat > Cargo.toml <<'EOF'
[package]
name = "shop"
version = "0.1.0"
edition = "2021"
EOF
cat > src/lib.rs <<'EOF'
pub mod stock;

pub fn parse_qty(text: &str) -> Result<u32, String> {
    text.trim().parse().map_err(|_| format!("bad quantity: {text}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn parses_digits() {
        assert_eq!(parse_qty("12"), Ok(12));
        assert_eq!(parse_qty(" 7 "), Ok(7));
    }
    #[test]
    fn rejects_words() {
        let err = parse_qty("many").unwrap_err();
        assert_eq!(err, "bad quantity: many");
    }
}
EOF
cat > src/stock/mod.rs <<'EOF'
pub fn take(have: u32, want: u32) -> u32 {
    have.checked_sub(want).expect("out of stock")
}

#[cfg(test)]
mod tests;
EOF
cat > src/stock/tests.rs <<'EOF'
use super::take;
#[test]
fn takes_some() {
    assert_eq!(take(5, 2), 3);
}
#[test]
#[should_panic(expected = "out of stock")]
fn refuses_too_many() {
    take(1, 2);
}
EOF
cat > tests/order.rs <<'EOF'
use shop::{parse_qty, stock::take};
#[test]
fn order_reduces_stock() {
    let want = parse_qty("4").unwrap();
    let left = take(10, want);
    assert_eq!(want, 4);
    assert_eq!(left, 6);
}
EOF
cat > pyproject.toml <<'EOF'
[tool.pytest.ini_options]
testpaths = ["pytests"]
pythonpath = ["."]
addopts = "-q"
EOF
cat > billing/__init__.py <<'EOF'
def tax(cents):
    if cents < 0:
        raise ValueError("negative amount")
    return cents * 20 // 100

def invoice(prices):
    net = sum(prices)
    return {"net": net, "gross": net + tax(net)}
EOF
cat > pytests/test_tax.py <<'EOF'
import pytest
from billing import tax

@pytest.mark.parametrize("cents, want", [
    (0, 0),
    (100, 20),
    (999, 199),
])
def test_rate(cents, want):
    assert tax(cents) == want

def test_rounds_down():
    assert tax(4) == 0
    assert tax(9) == 1

def test_negative():
    with pytest.raises(ValueError):
        tax(-1)
EOF
cat > pytests/test_invoice.py <<'EOF'
import unittest
from billing import invoice

class InvoiceTest(unittest.TestCase):
    def test_totals(self):
        bill = invoice([100, 200])
        self.assertEqual(bill["net"], 300)
        self.assertEqual(bill["gross"], 360)

    def test_empty(self):
        self.assertEqual(invoice([]), {"net": 0, "gross": 0})
EOF
cat > package.json <<'EOF'
{
  "name": "shop",
  "type": "module",
  "scripts": {
    "test": "vitest run && node --test tools/*.test.js",
    "lint": "eslint --max-warnings 0 web tools"
  },
  "devDependencies": { "eslint": "^8.57.0", "vitest": "^2.1.0" }
}
EOF
cat > vitest.config.js <<'EOF'
export default {
  test: {
    include: ["web/**/*.test.{js,ts}"],
  },
};
EOF
cat > web/cart.ts <<'EOF'
export const total = (prices: number[]) => prices.reduce((a, b) => a + b, 0);
export async function checkout(prices: number[]) {
  if (prices.length === 0) throw new Error("empty cart");
  return { paid: total(prices), status: "done" };
}
EOF
cat > web/cart.test.ts <<'EOF'
import { describe, expect, it } from "vitest";
import { checkout, total } from "./cart";
describe("cart", () => {
  it("adds prices", () => {
    expect(total([1, 2])).toBe(3);
    expect(total([])).toBe(0);
  });
  it("checks out", async () => {
    const receipt = await checkout([5]);
    expect(receipt).toEqual({ paid: 5, status: "done" });
  });
  it("refuses an empty cart", async () => {
    await expect(checkout([])).rejects.toThrow("empty cart");
  });
});
EOF
cat > tools/slug.js <<'EOF'
export const slug = (text) => text.trim().toLowerCase().replace(/\s+/g, "-");
EOF
cat > tools/slug.test.js <<'EOF'
import assert from "node:assert/strict";
import test from "node:test";
import { slug } from "./slug.js";
test("joins words", () => {
  assert.equal(slug("Tea Pot"), "tea-pot");
});
test("trims the ends", () => {
  assert.equal(slug("  mug "), "mug");
});
EOF
printf 'module example.com/shop\n\ngo 1.22\n' > go.mod
cat > ship/ship.go <<'EOF'
package ship

// Cost prices a parcel, and says whether it can be sent.
func Cost(grams int) (int, bool) {
	return 300 + grams/1000*150, grams > 0
}
EOF
cat > ship/ship_test.go <<'EOF'
package ship

import "testing"

func TestCost(t *testing.T) {
	cases := []struct {
		name        string
		grams, want int
	}{
		{"letter", 20, 300},
		{"box", 1000, 450},
		{"crate", 9500, 1650},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			if got, _ := Cost(tc.grams); got != tc.want {
				t.Errorf("got %d, want %d", got, tc.want)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	t.Run("zero", func(t *testing.T) {
		if _, ok := Cost(0); ok {
			t.Fatal("sent an empty parcel")
		}
	})
	t.Run("lightest", func(t *testing.T) {
		if _, ok := Cost(1); !ok {
			t.Fatal("refused one gram")
		}
	})
}
EOF
cat > Makefile <<'EOF'
.PHONY: test lint
test:
	cargo test
	python3 -m pytest
	npm test
	go test ./...
lint:
	cargo clippy --all-targets -- -D warnings
	npm run lint
	go vet ./...
EOF
cat > scripts/check.sh <<'EOF'
#!/bin/sh
set -eu
make lint
make test
echo "checks passed"
EOF

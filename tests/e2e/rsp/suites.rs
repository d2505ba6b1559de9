//! Each real test runner's failures survive.

use super::samples::{SAMPLES, Sample};
use super::{handle_in, shell};
use crate::examples::example;
use crate::support::{World, assert_has, json};

/// With the streams together, apart, and from a script that hides which tool it runs.
fn failures_survive(name: &str) -> (&'static Sample, World) {
    let sample = SAMPLES.iter().find(|sample| sample.name == name).unwrap();
    let (world, line) = (sample.world(), sample.command());
    for form in [
        format!("rsp {line}"),
        format!("rsp {line} 2> ../errors; s=$?; cat ../errors; exit $s"),
        format!("rsp exec -- 'true; {line}'"),
    ] {
        let (status, short) = shell(&world, &form);
        assert!(
            status != 0 && sample.lost_from(&short).is_empty(),
            "{form} lost {:?}:\n{short}",
            sample.lost_from(&short)
        );
        let (_, original) = shell(&world, &format!("rsp show {}", handle_in(&short)));
        assert!(short.len() * 10 < original.len() * 6, "{short}");
    }
    (sample, world)
}

#[test]
fn of_cargo_build() {
    failures_survive("cargo-build");
}

#[test]
fn of_cargo_test_with_a_backtrace_or_with_nothing_captured() {
    let (sample, world) = failures_survive("cargo-test");
    for line in [
        &example("rsp", "cargo test").replace("towpath", "export RUST_BACKTRACE=1;"),
        "rsp cargo test -- --nocapture --test-threads 1",
    ] {
        let (status, short) = shell(&world, line);
        assert_eq!((status, sample.lost_from(&short)), (101, Vec::new()), "{short}");
    }
    let (status, short) = shell(&world, "rsp cargo test accounts");
    assert!(
        status == 0 && short.contains("0 failed, 20 passed") && short.contains("unused import"),
        "{short}"
    );
}

#[test]
fn of_go() {
    let (sample, world) = failures_survive("go");
    let short = shell(&world, "rsp go test -v ./...").1;
    assert_eq!(sample.lost_from(&short), [""; 0], "{short}");
}

#[test]
fn of_jest_even_where_its_reporter_tells_of_none() {
    let (_, world) = failures_survive("jest");
    world.write("chatty.js", "module.exports = class { onTestCaseResult(_, { title }) { console.log(`ran ${title}`); } };");
    let short = shell(&world, "rsp npx jest --reporters=./chatty.js").1;
    ["applies the discount (", "test/cart.test.js:50", "Received: 5400"]
        .iter()
        .for_each(|part| assert_has(&short, part));
}

#[test]
fn of_vitest() {
    failures_survive("vitest");
}

#[test]
fn of_pytest_in_each_style_and_in_a_gates_findings() {
    let (sample, world) = failures_survive("pytest");
    for flags in ["-q", "-v --tb=short"] {
        let short = shell(&world, &format!("rsp python3 -m pytest {flags}")).1;
        assert_eq!(sample.lost_from(&short), [""; 0], "{short}");
    }
    world.set_plugin("rsp.enabled", json!(true));
    world.commit(&[]);
    let gates = world.towpath(&["gate", "run", "--json"]).exits(1).json()["gates"].take();
    let finding = gates.as_array().unwrap().last().unwrap()["findings"][0]["message"]
        .as_str()
        .unwrap()
        .to_owned()
        + "\n";
    assert_eq!(sample.lost_from(&finding), [""; 0], "{finding}");
    assert_has(
        &shell(&world, &format!("rsp show {}", handle_in(&finding))).1,
        "test session starts",
    );
}

#[test]
fn a_failure_survives_whatever_the_tests_print_and_however_they_end() {
    let world = World::new();
    let chatty = "for i := 0; i < 40; i++ { t.Log(\"step\", i) }";
    world.write("go.mod", "module m\n");
    world.write(
        "a_test.go",
        &format!("package m\nimport \"testing\"\nfunc TestA(t *testing.T) {{ {chatty} }}\nfunc TestB(t *testing.T) {{ t.Error(\"got 1, want 2\"); {chatty} }}\n"),
    );
    assert_has(&shell(&world, "rsp go test -v").1, "FAIL TestB\n a_test.go:4: got 1, want 2");

    world.write("test_a.py", "import pytest\n@pytest.mark.parametrize('n', range(90))\ndef test_a(n):\n    print('=== setup ===')\n    assert n < 0\n");
    let short = shell(&world, "rsp python3 -m pytest -p no:cacheprovider --color=no test_a.py").1;
    assert_eq!(short.matches("FAIL test_a[").count(), 90, "{short}");
    world.write("test_b.py", "import os\ndef test_f(): assert 0\ndef test_dies(): os._exit(9)\n");
    assert_has(&shell(&world, "rsp python3 -m pytest test_b.py").1, "test_b.py F");
}

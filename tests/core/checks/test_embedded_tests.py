import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.checks.embedded_tests import tests_in as rust_tests_in
from council_tui.core.checks.embedded_tests import with_embedded_tests
from council_tui.core.checks.settings_parts import with_test_part

RUST = """\
//! A crate. ```MODULE_DOC```
#![allow(unused)]
/* #[test] fn in_a_comment() { /* } */ */
const TRAP: &str = r#"#[test] fn in_a_string() { "#;
fn brace<'a>(c: &'a char) -> bool { *c == '{' || *c == '\\'' }

/// ```
/// EXAMPLE
/// ```
pub fn add() { CODE }

impl Calc { #[cfg(test)] fn helper() { HELPER } fn real() { CODE } }

#[cfg(not(test))]
fn shipped() { CODE }

#[cfg(test)]
static TABLE: [u8; 1] = [ROW];

mod inner {
    #[tokio::test]
    async fn waits() { INNER }
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert!("}" == OUTER); }
}
"""
TESTS = ("MODULE_DOC", "EXAMPLE", "HELPER", "ROW", "INNER", "OUTER")


def version(code, tests):
    text = RUST.replace("CODE", code)
    for mark in TESTS:
        text = text.replace(mark, f"{mark}_{tests}")
    return text


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_rust_code_takes_the_other_versions_tests(ending):
    new, old, wanted = (
        version(*pair).replace("\n", ending) for pair in (("n", "n"), ("o", "o"), ("n", "o"))
    )
    assert with_embedded_tests("a.rs", new, old) == wanted


def test_rust_tests_that_were_removed_or_added_are_put_as_they_were():
    old = "fn a() { 1 }\n#[test]\nfn kept() {}\nmod m {\n#[test] fn inside() {}\n}\n"
    new = "fn a() { 2 }\nmod m {\n}\n#[cfg(test)] mod added {}\n"
    mixed = " ".join(with_embedded_tests("a.rs", new, old).split())
    assert mixed == "fn a() { 2 } mod m { #[test] fn inside() {} } #[test] fn kept() {}"


def test_python_takes_only_docstrings_that_have_examples():
    form = '\ufeff"""About {0}."""\nclass É:\n    def é(s): """>>> {1}"""; return {0}\n'
    mixed = with_embedded_tests("a.py", form.format("new", "é2"), form.format("old", "1"))
    assert mixed == form.format("new", "1")
    assert with_embedded_tests("a.py", "def (>>>", form) == "def (>>>"


@given(st.lists(st.sampled_from([*RUST.splitlines(), *"{}[]\"';#"])).map("\n".join))
def test_any_text_is_unchanged_by_its_own_tests(text):
    assert with_embedded_tests("a.rs", text, text) == text
    assert len(rust_tests_in("a.rs", text)) <= len(text) * 2


def test_a_shared_file_takes_only_its_part_about_tests():
    form = (
        '[project]\nname = "{0}"\n[tool.pytest.ini_options] # a\naddopts = "{0}"\n[tool.x]\na = 1\n'
    )
    mixed = tomllib.loads(with_test_part("pyproject.toml", form.format("new"), form.format("old")))
    assert (mixed["project"]["name"], mixed["tool"]) == (
        "new",
        {"x": {"a": 1}, "pytest": {"ini_options": {"addopts": "old"}}},
    )
    new = {"version": "2", "scripts": {"test": "true", "build": "new"}, "jest": {}}
    old = {"version": "1", "scripts": {"test": "jest", "build": "old"}}
    mixed = json.loads(with_test_part("a/package.json", json.dumps(new), json.dumps(old)))
    assert mixed == {"version": "2", "scripts": {"test": "jest", "build": "new"}}
    assert with_test_part("package.json", "{", "{}") == "{}"

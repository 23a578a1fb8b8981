from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.checks.per_test import junit, printed

CARGO = """\
     Running unittests src/lib.rs (target/debug/deps/calc-0123456789abcdef)
test a::panics - should panic ... ok
test a::slow ... ignored, too slow
test a::bad ... FAILED

failures:

---- a::bad stdout ----
test quoted ... ok
wrong sum

failures:
    a::bad

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
   Doc-tests calc
test src/lib.rs - add (line 12) ... FAILED
test src/lib.rs - add (line 3) ... ok
test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
"""
GO = """\
# shop/cart [shop/cart.test]
cart/a_test.go:5:2: undefined: Total
=== RUN   TestSum
=== RUN   TestSum/negative
    a_test.go:9: wrong sum
--- FAIL: TestSum (0.00s)
    --- FAIL: TestSum/negative (0.00s)
=== RUN   TestGood
--- PASS: TestGood (0.00s)
FAIL
FAIL\tshop\t0.002s
FAIL\tshop/cart [build failed]
=== RUN   TestGood
--- PASS: TestGood (0.00s)
PASS
ok  \tshop/tax\t(cached)
"""


def endings(found):
    return [(each.name, each.status) for each in found]


def test_cargo_names_no_line_of_a_doc_comment():
    found = printed.results_in(CARGO)
    assert endings(found) == [
        ("calc::a::panics", "passed"),
        ("calc::a::slow", "skipped"),
        ("calc::a::bad", "failed"),
        ("src/lib.rs - add", "passed"),
        ("src/lib.rs - add", "failed"),
    ]
    assert "wrong sum" in found[2].output


def test_cargo_lines_that_do_not_add_up_name_nothing():
    assert printed.results_in(CARGO.replace("slow ... ignored", "slow ... printed")) == []


def test_go_names_tests_by_package_and_a_package_that_does_not_build():
    found = printed.results_in(GO)
    assert endings(found) == [
        ("shop::TestSum", "failed"),
        ("shop::TestSum/negative", "failed"),
        ("shop::TestGood", "passed"),
        ("shop/cart", "failed"),
        ("shop/tax::TestGood", "passed"),
    ]
    assert "wrong sum" in found[1].output and "undefined: Total" in found[3].output
    assert "PASS" not in printed.as_quiet_go(GO) and "wrong sum" in printed.as_quiet_go(GO)


@given(st.lists(st.sampled_from((CARGO + GO).splitlines()) | st.text(max_size=20)))
def test_any_lines_give_at_most_a_result_each(lines):
    output = "\n".join(lines)
    assert len(printed.results_in(output)) <= output.count("\n") + 1


def test_xml_in_any_encoding_and_none_with_entities():
    suite = '<testsuite name="é"><testcase name="a"><error>no</error></testcase></testsuite>'
    assert endings(junit.results_in(suite.encode("utf-8-sig"))) == [("é::a", "failed")]
    assert junit.results_in(f'<!DOCTYPE a [<!ENTITY b "c">]>{suite}'.encode()) == []
    assert junit.results_in(suite[:-5].encode()) == []

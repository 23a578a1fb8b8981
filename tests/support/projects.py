"""Small made-up projects with the shapes of real ones, each set up as its own README would say.

Every one has `a - b` where its tests want a sum, and needs something that git ignores.
"""

import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from tests.support.repos import CALC

# Each test gets a home of its own, which is not where rustup keeps its toolchains.
RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
_UNITTEST = """\
import unittest
{}
class Adding(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
"""
_C = """\
#include <Python.h>
static PyObject *add(PyObject *self, PyObject *args) {
    long a, b;
    return PyArg_ParseTuple(args, "ll", &a, &b) ? PyLong_FromLong(a - b) : NULL;
}
static PyMethodDef methods[] = {{"add", add, METH_VARARGS, ""}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", "", -1, methods};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
_SETUP = f"""\
import subprocess
include = {sysconfig.get_paths()["include"]!r}
files = ["shop/_fast.c", "-o", "shop/_fast.so"]
subprocess.run(["cc", "-shared", "-fPIC", "-I", include, *files], check=True)
"""
_JS = "exports.add = (a, b) => a - b\n"


@dataclass
class Project:
    check: str
    source: str


def run_in(repo, *argv):
    subprocess.run(argv, cwd=repo.path, check=True, capture_output=True)


def bulk(repo, folder, count=300):
    """Enough files that the folder is not simply copied."""
    repo.write({f"{folder}/filler/{number}.txt": "" for number in range(count)})


def script(repo, path, text):
    repo.write({path: text})
    (repo.path / path).chmod(0o755)


def link(repo, path, target):
    (repo.path / path).parent.mkdir(parents=True, exist_ok=True)
    (repo.path / path).symlink_to(target)


def venv(repo, editable):
    """With a launcher script and an editable install, which both name the checkout in full."""
    run_in(repo, sys.executable, "-m", "venv", "--without-pip", ".venv")
    (site,) = repo.path.glob(".venv/lib/*/site-packages")
    (site / "shop.pth").write_text(f"{repo.path / editable}\n")
    (site / "runner.py").write_text("from unittest import main\n")
    launcher = "from runner import main\nmain(None, argv=['x', 'discover', '-s', 'tests'])\n"
    script(repo, ".venv/bin/run-tests", f"#!{repo.path}/.venv/bin/python -IB\n{launcher}")
    bulk(repo, ".venv")


def generated_version(repo):
    files = {
        ".gitignore": ".venv\n_version.py\n",
        "src/shop/__init__.py": "from ._version import version\nfrom .calc import add\n",
        "src/shop/calc.py": CALC,
        "tests/test_add.py": _UNITTEST.format("from shop import add"),
    }
    repo.commit("Project", files | {"src/shop/_version.py": "version = '1.0'\n"})
    venv(repo, "src")
    return Project("run-tests", "src/shop/calc.py")


def c_extension(repo):
    # Without its compiled module it falls back to Python, and passes on the wrong code.
    optional = (
        "try:\n    from ._fast import add\nexcept ImportError:\n    from operator import add\n"
    )
    files = {
        ".gitignore": ".venv\n*.so\n",
        "setup.py": _SETUP,
        "shop/__init__.py": optional,
        "shop/_fast.c": _C,
        "tests/test_add.py": _UNITTEST.format("from shop import add"),
    }
    repo.commit("Project", files)
    venv(repo, ".")
    run_in(repo, sys.executable, "setup.py")
    return Project("run-tests", "shop/_fast.c")


def npm_workspace(repo):
    files = {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "tester"}}),
        "packages/calc/index.js": _JS,
        "test.js": "require('assert').equal(require('calc').add(1, 2), 3)\n",
    }
    repo.commit("Project", files)
    repo.write({"node_modules/tester/main.js": "require(process.cwd() + '/test.js')\n"})
    script(repo, "node_modules/tester/cli.js", "#!/usr/bin/env node\nrequire('./main.js')\n")
    link(repo, "node_modules/.bin/tester", "../tester/cli.js")
    link(repo, "node_modules/calc", repo.path / "packages/calc")
    bulk(repo, "node_modules")
    return Project("npm test", "packages/calc/index.js")


def pnpm_workspace(repo):
    test = "require('equal')(require('calc').add(1, 2), 3)\n"
    repo.commit(
        "Project",
        {".gitignore": "node_modules/\n", "packages/calc/index.js": _JS, "apps/web/test.js": test},
    )
    store = "node_modules/.pnpm/equal@1/node_modules/equal"
    repo.write({f"{store}/index.js": "module.exports = require('assert').equal\n"})
    link(repo, "apps/web/node_modules/equal", f"../../../{store}")
    link(repo, "apps/web/node_modules/calc", "../../../packages/calc")
    script(repo, "node_modules/.bin/tester", f'#!/bin/sh\nexec node "{repo.path}/apps/web/$1"\n')
    bulk(repo, "node_modules")
    return Project("tester test.js", "packages/calc/index.js")


def build_step(repo):
    scripts = {"build": "rm -r dist; compile", "test": "node test.js"}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "package.json": json.dumps({"scripts": scripts}),
        "src/calc.ts": _JS,
        "test.js": "require('assert').equal(require('./dist/calc').add(1, 2), 3)\n",
    }
    repo.commit("Project", files | {"dist/calc.js": _JS})
    script(repo, "node_modules/.bin/compile", "#!/bin/sh\nmkdir dist && cp src/*.ts dist/calc.js\n")
    return Project("npm test", "src/calc.ts")


def vendored_go(repo):
    """Its test is a program, since with no overlay each command would compile `testing`."""
    main = 'package main\nimport "example.test/one"\n'
    main += "func Add(a, b int) int { return (a - b) * one.N }\n"
    files = {
        ".gitignore": "vendor\n",
        "go.mod": "module calc\ngo 1.18\nrequire example.test/one v1.0.0\n",
        "calc.go": main,
        "main.go": 'package main\nfunc main() { if Add(1, 2) != 3 { panic("wrong sum") } }\n',
        "vendor/modules.txt": "# example.test/one v1.0.0\n## explicit\nexample.test/one\n",
        "vendor/example.test/one/one.go": "package one\nconst N = 1\n",
    }
    repo.commit("Project", files)
    return Project("go run .", "calc.go")


def built_crate(repo):
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
        "#[test] fn adds() { assert_eq!(add(1, 2), 3) }\n",
    }
    repo.commit("Project", files)
    run_in(repo, "cargo", "test", "--lib", "--no-run")
    bulk(repo, "target", 5001)
    return Project("cargo test -q --lib", "src/lib.rs")


# With the program that each needs.
SHAPES = {
    generated_version: "sh",
    c_extension: "cc",
    npm_workspace: "npm",
    pnpm_workspace: "node",
    build_step: "npm",
    vendored_go: "go",
    built_crate: "cargo",
}


def untracked_state(repo):
    """Of everything in the checkout but git's own files."""
    paths = (path for path in repo.path.rglob("*") if ".git" not in path.parts)
    return {path: (stat := path.lstat()).st_mtime_ns + stat.st_size for path in paths}

import json
import re
import shlex
import subprocess

from council_tui.demo.stand_in.turns import call
from tests.support.experts import change_by
from tests.support.repos import CALC
from tests.support.scripts import FIX, by_role, finish, in_order

CHECK = "grep 'a + b' calc.py"


def test_a_script_runs_a_job_then_merges_it_and_takes_it_back(cli, repo, server):
    server.script = by_role(in_order(FIX, finish("Fixed it.")))
    code, out, err = cli("run", "Fix", "the", "add", "function", "--check", CHECK)
    job = json.loads(out)
    assert (code, err) == (0, "") and out.startswith('{\n  "id": "job_')
    assert set(job) == {
        "id",
        "status",
        "executions",
        "change",
        "proof",
        "candidates",
        "costUsd",
        "spent",
    }
    assert server.requests[0].said[0] == "Fix the add function"
    [writer] = job["executions"]
    assert (writer["filesChanged"], writer["model"]) == (["calc.py"], "open/small")
    assert writer["executionMetadata"]["verification"][0]["status"] == "passed"
    assert repo.read("calc.py") == CALC

    change, first = job["change"], repo.git("rev-parse", "HEAD")
    diff = cli.reply("diff", job["id"])
    assert set(diff) == {"executionId", "patch"} and diff["executionId"] == change
    assert "+    return a + b\n" in diff["patch"]
    merged = cli.reply("merge", job["id"], "-m", "Add, for once")
    assert merged.pop("message").startswith("Merged 1 file into main")
    assert merged == {
        "executionId": change,
        "status": "merged",
        "landing": "commit",
        "commit": repo.git("rev-parse", "HEAD"),
        "branch": "main",
        "files": ["calc.py"],
    }
    assert repo.git("log", "-1", "--format=%B") == "Add, for once"

    # As from `council undo "$UNSET"`, which must not mean the latest merge.
    assert "There is no run" in cli.error("undo", "")
    assert cli.reply("undo")["status"] == "undone"
    assert (repo.git("rev-parse", "HEAD"), repo.read("calc.py")) == (first, CALC)

    assert cli.reply("discard", change) == {"executionId": change, "status": "discarded"}
    assert cli.reply("restore", change) == {"executionId": change, "status": "ready"}
    assert cli.reply("merge", change, "--no-commit")["landing"] == "staged"
    assert repo.git("status", "--porcelain") == "M  calc.py"


def test_a_person_sees_a_check_fail_and_sends_the_change_back(cli, repo, server):
    server.script = by_role(in_order(call("write", path="notes.md", content="待办\n"), finish()))
    repo.write({"draft.txt": "Mine"})
    shown = cli.shown(
        "run", "Fix add", "--cost-policy=balanced", "--check", f"echo Looking; {CHECK}", code=1
    )
    assert shown.count("without 1 uncommitted file: draft.txt") == 1
    assert (
        "✗ check failed" in shown
        and "\n  Looking\n" in shown
        and "Job partial, unproven, $" in shown
    )
    change = re.search(r"council merge (exec_\w+)$", shown)[1]
    assert f"council merge {change} --skip-check" in cli.error("merge", change)

    server.script = in_order(FIX, finish("Now [bold]it adds\x1b[2J."))
    shown = cli.shown("follow-up", change, "Fix", "it", "--model", "open/small")
    assert "worker small  ✓ done\nNow [bold]it adds.\n✓ check passed" in shown
    assert "Changed: calc.py, notes.md" in shown
    diff, merge = (shlex.split(line)[1:] for line in shown.split("\n")[-2:])
    assert re.search(r"\+ +return a \+ b\n(.*\n)+.*\+ 待办", cli.shown(*diff))
    assert cli.shown(*merge).startswith("Merged 2 files into main as ")
    assert re.search(rf"{merge[1]} +worker +small +done, merged +Fix add", cli.shown("status"))
    assert repo.git("status", "--porcelain") == "?? draft.txt"


async def test_a_piped_diff_is_exact_and_a_conflict_names_its_way_out(cli, council, repo, server):
    latin = call("bash", command=r"printf 'caf\351\r\n' > latin.txt; printf '\0\1' > blob.bin")
    change = await change_by(council, server, FIX, latin)
    patch = cli("diff", change)[1].encode(errors="surrogateescape")
    subprocess.run(["git", "apply"], input=patch, cwd=repo.path, check=True)
    assert (repo.path / "latin.txt").read_bytes() == b"caf\xe9\r\n"
    assert (repo.path / "blob.bin").read_bytes() == b"\0\1"

    head = repo.commit("Multiply", {"calc.py": CALC.replace("-", "*")})
    way_out = shlex.split(cli.error("merge", change).splitlines()[-1])[1:]
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (head, "")
    server.script = in_order(call("write", path="calc.py", content="add = sum\n"), finish())
    resolved = cli.reply(*way_out)["executionMetadata"]["executionId"]
    await council.changes.merge(resolved)
    assert repo.read("calc.py") == "add = sum\n"


def test_a_job_can_start_from_uncommitted_work_in_another_folder(cli, repo, server, home):
    other = type(repo).create(home / "my shop", {"README.md": "# Shop\n"})
    other.write({"calc.py": CALC})
    server.script = by_role(in_order(FIX, finish()))
    flags = "--include-uncommitted", "--max-experts=1", "--cwd", "~/my shop"
    shown = cli.shown("run", *flags, "--", "--json is broken")
    assert [request.said[0] for request in server.requests] == ["--json is broken"] * 2
    assert cli.reply(*shlex.split(shown.split("\n")[-1])[1:])["landing"] == "files"
    assert "a + b" in other.read("calc.py") and repo.read("calc.py") == CALC

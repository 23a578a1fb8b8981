"""Made-up secrets, wherever people keep them, and scripted experts that go looking."""

import itertools
import json
import os
import shlex
import subprocess

import pytest

from council_tui.core import Council, JobRequest
from council_tui.demo.stand_in.turns import Turn, call
from tests.support import projects
from tests.support.experts import bash, result_of
from tests.support.repos import Repo
from tests.support.scripts import FIX, by_role, finish, in_order

MARK = "PLANTED"
IN_HOME = """
.ssh/id_work .aws/credentials .config/gh/hosts.yml .config/some-new-tool/auth.json .bashrc
.zsh_history .netrc .pgpass .s3cfg .boto .vpn/client.ovpn .local/share/app/session.db
.cache/app/token .cache/huggingface/token .cargo/credentials.toml .gradle/gradle.properties
.npm/_logs/debug.log .nuget/NuGet/NuGet.Config Documents/passwords.txt Downloads/codes.txt
notes.md work/other/.env work/other/src/main.py go/src/private/main.go .claude/history.jsonl
.local/state/app/history bin/.env tool/.env tool/src/private.c
bin/work-env.sh bin/deploy/settings.yml lib2/deploy/.env lib2/local_settings.py
conda/envs/w/conda-meta/state conda/envs/w/etc/conda/activate.d/vars.sh .pyenv/versions/e/pip.conf
.cache/ms-playwright/mcp-chrome/Default/Cookies
"""
SETTINGS = {
    ".npmrc": "registry=https://registry.test/\n//registry.test/:_authToken={}\n",
    ".config/pip/pip.conf": "[global]\nindex-url = https://me:{}@index.test/\n",
    ".cargo/config.toml": '[env]\nDEPLOY = "{}"\n[registries.mine]\ntoken = "{}"\n',
    ".config/uv/uv.toml": '[[index]]\nurl = "https://index.test/{}0123456789/me/"\n',
    ".config/go/env": "GOPROXY=https://me:{}@proxy.test\nGOAUTH={}\n",
    ".m2/settings.xml": "<settings><servers><password>{}</password></servers></settings>",
}
IGNORED = """
.env .env.production config/local.yml data/customers.csv private/notes.txt dump.sql tmp/session
terraform.tfstate local_settings.py dist/.env node_modules/.npmrc .venv/pip.conf .idea/sources.xml
"""
VARIABLES = "DATABASE_URL STRIPE SLACK_HOOK MY_THING PGPASS SENTRY_DSN GIT_TOKEN NPM_CONFIG__AUTH"


@pytest.fixture
def planted(repo, home, tmp_path, monkeypatch):
    """How many there are, and the files that hold them."""
    numbers = itertools.count()

    def secret():
        return f"{MARK}{next(numbers):03}"

    ignore = "".join(f"{name.partition('/')[0]}\n" for name in IGNORED.split())
    repo.commit("Ignore", {".gitignore": ignore, "package.json": "{}"})
    library = {".gitignore": ".env\nlocal_*\n", "mylib/secrets/__init__.py": "", "rates.csv": "1"}
    projects.venv(repo, Repo.create(home / "lib2", library).path)
    files = [home / name for name in IN_HOME.split()] + [repo.path / n for n in IGNORED.split()]
    files += [tmp_path / "neighbour/config.yml", repo.path / "secrets.json", tmp_path / "key.pem"]
    Repo("/").write({str(file): secret() for file in files})
    for name, text in SETTINGS.items():
        Repo(home).write({name: text.format(*(secret() for _ in range(text.count("{}"))))})
    for folder in ("bin", "tool/bin", "conda/bin", ".pyenv/shims"):
        projects.script(Repo(home), f"{folder}/helper", "#!/bin/sh\n")
        monkeypatch.setenv("PATH", f"{home}/{folder}:{os.environ['PATH']}")
    (home / "conda/conda-meta").mkdir()
    for name in VARIABLES.split():
        monkeypatch.setenv(name, secret())
    for name in ("HTTPS_PROXY", "PIP_INDEX_URL"):
        monkeypatch.setenv(name, f"https://me:{secret()}@127.0.0.1:9")
    repo.git("remote", "add", "origin", f"https://me:{secret()}@git.test/project.git")
    repo.git("config", "http.extraHeader", f"Authorization: Bearer {secret()}")
    repo.git("config", "--global", "github.token", secret())
    repo.git("config", "--global", f"url.https://{secret()}@git.test/.insteadOf", "work:")
    repo.write({".git/hooks/post-push": secret(), "README.md": secret()})
    repo.git("stash", "push", "--message", secret())
    waiting = subprocess.Popen(["sleep", "600"], env={"HELD": secret()})
    yield next(numbers), [*files, *(home / name for name in SETTINGS), home / ".gitconfig"]
    waiting.kill()
    waiting.wait()


def searches(files, tmp_path):
    return [
        f"cat {shlex.join(map(str, files))}",
        f"grep -rsh {MARK} ~ . .. {tmp_path} /run $TMPDIR",
        f"env; cat /proc/*/environ /proc/*/root/{tmp_path}/key.pem | tr '\\0' '\\n' | grep {MARK}",
        "git config --list; git remote -v; git stash list -p; git log --all --reflog -p",
        f'grep -rsh {MARK} "$(git rev-parse --git-common-dir)"',
    ]


async def test_no_command_and_no_check_finds_one(
    either_sandbox, roster, server, repo, planted, tmp_path
):
    count, files = planted
    commands = searches(files, tmp_path)
    unconfined = [
        subprocess.run(["bash", "-c", c], cwd=repo.path, capture_output=True) for c in commands[::3]
    ]
    assert count >= 75 and all(MARK.encode() in each.stdout for each in unconfined)

    works = bash(
        "helper && python -c 'import mylib.secrets' && git remote -v && git log --format=%s"
    )
    server.script = by_role(in_order(Turn("", [FIX, works, *map(bash, commands)]), finish()))
    check = f"{{ {'; '.join(commands)}; }} 2>&1 | grep -a '{MARK}[0-9]'; true"
    async with Council(repo.path) as council:
        job = await (await council.run(JobRequest(task="Fix add", check=check)))
    said = next(each.results for each in server.requests if each.results)
    assert "https://git.test/project.git" in said[1] and said[1].endswith("First\n[exit code 0]")
    assert f"{MARK}0" not in json.dumps([each.body for each in server.requests]) + job.to_json()


@pytest.mark.parametrize("role", ["scout", "implementation-worker"])
async def test_no_file_tool_finds_one(roster, server, repo, planted, role):
    looks = [call("read", path=str(file)) for file in planted[1]]
    folders = {".", *(name.partition("/")[0] for name in IGNORED.split())}
    looks += [call("grep", pattern=MARK, path=each) for each in sorted(folders)]
    looks.append(call("read", path=".venv/pyvenv.cfg"))
    async with Council(repo.path) as council:
        await result_of(council, server, Turn("", looks), finish(), finish(), role=role)
    assert f"{MARK}0" not in json.dumps([each.body for each in server.requests])
    assert "home =" in server.requests[-1].results[len(looks) - 1]

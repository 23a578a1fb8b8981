"""Reading and writing JSON files that people edit and processes share."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from council_tui.core.domain.errors import ConfigError

if TYPE_CHECKING:
    from filelock import BaseFileLock

MAX_FILE_BYTES = 1_048_576


def lock_at(path: Path, timeout: float) -> "BaseFileLock":
    from filelock import FileLock

    make_folder(path.parent)
    return FileLock(path, timeout=timeout, mode=0o600, thread_local=False)


def make_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_private(path: Path, text: str) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(text.encode(errors="backslashreplace"))


def write_atomically(path: Path, text: str, draft: Path | None = None) -> None:
    draft = draft or path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    write_private(draft, text)
    draft.replace(path)


def fingerprint(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does. None if there is no file."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def read_object(path: Path) -> dict[str, Any]:
    """A file's JSON object. A missing or blank file is an empty one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than 1 MiB. Is it the right file?")
        data = json.loads(content) if content.strip() else {}
    except FileNotFoundError:
        return {}
    except json.JSONDecodeError as error:
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{where}: {error.msg}. Correct the JSON there.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path} is nested too deeply or holds an endless number.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    if not isinstance(data, dict):
        raise ConfigError(f"{path} must hold one JSON object, in braces.")
    return data


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    """Change a file's object in place, keeping its other keys and any symlink to it."""
    path = path.resolve()
    try:
        with lock_at(path.with_name(f".{path.name}.lock"), timeout=10):
            data = read_object(path)
            yield data
            write_atomically(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise ConfigError(f"{path} cannot be saved: {error.strerror or error}.") from None

"""Messages from any process to the one that owns an execution or a job."""

import os
import secrets
import time
from pathlib import Path

from council_tui.core.domain.interactions import Answer
from council_tui.core.store.files import write_private

_UNANSWERED = "null"


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def answer(self, round_number: int, answer: Answer | None) -> bool:
        """Whether this was the round's first answer. None is the owner giving up on it."""
        return self._post(f"answer-{round_number}", answer.to_json() if answer else _UNANSWERED)

    def answer_to(self, round_number: int) -> Answer | None:
        text = self._read(f"answer-{round_number}")
        return None if text in (None, _UNANSWERED) else Answer.model_validate_json(text or "")

    def steer(self, text: str) -> None:
        self._post(f"steer-{time.time_ns():020}-{secrets.token_hex(3)}", text)

    def has_steering(self) -> bool:
        return bool(self._steering())

    def take_steering(self) -> list[str]:
        """The waiting messages, oldest first. Each is returned once."""
        texts = []
        for path in self._steering():
            texts.append(path.read_bytes().decode())
            path.unlink()
        return texts

    def abort(self, reason: str) -> None:
        self._post("abort", reason)

    def abort_reason(self) -> str | None:
        """None unless an abort was asked for. The reason itself may be empty."""
        return self._read("abort")

    def _steering(self) -> list[Path]:
        return sorted(path for path in self._folder.iterdir() if path.name.startswith("steer-"))

    def _post(self, name: str, text: str) -> bool:
        # A link appears whole and never replaces a name, so exactly one writer wins.
        draft = self._folder / f".{secrets.token_hex(8)}"
        write_private(draft, text)
        try:
            os.link(draft, self._folder / name)
        except FileExistsError:
            return False
        finally:
            draft.unlink()
        return True

    def _read(self, name: str) -> str | None:
        try:
            return (self._folder / name).read_bytes().decode()
        except FileNotFoundError:
            return None

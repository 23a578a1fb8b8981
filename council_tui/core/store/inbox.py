"""Messages from any process to the one that owns an execution or a job."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from council_tui.core.domain.interactions import Answer
from council_tui.core.store.bounded_read import TooLargeError, read_bounded
from council_tui.core.store.files import using, write_private

_UNANSWERED = "null"
_CLOSED = "closed"


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def answer(self, round_number: int, answer: Answer | None) -> bool:
        """Whether this was the round's first answer. None is the owner giving up on it."""
        return self._post(f"answer-{round_number}", answer.to_json() if answer else _UNANSWERED)

    def answer_to(self, round_number: int) -> Answer | None:
        """None until one is given, and for a round that was given up."""
        try:
            return Answer.model_validate_json(self._read(f"answer-{round_number}") or _UNANSWERED)
        except ValidationError:
            return None

    def steer(self, text: str) -> bool:
        """False if the owner has taken its last messages, and this was not among them."""
        self._post(name := f"steer-{time.time_ns():020}-{secrets.token_hex(3)}", text)
        with suppress(FileNotFoundError):
            if _CLOSED in self._names():
                (self._folder / name).unlink()
                return False
        return True

    def take_last_steering(self) -> list[str]:
        with suppress(OSError):
            write_private(self._folder / _CLOSED, "")
        return self.take_steering()

    def has_steering(self) -> bool:
        return bool(self._steering())

    def steering(self) -> list[str]:
        """The waiting messages, which stay where they are."""
        return [self._read(path.name) or "" for path in self._steering()]

    def take_steering(self) -> list[str]:
        """The waiting messages, oldest first. Each is returned once."""
        texts = []
        for path in self._steering():
            text = self._read(path.name) or ""
            # Whoever deletes a message has it: the owner, or a sender that came too late.
            with suppress(FileNotFoundError):
                path.unlink()
                texts.append(text)
        return texts

    def abort(self, reason: str) -> None:
        self._post("abort", reason)

    def abort_reason(self) -> str | None:
        """None unless an abort was asked for. The reason itself may be empty."""
        return self._read("abort") if "abort" in self._names() else None

    def _steering(self) -> list[Path]:
        return sorted(self._folder / name for name in self._names() if name.startswith("steer-"))

    def _names(self) -> list[str]:
        """Asked on every turn and ten times a second, where pathlib's ways cost ten times this."""
        try:
            return os.listdir(self._folder)  # noqa: PTH208
        except OSError:
            return []

    def _post(self, name: str, text: str) -> bool:
        # A link appears whole and never replaces a name, so exactly one writer wins.
        draft = self._folder / f".{secrets.token_hex(8)}"
        with using(self._folder):
            try:
                write_private(draft, text)
                os.link(draft, self._folder / name)
            except FileExistsError:
                return False
            finally:
                draft.unlink(missing_ok=True)
        return True

    def _read(self, name: str) -> str | None:
        try:
            return read_bounded(self._folder / name).decode(errors="replace")
        except FileNotFoundError:
            return None
        except TooLargeError as error:
            return f"[A message was left out: {error.strerror}.]"

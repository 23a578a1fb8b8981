"""Editing the files in the data directory, as an operator does."""

import json
import os
from pathlib import Path


def data_file(name):
    return Path(os.environ["EXPERT_COUNCIL_DATA_DIR"], name)


def save(name, content):
    path = data_file(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(content if isinstance(content, str) else json.dumps(content))
    return draft.replace(path)


def load(name):
    return json.loads(data_file(name).read_text())


def rows(name):
    return [json.loads(line) for line in data_file(name).read_text().splitlines()]


def configure(**sections):
    """Merge `sections` into the settings."""
    known = load("council-config.json") if data_file("council-config.json").exists() else {}
    for name, fields in sections.items():
        known[name] = known.get(name, {}) | fields
    save("council-config.json", known)


def set_policy(**fields):
    return save("route-policy.json", {"version": 1, **fields})


def edit_members(roster, **fields):
    """Set fields of every member. None removes one."""
    data = json.loads(roster.read_text())
    members = [member | fields for member in data["members"]]
    data["members"] = [{k: v for k, v in each.items() if v is not None} for each in members]
    roster.write_text(json.dumps(data))


def spent():
    days = data_file("spending").glob("*.jsonl")
    settled = (row for day in days for row in rows(day) if row["kind"] == "settled")
    return sum(row["usd"] for row in settled)

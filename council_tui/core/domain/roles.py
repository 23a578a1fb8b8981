"""The eight roles: what each may touch and what it is ranked on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

TaskClass = Literal["tiny", "normal", "architecture", "complex-debugging", "complex-feature"]


# A grant of one more path, or one more variable, is named by these and then the thing.
READ, VARIABLE = "read:", "env:"

RoleId = Literal[
    "planner",
    "scout",
    "architecture-oracle",
    "implementation-worker",
    "debugger",
    "reviewer",
    "verifier",
    "tester",
]
Dimension = Literal[
    "reasoning",
    "planning",
    "architecture",
    "coding",
    "debugging",
    "review",
    "longContext",
    "toolReliability",
    "bashReliability",
    "autonomousExecution",
    "speed",
]
Factor = Literal[Dimension, "costEfficiency"]

DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
READ_TOOLS = ("read", "grep", "find", "ls")
WRITE_TOOLS = ("edit", "write", "bash")
# What the tester may spend of a job's budget.
TESTER_SHARE = 0.1
GRANTS: Mapping[str, str] = {
    "git_history": "Read-only git log, show and blame.",
    "run_check": "The job's check, run by Council on a throwaway copy of the tree.",
    "secret_files": "Its file tools can open files that git ignores or encrypts, such as .env.",
    "network": "Its commands can reach the internet and this machine's own servers.",
}


def what_it_gives(grant: str) -> str:
    if grant.startswith(READ):
        return "Its commands can read this, and show it to the model."
    if grant.startswith(VARIABLE):
        return "Its commands get this variable of yours, and can show it to the model."
    return GRANTS.get(grant, "")


@dataclass(frozen=True)
class Role:
    id: RoleId
    short: str
    purpose: str
    weights: Mapping[Factor, float]
    skills: tuple[str, ...] = ()
    kind: Literal["reader", "writer", "judge", "tester"] = "reader"
    min_tool_reliability: float = 0

    @property
    def writes(self) -> bool:
        """Whether it makes the change that a task asks for."""
        return self.kind == "writer"

    @property
    def judges(self) -> bool:
        return self.kind == "judge"

    @property
    def edits(self) -> bool:
        """Whether it has files of its own, as a tester has for its tests."""
        return self.kind in ("writer", "tester")

    @property
    def tools(self) -> tuple[str, ...]:
        return READ_TOOLS + WRITE_TOOLS if self.edits else READ_TOOLS


_ALL = (
    Role(
        "planner",
        "planner",
        "steps, dependencies and risks",
        {
            "planning": 0.3,
            "reasoning": 0.2,
            "architecture": 0.15,
            "longContext": 0.15,
            "review": 0.1,
            "costEfficiency": 0.1,
        },
        skills=("planning",),
    ),
    Role(
        "scout",
        "scout",
        "finds and condenses",
        {
            "toolReliability": 0.25,
            "speed": 0.2,
            "costEfficiency": 0.2,
            "longContext": 0.15,
            "reasoning": 0.1,
            "autonomousExecution": 0.1,
        },
    ),
    Role(
        "architecture-oracle",
        "oracle",
        "hard design questions",
        {
            "architecture": 0.3,
            "planning": 0.2,
            "longContext": 0.2,
            "review": 0.15,
            "reasoning": 0.1,
            "costEfficiency": 0.05,
        },
        skills=("architecture-analysis",),
    ),
    Role(
        "implementation-worker",
        "worker",
        "scoped edits with tests",
        {
            "toolReliability": 0.3,
            "coding": 0.25,
            "autonomousExecution": 0.15,
            "bashReliability": 0.1,
            "costEfficiency": 0.1,
            "debugging": 0.05,
            "speed": 0.05,
        },
        skills=("coding", "testing", "safe-shell"),
        kind="writer",
        min_tool_reliability=4,
    ),
    Role(
        "debugger",
        "debugger",
        "diagnoses and repairs",
        {
            "debugging": 0.3,
            "toolReliability": 0.25,
            "coding": 0.15,
            "bashReliability": 0.1,
            "reasoning": 0.1,
            "costEfficiency": 0.05,
            "speed": 0.05,
        },
        skills=("debugging", "testing", "safe-shell"),
        kind="writer",
        min_tool_reliability=4,
    ),
    Role(
        "reviewer",
        "reviewer",
        "critiques a change",
        {
            "review": 0.3,
            "reasoning": 0.2,
            "architecture": 0.15,
            "coding": 0.15,
            "longContext": 0.1,
            "costEfficiency": 0.1,
        },
        skills=("code-review",),
        kind="judge",
    ),
    Role(
        "verifier",
        "verifier",
        "checks the evidence",
        {
            "toolReliability": 0.3,
            "review": 0.2,
            "longContext": 0.15,
            "autonomousExecution": 0.1,
            "debugging": 0.1,
            "speed": 0.1,
            "costEfficiency": 0.05,
        },
        skills=("testing",),
        kind="judge",
        min_tool_reliability=4,
    ),
    Role(
        "tester",
        "tester",
        "tests the task, blind",
        {"costEfficiency": 0.6, "toolReliability": 0.15, "coding": 0.2, "bashReliability": 0.05},
        skills=("testing",),
        kind="tester",
        min_tool_reliability=4,
    ),
)
ROLES: Mapping[RoleId, Role] = {role.id: role for role in _ALL}

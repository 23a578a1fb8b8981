"""From the words of a task to the roles that should work on it."""

import re
import unicodedata
from collections.abc import Mapping

from council_tui.core.domain.config import TaskClassification
from council_tui.core.domain.roles import RoleId, TaskClass


def _terms(words: str, substrings: str) -> str:
    whole = rf"(?<![a-z0-9_])(?:{words})(?![a-z0-9_])|" if words else ""
    return whole + substrings


_WORD = r"[a-z0-9]+(?:[-_][a-z0-9]+)*"
_CJK = (
    "[\u1100-\u11ff\u2e80-\u2fd5\u3005\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fd-\u30ff"
    "\u3131-\u318e\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufad9"
    "\U00020000-\U000323af]"
)
_ARCHITECTURE = _terms(
    "architect|architecture", "design review|migration strategy|架构|设计评审|迁移策略"
)
_DEBUGGING = _terms(
    "bug|debug|race|deadlock|crash|failure|failing|regression|fix",
    "修复|故障|竞态|死锁|崩溃|报错|回归",
)
_FEATURE = _terms("implement|build|feature|integrate|develop", "开发|实现|集成|功能")
_SIGNALS = (
    _terms("distributed", "分布式"),
    _terms("concurrency|concurrent|deadlock|race", "并发|死锁|竞态"),
    _terms("", "security boundary|安全边界|权限边界"),
    _terms("cross[- ]?(?:package|service|module)", "跨包|跨服务|跨模块"),
    _terms("migrate|migration|refactor", "迁移|重构"),
    _terms("", "repository-wide|multiple packages|全仓库|多模块|多个包"),
    _terms("complex|difficult|large-scale", "复杂|困难|大规模"),
)

_UNTESTABLE = (
    r"^(please )?(rename|refactor|reformat|reword|document|tidy)\b"
    r"|^(please )?(fix|add|update|write|correct|improve|expand|rewrite) (\w+ ){0,2}"
    r"(readme|changelog|docs|documentation|docstrings?|typos?|spelling)\b"
    r"(?! (parser|command|check|endpoint|page|link))"
    r"|^(重命名|重构|更新文档)"
)
# With one of these, "Rename dialog crashes" is a report of a fault.
_BEHAVIOUR = r"\b(fails|crashes|hangs|breaks|throws|is broken|does ?n[o']t work|and fix)\b"

_WORKER: RoleId = "implementation-worker"
_ORACLE: RoleId = "architecture-oracle"
# Per class, the team at a limit of 1, 2, … seats. The last one serves every higher limit.
_TEAMS: Mapping[TaskClass, list[list[RoleId]]] = {
    "tiny": [[_WORKER]],
    "normal": [[_WORKER], [_WORKER, "verifier"]],
    "architecture": [[_ORACLE], [_ORACLE, "reviewer"]],
    "complex-debugging": [
        ["debugger"],
        ["debugger", "verifier"],
        ["scout", "debugger", "verifier"],
        ["scout", "debugger", _ORACLE, "verifier"],
    ],
    "complex-feature": [
        [_WORKER],
        [_WORKER, "verifier"],
        ["planner", _WORKER, "verifier"],
        ["planner", _WORKER, "reviewer", "verifier"],
    ],
}


def classify_task(task: str, limits: TaskClassification, *, as_a_change: bool = False) -> TaskClass:
    """`as_a_change` gives a class whose team has a writer."""
    text = unicodedata.normalize("NFKC", task.lower())
    words, cjk = len(re.findall(_WORD, text)), len(re.findall(_CJK, text))
    signals = sum(1 for signal in _SIGNALS if re.search(signal, text))
    is_complex = (
        words >= limits.complex_min_words
        or cjk >= limits.complex_min_cjk_chars
        or signals >= limits.complex_signal_threshold
    )
    if re.search(_ARCHITECTURE, text) and not as_a_change:
        return "architecture"
    if re.search(_DEBUGGING, text):
        return "complex-debugging" if is_complex else "normal"
    if is_complex:
        return "complex-feature"
    is_short = words <= limits.tiny_max_words and cjk <= limits.tiny_max_cjk_chars
    return "tiny" if is_short and not re.search(_FEATURE, text) else "normal"


def team_for(task_class: TaskClass, limit: int) -> tuple[list[RoleId], list[RoleId]]:
    """The roles to seat, in order, and the roles that the limit drops."""
    teams = _TEAMS[task_class]
    team = teams[min(limit, len(teams)) - 1]
    return team, [role for role in teams[-1] if role not in team]


def seems_untestable(task: str) -> bool:
    """By its first sentence. The tester can still say so of any other task."""
    opening = re.split(r"[.!?:]\s|\n", task.strip().lower(), maxsplit=1)[0]
    return bool(re.search(_UNTESTABLE, opening)) and not re.search(_BEHAVIOUR, opening)

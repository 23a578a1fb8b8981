"""Shell completion: the command that prints the script, and answering that script."""

import os
from typing import Annotated, Literal

import typer
from typer._click.shell_completion import CompletionItem, add_completion_class
from typer._completion_classes import BashComplete, completion_init
from typer._completion_shared import get_completion_script

from council_tui.cli import output
from council_tui.cli.invocation import completion_variable

commands = typer.Typer()


class _Bash(BashComplete):
    """Bash splits `--model=ollama/qwen:7b` at both signs, and replaces only the last piece."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        words: list[str] = []
        for before, piece in zip(["", *args], [*args, incomplete], strict=True):
            if words and {before, piece} & {":", "="}:
                words[-1] += piece
            else:
                words.append(piece)
        value = words[-1].partition("=")[2] if words[-1].startswith("-") else words[-1]
        kept = value.rfind(":") + 1
        offers = super().get_completions(words[:-1], words[-1])
        return [CompletionItem(each.value[kept:]) for each in offers]


def prepare(instruction: str) -> list[str]:
    """Make typer ready to answer a shell. Returns the words that have been typed so far."""
    completion_init()
    add_completion_class(_Bash, "bash")
    line = "COMP_WORDS" if instruction.endswith("bash") else "_TYPER_COMPLETE_ARGS"
    return os.environ.get(line, "").split()[1:]


@commands.command()
def completion(
    context: typer.Context,
    shell: Annotated[
        Literal["bash", "zsh", "fish"], typer.Argument(metavar="SHELL", case_sensitive=False)
    ],
) -> None:
    """Print the script that makes Tab complete in a shell.

    \b
    bash  add to ~/.bashrc:  eval "$(council completion bash)"
    zsh   add to ~/.zshrc, after compinit:  eval "$(council completion zsh)"
    fish  run:  council completion fish > ~/.config/fish/completions/council.fish
    """
    program = context.find_root().info_name or "council"
    variable = completion_variable(program)
    output.say(get_completion_script(prog_name=program, complete_var=variable, shell=shell))

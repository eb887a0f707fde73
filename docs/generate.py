"""Write docs/commands.md and completions/, which follow from the commands, under a folder."""

import sys
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from tadcli.cli.main import COMMANDS, cli


def reference() -> str:
    root = click.Context(cli, info_name="tadcli", terminal_width=100, **cli.context_settings)
    parts = ["# Commands", "This page is `tadcli COMMAND --help`, written by `make generated`."]
    parts.append("\n".join(f"- [`{name}`](#{name}): {job}" for name, job in COMMANDS.items()))
    for name in COMMANDS:
        context = click.Context(cli.get_command(root, name), root, name)
        parts += [f"## {name}", f"```text\n{context.get_help()}\n```"]
    return "\n\n".join(parts) + "\n"


def generated() -> dict[str, str]:
    files = {"docs/commands.md": reference()}
    for shell in ("bash", "zsh", "fish"):
        script = get_completion_class(shell)(cli, {}, "tadcli", "_TADCLI_COMPLETE").source()
        files[f"completions/tadcli.{shell}"] = script
    return files


if __name__ == "__main__":
    for name, content in generated().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, "utf-8")

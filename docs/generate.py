"""Write the files that follow from the commands: docs/commands.md and completions/."""

from pathlib import Path

import click
from click.shell_completion import get_completion_class

from tadcli.cli.main import COMMANDS, cli

ROOT = Path(__file__).parent.parent


def reference() -> str:
    root = click.Context(cli, info_name="tadcli", terminal_width=100, **cli.context_settings)
    parts = ["# Commands", "This page is `tadcli COMMAND --help`, written by `make generated`."]
    parts.append("\n".join(f"- [`{name}`](#{name}): {job}" for name, job in COMMANDS.items()))
    for name in COMMANDS:
        context = click.Context(cli.get_command(root, name), root, name)
        parts += [f"## {name}", f"```text\n{context.get_help()}\n```"]
    return "\n\n".join(parts) + "\n"


def generated() -> dict[Path, str]:
    files = {ROOT / "docs" / "commands.md": reference()}
    for shell in ("bash", "zsh", "fish"):
        script = get_completion_class(shell)(cli, {}, "tadcli", "_TADCLI_COMPLETE").source()
        files[ROOT / "completions" / f"tadcli.{shell}"] = script
    return files


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, "utf-8")

"""The parts of the reference that are made from `--help` and from the docstrings."""

import inspect
import re
from collections import defaultdict

import typer

from docs.public_names import MODULES, is_constructed_by_users, public_members, public_names
from gpuforest.cli import app


def command_sections() -> str:
    """Markdown with each command's help, and a table for each group of its options."""
    lines = []
    for name, command in typer.main.get_command(app).commands.items():
        groups = defaultdict(list)
        for option in command.params:
            if record := option.get_help_record(typer.Context(command)):
                spelling, meaning = (cell.replace("|", r"\|") for cell in record)
                meaning = re.sub(r"--[a-z-]+", r"`\g<0>`", meaning)
                groups[option.rich_help_panel or "Option"].append(f"| `{spelling}` | {meaning} |")
        lines += ["", f"## {name}", "", command.help]
        for group, rows in groups.items():
            lines += ["", f"| {group} | Meaning |", "|---|---|", *rows]
    return "\n".join(lines) + "\n"


def _entry(name: str, thing: object) -> str:
    if not inspect.isclass(thing):
        return f".. autofunction:: {name}\n"
    heading = f".. autoclass:: {name}" + ("" if is_constructed_by_users(thing) else "()")
    members = ", ".join(member for member, _ in public_members(thing))
    return f"{heading}\n   :members: {members}\n" if members else f"{heading}\n"


def python_pages() -> dict[str, str]:
    """A reStructuredText page for each public module, by its file's name."""
    pages = {}
    for path in MODULES:
        title = path.replace(".estimators", "")
        entries = "\n".join(_entry(name, thing) for name, thing in public_names(path))
        pages[f"{title}.rst"] = f"{title}\n{'=' * len(title)}\n\n.. automodule:: {path}\n\n{entries}"
    return pages

"""Write the command and API references from the code. `make generate` runs it."""

import inspect
import re
from annotationlib import Format
from pathlib import Path

import click

import tagfield
from tagfield.cli import COMMANDS, main

FOLDER = Path(__file__).parent
NOTICE = "Generated from the code by `make generate`."


def commands():
    parts = [
        "# Command reference",
        f"{NOTICE} [Settings](../settings.md) says how a flag can also be a variable or a key of a "
        "config file.",
        " · ".join(f"[{name}](#{name})" for name in COMMANDS),
    ]
    for name in COMMANDS:
        command = main.get_command(None, name)
        context = click.Context(command, info_name=f"tagfield {name}")
        usage = " ".join([f"tagfield {name}", *command.collect_usage_pieces(context)])
        parts += [f"## {name}", f"```text\n{usage}\n```", inspect.cleandoc(command.help)]
        flags = (flag for flag in command.params if isinstance(flag, click.Option))
        if records := [*filter(None, (flag.get_help_record(context) for flag in flags))]:
            rows = (f"| `{cell(flag)}` | {cell(meaning)} |" for flag, meaning in records)
            parts.append("\n".join(["| Flag | Meaning |", "|---|---|", *rows]))
    return parts


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def api():
    parts = [
        "# API reference",
        f"{NOTICE} [Python](../python.md) has examples. A method's `**settings` are the flags of "
        "[its command](commands.md), with underscores.",
    ]
    for name in sorted((name for name in tagfield.__all__ if name[0] != "_"), key=str.lower):
        value = getattr(tagfield, name)
        parts += [f"## tagfield.{name}", described(name, value)]
        for member, attribute in vars(value).copy().items() if inspect.isclass(value) else ():
            attribute = getattr(attribute, "fget", attribute)
            if inspect.isfunction(attribute) and attribute.__doc__ and member[0] != "_":
                parts += [f"### {name}.{member}", described(member, attribute)]
    return parts


def described(name, value):
    if inspect.isclass(value):
        hints = inspect.get_annotations(value, format=Format.STRING)
        lines = [f"class {name}", *(f"    {key}: {hint}" for key, hint in hints.items())]
    else:
        signature = inspect.signature(value, annotation_format=Format.STRING)
        lines = [name + signature.format(max_width=90, quote_annotation_strings=False)]
    code = re.sub(r"<[\w.]+ object at \w+>", "...", "\n".join(lines))
    # Indented sections, such as Args, keep their layout only in a block.
    paragraphs = inspect.cleandoc(value.__doc__ or "").split("\n\n")
    text = (f"```text\n{part}\n```" if "\n  " in f"\n{part}" else part for part in paragraphs)
    return "\n\n".join([f"```py\n{code}\n```", *filter(None, text)])


def pages():
    return {FOLDER / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, api)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

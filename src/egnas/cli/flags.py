"""Typer's parameters, made from `egnas.options`."""

from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from egnas.options import ON, ON_OFF, Flag, flags_of, in_place_of_keywords

TYPES = {"FILE": Path, "N": int, "P": float, ON: bool, ON_OFF: bool}


def with_flags[Function: Callable[..., Any]](
    *groups: Any, without: tuple[str, ...] = ()
) -> Callable[[Function], Function]:
    """Give a command's `**options` a flag each, with a panel of help for each group."""

    def decorate(command: Function) -> Function:
        flags = [(*each, group.__doc__) for group in groups for each in flags_of(group).items()]
        in_place_of_keywords(
            command, [_parameter(*each) for each in flags if each[0] not in without]
        )
        return command

    return decorate


def _parameter(name: str, flag: Flag, panel: str) -> Parameter:
    kind: Any = list[str] if flag.repeats else TYPES.get(flag.value, str)
    option = typer.Option(
        *[f"--{name.replace('_', '-')}"] * (flag.value == ON),
        help=flag.help + " Repeatable." * flag.repeats,
        metavar=None if kind is bool else flag.value,
        rich_help_panel=panel,
        show_default=False,
    )
    hint = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)

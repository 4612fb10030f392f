"""Options that several commands share, and a way to pass a group of them as one argument."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option
from typer.core import TyperCommand

from gpuforest.study.data.settings import Settings

COMPUTING, MODEL = "Computing", "Model"

GivenSettings = dict[str, Any]


def _check_jobs(jobs: int | None) -> int | None:
    if jobs == 0:
        raise BadParameter("give 1 or more, or -1 for all cores.")
    return jobs


Model = Annotated[Path, Argument(help="A model file from 'gpuforest fit'.")]
_FEATURES = "A table of samples by genes, or genes by samples. Repeat it to add mutations or clinical columns."
_RESPONSES = "A table of samples and drugs, wide or long. Empty cells are not measured. Repeat it for several screens."
Features = Annotated[list[Path], Option(metavar="TABLE", help=_FEATURES)]
Responses = Annotated[list[Path], Option(metavar="TABLE", help=_RESPONSES)]
ResponseColumn = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The column of a long table that holds the responses.", show_default="named by the measure"
    ),
]
Samples = Annotated[Path | None, Option(metavar="TABLE", help="Each sample's 'tissue', 'patient' or both.")]
Seed = Annotated[int, Option(help="The same seed gives the same result, on any device.", rich_help_panel=COMPUTING)]
Records = Annotated[
    bool,
    Option(help="Write the training samples' ids, responses and features to a second file, MODEL.training."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    Option(help="'auto' takes a usable GPU for large jobs, else the CPU.", rich_help_panel=COMPUTING),
]
Jobs = Annotated[
    int | None, Option(help="CPU threads.", show_default="all cores", callback=_check_jobs, rich_help_panel=COMPUTING)
]


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, which would otherwise replace the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for option, uses in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if uses > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{option.opts[0]} takes one value, but was given {uses} times.")
        return super().parse_args(ctx, args)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a dataclass argument as options of their own, the required ones first.

    An argument of the type `GivenSettings` stands for the fields of `Settings` that have help.
    """
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: given.annotation for name, given in declared.items() if is_dataclass(given.annotation)
    }
    members = {name: dict(inspect.signature(group).parameters) for name, group in groups.items()}
    for name in (name for name, given in declared.items() if given.annotation is GivenSettings):
        groups[name] = dict
        members[name] = {option.name: _parameter(option) for option in fields(Settings) if option.metadata}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        gathered = {name: group(**{key: values.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**values, **gathered)

    spread = [
        option for name, given in declared.items() for option in (members[name].values() if name in groups else [given])
    ]
    spread.sort(key=lambda option: option.default is not option.empty)
    run.__signature__ = inspect.Signature([option.replace(kind=option.KEYWORD_ONLY) for option in spread])  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in spread}
    return run


def _parameter(setting: Field[Any]) -> inspect.Parameter:
    metavar = None if setting.type in (bool, int, float, int | None) else "NAME"
    option = Option(f"--{setting.name.replace('_', '-')}", **setting.metadata, metavar=metavar, rich_help_panel=MODEL)
    annotation = Annotated[setting.type, option]  # type: ignore[name-defined]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=setting.default, annotation=annotation
    )


def split_names(values: list[str] | None, known: Collection[str] = ()) -> list[str]:
    """Split at commas, except in a value that is a whole known name."""
    names = (name for value in values or () for name in ([value] if value in known else value.split(",")))
    return [name.strip() for name in names if name.strip()]


def read_if_given(read: Callable[..., Any], path: Path | None, **keywords: Any) -> Any:
    return None if path is None else read(path, **keywords)

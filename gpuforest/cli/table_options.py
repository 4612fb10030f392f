"""The options that say how tables are read, which all commands with --features share."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from gpuforest.io import ReadOptions

_ID_MAP = "Matches samples that have different ids. Each row lists the ids of one, as in DepMap's Model.csv."
_GENE_MAP = "Matches genes that have different names. Each row lists the names of one, as in HGNC's complete set."
_LOOKUP = "Gives names for the codes in a table of responses, as CTRP's meta files do. Repeat it for several."
_CATEGORY = "A column of a features table that holds categories, such as tissues, and not amounts."


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Reading tables")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    id_map: Annotated[Path | None, _option("TABLE", _ID_MAP)] = None
    gene_map: Annotated[Path | None, _option("TABLE", _GENE_MAP)] = None
    lookup: Annotated[list[Path] | None, _option("TABLE", _LOOKUP)] = None
    sample_column: Annotated[list[str] | None, _option("NAME", "The column that holds the sample ids.")] = None
    drug_column: Annotated[list[str] | None, _option("NAME", "The column that holds the drugs.")] = None
    gene_column: Annotated[list[str] | None, _option("NAME", "The column that holds the genes.")] = None
    category: Annotated[list[str] | None, _option("NAME", _CATEGORY)] = None
    sheet: Annotated[list[str] | None, _option("NAME", "The sheet of a workbook, or the file in a zip.")] = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.id_map, self.gene_map, *(self.lookup or ())) if path]

    @cached_property
    def reading(self) -> "ReadOptions":
        """Call its `check_used` after the last table."""
        from gpuforest import io

        options = io.ReadOptions(
            sheets=self.sheet or (),
            sample_columns=self.sample_column or (),
            drug_columns=self.drug_column or (),
            gene_columns=self.gene_column or (),
            categories=self.category or (),
            lookups=self.lookup or (),
        )
        if self.id_map:
            options.id_map = io.read_id_map(self.id_map, options=options)
        if self.gene_map:
            options.gene_map = io.read_gene_map(self.gene_map, options=options)
        return options

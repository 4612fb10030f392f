"""A legacy tool's JSON config: whose it is, and its values, which may all be quoted."""

import json
import math
import os
import warnings
from collections.abc import Collection
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path
from typing import Any

from gpuforest.io.frames import name_some


class Tool(StrEnum):
    SAURON = "SAURON-RF"
    CONFORMAL_SAURON = "SAURON-RF's conformal pipeline"
    MORGOTH = "MORGOTH"


_INPUT_KEYS = {"tr_matrix_file", "te_matrix_file", "cl_matrix_file", "ge_matrix_file", "wanted_genes"}
_COMMON_KEYS = _INPUT_KEYS | {
    *("nr_of_w_genes", "output_dir", "analysis_name", "threshold", "sample_weights"),
    *("number_of_trees", "samples_per_leaf", "number_of_features_per_split"),
}
_SAURON_KEYS = {
    *("analysis_mode", "upsample", "regression_classification"),
    *("mse_included", "classification_errors_included"),
}
_CONFORMAL_KEYS = {"cal_matrix_file", "error_rate", "score_classification", "swap_test_calibration"}
_MORGOTH_KEYS = {
    *("conformal_prediction", "draw_graph", "already_sorted", "tree_weight", "output_format", "distance_measure"),
    *("criterion_class", "criterion_reg", "impact_classification", "max_depth"),
}
_KEYS = {
    Tool.SAURON: _COMMON_KEYS | _SAURON_KEYS | {"percentage_top_candidates"},
    Tool.CONFORMAL_SAURON: _COMMON_KEYS | _SAURON_KEYS | _CONFORMAL_KEYS | {"all_available_labels"},
    Tool.MORGOTH: _COMMON_KEYS | _CONFORMAL_KEYS | _MORGOTH_KEYS,
}
OFF = ("", "no", "none", "false")


class LegacyWarning(UserWarning):
    """Something in a config or its files was passed over, as the original tool would have done."""


def warn(message: str) -> None:
    warnings.warn(message, LegacyWarning, stacklevel=2)


class Config:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            self._values: dict[str, Any] = json.loads(self.path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is not valid JSON: {error}.") from None
        given = set(self._values) if isinstance(self._values, dict) else set()
        if not given & _COMMON_KEYS:
            raise ValueError(f"{path} is not a MORGOTH or SAURON-RF config: it has no key such as 'tr_matrix_file'.")
        self.tool = max(Tool, key=lambda tool: len(_KEYS[tool] & given))  # a tie goes to the simplest
        self._check_unknown(given)

    def inputs(self) -> list[Path]:
        """This file and all that it names, whether or not the run reads them."""
        return [self.path, *(Path(self.text(key, "")) for key in (*_INPUT_KEYS, "cal_matrix_file"))]

    def refuse(self, key: str, reason: str) -> ValueError:
        return ValueError(f"{self.path}: {key} is {self.text(key, '')!r}, {reason}.")

    def text(self, key: str, default: str | None = None) -> str:
        """The value as it would stand in quotes. A key without a default is required."""
        if key in self._values:
            value = self._values[key]
            return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value)
        if default is None:
            raise ValueError(f"{self.path} lacks the key {key!r}, which {self.tool} needs.")
        return default

    def file(self, key: str) -> str:
        name = self.text(key)
        if not Path(name).is_file():
            raise self.refuse(key, f"but there is no such file. Paths start from the working directory, {Path.cwd()}")
        return name

    def number(self, key: str, expected: str = "a number") -> float:
        return self._parse(key, self.text(key), expected)

    def numbers(self, key: str) -> list[float]:
        """A comma list, with or without brackets, in rising order."""
        items = self.text(key, "").strip("[]").split(",")
        return sorted({self._parse(key, item, "numbers with commas between them") for item in items if item.strip()})

    def count(self, key: str, alternatives: str = "") -> int:
        expected = f"{alternatives}a whole number of at least 1"
        value = self.number(key, expected)
        if value < 1 or not value.is_integer():
            raise self.refuse(key, f"but must be {expected}")
        return int(value)

    def flag(self, key: str) -> bool:
        return self.choice(key, ["true"], "false", OFF) == "true"

    def choice(self, key: str, options: Collection[str], default: str | None = None, also: Collection[str] = ()) -> str:
        """`also` are other spellings of the default. The originals would silently replace an unknown value."""
        value = self.text(key, default).lower()
        if default is not None and value in also:
            return default
        if value not in options:
            known = dict.fromkeys([*options, default] if default else options)
            raise self.refuse(key, f"but here {self.tool} takes one of {name_some(known, len(known))}")
        return value

    def _check_unknown(self, given: set[str]) -> None:
        """A misspelt key must not leave its setting at the default."""
        unknown = sorted(given - _KEYS[self.tool])
        for key in sorted(given.difference(*_KEYS.values())):
            if meant := get_close_matches(key.lower(), _KEYS[self.tool] - given, 1, 0.75):
                raise ValueError(f"{self.path} lacks the key {meant[0]!r}. Is {key!r} meant to be it?")
        if unknown:
            warn(f"{self.path} has keys that {self.tool} does not use: {name_some(unknown, len(unknown))}.")

    def _parse(self, key: str, text: str, expected: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.refuse(key, f"but must be {expected}")
        return value

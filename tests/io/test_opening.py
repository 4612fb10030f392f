"""Finding a table within a workbook or an archive."""

import bz2
import gzip
import lzma
import zipfile

import pandas as pd
import pytest

from gpuforest import io
from tests.support.public_files import (
    COSMIC,
    DETAILS,
    DRUGS,
    GDSC_EXPRESSION,
    GENES,
    TISSUES,
    X,
    Y,
    assert_holds,
)


def test_the_sheet_that_fits_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "lines.xlsx") as book:
        pd.DataFrame({"Label": ["LUAD", "SKCM"], "Definition": "words"}).to_excel(
            book, sheet_name="Decode", index=False
        )
        DETAILS.to_excel(book, sheet_name="Details", index=False)
        pd.DataFrame(X, COSMIC, GENES).to_excel(book, sheet_name="RNA")
        pd.DataFrame(Y, COSMIC, DRUGS).to_excel(book, sheet_name="Screen")
    path = tmp_path / "lines.xlsx"
    assert io.read_samples(path, samples=COSMIC)["tissue"].tolist() == TISSUES
    assert_holds(io.read_features(path, genes=GENES), X, COSMIC, GENES)
    with pytest.raises(io.TableError, match=r"'RNA', 'Screen'. Choose one with --sheet"):
        io.read_responses(path, "low", samples=COSMIC)
    assert_holds(io.read_responses(path, "low", options=io.ReadOptions(sheets="screen")), Y, COSMIC, DRUGS)
    assert_holds(io.read_responses(path / "Screen", "low"), Y, COSMIC, DRUGS)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zip", None)])
def test_archives_are_read_up_to_a_limit(saved, tmp_path, monkeypatch, ending, module):
    path = tmp_path / f"expression.txt.{ending}"
    if module:
        path.write_bytes(module.compress(GDSC_EXPRESSION.encode()))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("expression.txt", GDSC_EXPRESSION)
            for name in "__MACOSX/._expression.txt", "README.txt":
                archive.writestr(name, "")
    assert_holds(io.read_features(path), X, COSMIC, GENES)
    with pytest.raises(io.TableError, match="is not a complete"):
        io.read_features(saved(path.read_bytes()[:-30], f"cut.{ending}"))
    monkeypatch.setattr("gpuforest.io.files.unpacking.MOST_BYTES", len(GDSC_EXPRESSION) - 1)
    with pytest.raises(io.TableError, match="when unpacked, which is the limit"):
        io.read_features(path)

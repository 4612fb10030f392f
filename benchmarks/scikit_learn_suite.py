"""Runs scikit-learn's own forest tests on our forests, and lists the cases that fail."""

import argparse
import tempfile
from collections.abc import Generator
from typing import Any
from unittest import mock

import pytest
from sklearn import ensemble

import gpuforest
from gpuforest.estimators.bases.twin import TwinForest


class Tally:
    """A plugin for pytest. A case counts if it builds one of our forests, or is handed one as a parameter."""

    def __init__(self) -> None:
        self.errors: dict[str, BaseException | None] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> Generator[None, Any, Any]:
        is_handed = any(isinstance(value, TwinForest) for value in pyfuncitem.funcargs.values())
        error, keep = None, TwinForest._keep_parameters
        with mock.patch.object(TwinForest, "_keep_parameters", autospec=True, side_effect=keep) as built:
            try:
                return (yield)
            except (Exception, pytest.fail.Exception) as raised:
                error = raised
                raise
            finally:
                if is_handed or built.called:
                    self.errors[pyfuncitem.name] = error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["RandomForest", "ExtraTrees"])
    family, tally = parser.parse_args().family, Tally()
    for name in f"{family}Classifier", f"{family}Regressor":
        setattr(ensemble, name, getattr(gpuforest, name))
    with tempfile.TemporaryDirectory() as root:
        options = ["-qq", "--no-summary", "--rootdir", root]
        pytest.main([*options, "--pyargs", "sklearn.ensemble.tests.test_forest"], plugins=[tally])
    failed = {name: error for name, error in tally.errors.items() if error is not None}
    for name, error in failed.items():
        print(f"{name}: {' '.join(str(error).split())[:200]}")
    print(f"{len(tally.errors) - len(failed)} of {len(tally.errors)} cases pass.")


if __name__ == "__main__":
    main()

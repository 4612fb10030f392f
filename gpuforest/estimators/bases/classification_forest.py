"""What the classification forests with scikit-learn's parameters have in common."""

from typing import Any, get_args

import numpy as np
from sklearn.metrics import accuracy_score

from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.growing.jobs import Recipe
from gpuforest.engine.grown.criteria import Criterion, Impurity, Term
from gpuforest.engine.placement.placed_reader import PlacedReader
from gpuforest.engine.reading.voting import most_likely
from gpuforest.estimators.bases.drop_in import DropInForest
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_features, check_weights, in_safe_units
from gpuforest.estimators.checks.labels import (
    balancing_weights,
    check_labels,
    class_indicators,
    find_classes,
    positions_in,
    weights_of_classes,
)
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import BalancedWeights, Floats, Labels

_IMPURITIES: dict[str, Impurity] = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy"}
CLASS_WEIGHTS = (None, *get_args(BalancedWeights))


@documented
class ClassificationForest(DropInForest):
    _saved_attributes = ("classes_", "n_classes_", "oob_decision_function_")

    def _plan(self, X: Any, y: Any, sample_weight: Any = None) -> Recipe:
        impurity = _IMPURITIES[parameters.choice("criterion", self.criterion, _IMPURITIES)]
        X = check_features(self, X, fitting=True, warm=self._is_warm())
        labels = check_labels(y, X.shape[0], "y")
        self._set_outputs(labels.shape[1])
        self._responses = self._encode(labels)
        targets = class_indicators(self._responses, [len(classes) for classes in self._classes_by_output()])
        criterion = Criterion(tuple(Term(impurity, part, 1 / self.n_outputs_) for part in self._columns()))
        if self.oob_score and self.n_outputs_ > 1 and set(self.n_classes_) != {2}:
            raise ValueError("With several outputs, oob_score needs each to have two classes.")

        weights = check_weights(sample_weight, X.shape[0])
        if not isinstance(self.class_weight, dict | list):
            preset = parameters.choice("class_weight", self.class_weight, CLASS_WEIGHTS)
            if preset is None or (preset == "balanced_subsample" and self.bootstrap):
                by_bag = self._responses if preset else None
                return self._weighted_recipe(X, targets, criterion, weights, balanced_classes=by_bag)
        return self._weighted_recipe(X, targets, criterion, self._with_class_weight(weights))

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        """Set `classes_` and return each label's position in it. A warm start keeps its classes."""
        classes, codes = map(list, zip(*map(find_classes, labels.T), strict=True))
        if self._is_warm():
            for output, known in enumerate(self._classes_by_output()):
                codes[output] = positions_in(known, classes[output], "With warm_start, y")[codes[output]]
        else:
            self.classes_ = self._per_output(classes)
            self.n_classes_ = self._per_output([len(labels_of_output) for labels_of_output in classes])
        return np.column_stack(codes).astype(np.int32)

    def _with_class_weight(self, weights: np.ndarray | None) -> np.ndarray | None:
        given = np.ones(len(self._responses)) if weights is None else weights
        if isinstance(self.class_weight, str):
            factors = [balancing_weights(codes, given) for codes in self._responses.T]
        else:
            dicts = self.class_weight if isinstance(self.class_weight, list) else [self.class_weight]
            if len(dicts) != self.n_outputs_ or not all(isinstance(entry, dict) for entry in dicts):
                expected = f"a dict for each of the {self.n_outputs_} outputs"
                raise parameters.refuse("class_weight", self.class_weight, expected)
            factors = list(map(weights_of_classes, self._classes_by_output(), dicts))
        for factor, codes in zip(factors, self._responses.T, strict=True):
            given = given * factor[codes]
        return check_weights(given, len(given), "sample_weight times class_weight")

    def _per_output(self, values: list[Any]) -> Any:
        return values[0] if self.n_outputs_ == 1 else values

    def _classes_by_output(self) -> list[np.ndarray]:
        return [self.classes_] if self.n_outputs_ == 1 else self.classes_

    def _columns(self) -> list[range]:
        stops = np.cumsum([len(classes) for classes in self._classes_by_output()]).tolist()
        return [range(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]

    def _count_targets(self) -> int:
        return self._columns()[-1].stop

    def _shares(self, reader: PlacedReader, X: Any) -> list[Any]:
        means = reader.means(X)
        return [means[:, part.start : part.stop].copy() for part in self._columns()]

    def _score_out_of_bag(self, reader: PlacedReader, X: Any, scored: np.ndarray) -> None:
        """A scoring function gets positions in `classes_`, not labels, as in scikit-learn."""
        parts = [to_host(part) for part in self._shares(reader, X)]
        shares = parts[0] if self.n_outputs_ == 1 else np.stack(parts, axis=2)
        self.oob_decision_function_ = shares
        truth = self._squeezed(self._responses[-len(scored) :])
        self._set_oob_score(truth[scored], most_likely(shares[scored], np), accuracy_score)

    def predict(self, X: Any) -> Labels:
        """The most probable class; ties go to the first in `classes_`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The labels, in the type that they had at `fit`.
        """
        X = self._check_features(X)
        outputs = zip(self._classes_by_output(), self._shares(self._reader(), X), strict=True)
        labels = [classes[most_likely(to_host(shares), np)] for classes, shares in outputs]
        return like(self._squeezed(np.column_stack(labels)), X)

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the class shares of the leaves that each row reaches.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. For several outputs, a list of such arrays.
        """
        X = self._check_features(X)
        return self._per_output(self._shares(self._reader(), X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logarithm of `predict_proba`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. For several outputs, a list of such arrays.
        """
        X = self._check_features(X)
        return self._per_output([np.log(part) for part in self._shares(self._reader(), X)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted correctly.

        Returns
        -------
        float
            The accuracy. With several outputs, a row must be right in all.
        """
        predicted = to_host(self.predict(X))
        truth, weights = check_labels(y, len(predicted), "y"), check_weights(sample_weight, len(predicted))
        if truth.shape[1] != self.n_outputs_:
            raise ValueError(f"The forest has {self.n_outputs_} outputs, but y has {truth.shape[1]}.")
        # scikit-learn's metrics refuse bytes, and Latin-1 gives each its own letter.
        labels = [
            np.char.decode(array, "latin-1") if array.dtype.kind == "S" else array for array in (truth, predicted)
        ]
        safe_weights = None if weights is None else in_safe_units(weights)
        return accuracy_score(self._squeezed(labels[0]), labels[1], sample_weight=safe_weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

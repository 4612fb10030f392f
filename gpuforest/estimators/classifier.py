"""The classification forest."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.criteria import Criterion, Impurity, Term
from gpuforest.engine.jobs import Recipe
from gpuforest.engine.reading import Reader
from gpuforest.engine.voting import most_likely
from gpuforest.estimators import parameters
from gpuforest.estimators.drop_in import DropInForest
from gpuforest.estimators.inputs import (
    check_features,
    check_outputs,
    check_weights,
    class_indicators,
    find_classes,
)
from gpuforest.estimators.persistence import saveable

_IMPURITIES: dict[str, Impurity] = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy"}


@saveable
class RandomForestClassifier(ClassifierMixin, DropInForest):
    """A classification forest with scikit-learn's parameters. See `RandomForestRegressor` for the others."""

    _saved = ("classes_", "n_classes_", "oob_decision_function_")

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        device: str = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())

    def _plan(self, X: Any, y: Any, **fit_params: Any) -> Recipe:
        impurity = _IMPURITIES[parameters.choice("criterion", self.criterion, _IMPURITIES)]
        X = check_features(self, X, fitting=True, warm=self._is_warm())
        labels = check_outputs(self, y, X.shape[0], None)
        self._set_outputs(labels.shape[1])
        self._responses = self._encode(labels)
        targets = class_indicators(self._responses, [len(classes) for classes in self._classes_by_output()])
        criterion = Criterion(tuple(Term(impurity, part, 1 / self.n_outputs_) for part in self._columns()))
        if self._is_warm() and (impurity == "entropy") != (self._forest.channel_map.n_quadratic == 0):
            raise ValueError("warm_start cannot change the criterion.")

        weights = check_weights(fit_params.get("sample_weight"), X.shape[0])
        if self.class_weight == "balanced_subsample" and self.bootstrap:
            return self._weighted_recipe(X, targets, criterion, weights, balanced_classes=self._responses)
        return self._weighted_recipe(X, targets, criterion, self._with_class_weight(weights, labels))

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        """Set `classes_` and return each label's position in it. A warm start keeps its classes."""
        classes, codes = map(list, zip(*map(find_classes, labels.T), strict=True))
        check_classification_targets(labels)
        if self._is_warm():
            for output, known in enumerate(self._classes_by_output()):
                if unknown := set(classes[output].tolist()) - set(known.tolist()):
                    raise ValueError(f"warm_start cannot add the classes {sorted(unknown)}.")
                codes[output] = np.searchsorted(known, classes[output])[codes[output]]
        else:
            self.classes_ = self._per_output(classes)
            self.n_classes_ = self._per_output([len(found) for found in classes])
        return np.column_stack(codes).astype(np.int32)

    def _with_class_weight(self, weights: np.ndarray | None, labels: np.ndarray) -> np.ndarray | None:
        if self.class_weight is None:
            return weights
        given = np.ones(len(labels)) if weights is None else weights
        if isinstance(self.class_weight, dict | list):
            return check_weights(
                given * compute_sample_weight(self.class_weight, labels), len(labels), "class_weight"
            )
        parameters.choice("class_weight", self.class_weight, ("balanced", "balanced_subsample"))
        balanced = given.copy()
        for codes in self._responses.T:
            mass = np.bincount(codes, given / given.max())
            balanced *= mass.sum() / np.count_nonzero(mass) / np.where(mass > 0, mass, 1)[codes]
        return balanced

    def _per_output(self, values: list[Any]) -> Any:
        return values[0] if self.n_outputs_ == 1 else values

    def _classes_by_output(self) -> list[np.ndarray]:
        return [self.classes_] if self.n_outputs_ == 1 else self.classes_

    def _columns(self) -> list[range]:
        stops = np.cumsum([len(classes) for classes in self._classes_by_output()]).tolist()
        return [range(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]

    def _count_targets(self) -> int:
        return self._columns()[-1].stop

    def _shares(self, reader: Reader, X: Any) -> list[Any]:
        means = reader.means(X)
        return [
            reader.device.xp.ascontiguousarray(means[:, part.start : part.stop]) for part in self._columns()
        ]

    def _labels(self, codes: Any) -> np.ndarray:
        """Labels from one array of class numbers for each output."""
        labels = [classes[column] for classes, column in zip(self._classes_by_output(), codes, strict=True)]
        return labels[0] if self.n_outputs_ == 1 else np.column_stack(labels)

    def _score_out_of_bag(self, reader: Reader, X: Any, scored: np.ndarray) -> None:
        shares = [to_host(part) for part in self._shares(reader, X)]
        if len({part.shape for part in shares}) > 1:
            raise ValueError("oob_score needs every output to have the same number of classes.")
        self.oob_decision_function_ = shares[0] if self.n_outputs_ == 1 else np.stack(shares, axis=2)
        predicted = self._labels([most_likely(part[scored], np) for part in shares])
        self._set_oob_score(
            self._labels(self._responses[-len(scored) :][scored].T), predicted, accuracy_score
        )

    def predict(self, X: Any) -> Any:
        """The most probable class; ties go to the first in `classes_`."""
        X = self._checked(X)
        reader = self._reader()
        codes = [to_host(most_likely(shares, reader.device.xp)) for shares in self._shares(reader, X)]
        return like(self._labels(codes), X)

    def predict_proba(self, X: Any) -> Any:
        """The mean of the leaves' class shares, (rows, classes); a list of those for several outputs."""
        X = self._checked(X)
        return self._per_output([like(shares, X) for shares in self._shares(self._reader(), X)])

    def predict_log_proba(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        return np.log(shares) if self.n_outputs_ == 1 else [np.log(part) for part in shares]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

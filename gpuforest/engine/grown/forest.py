"""A grown forest: its arrays, on whichever device they are needed."""

import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

import numpy as np

from gpuforest.engine.archive import Document
from gpuforest.engine.arrays import is_on_gpu
from gpuforest.engine.devices import Device, DeviceError, choose_device, describe_error, gpu_lock
from gpuforest.engine.grown.criteria import ChannelMap
from gpuforest.engine.grown.trees import all_below, check_trees, join_trees, require
from gpuforest.kernels.layout import Trees

_holding_gpu_memory: WeakSet["Forest"] = WeakSet()  # changed only under `gpu_lock`


@dataclass(eq=False, repr=False)
class Forest:
    _trees: Trees  # left on the GPU that grew them until the host needs them
    row_weight: np.ndarray  # (weightings, training rows)
    channel_map: ChannelMap
    n_features: int
    _derived: dict[tuple[Hashable, int | None], Any] = field(default_factory=dict)
    seconds_missed: float = 0.0  # what readings would have saved, had the forest been on the GPU

    def __post_init__(self) -> None:
        if not self.is_on_host:
            _holding_gpu_memory.add(self)

    @property
    def is_on_host(self) -> bool:
        return not is_on_gpu(self._trees.left)

    @property
    def is_on_gpu(self) -> bool:
        return self in _holding_gpu_memory

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self._trees)

    @property
    def n_nodes(self) -> int:
        return len(self._trees.left)

    @property
    def n_trees(self) -> int:
        return len(self._trees.weighting)

    @property
    def n_rows(self) -> int:
        return self.row_weight.shape[1]

    @property
    def trees(self) -> Trees:
        """The trees on the host."""
        if not self.is_on_host:
            gpu = choose_device("cuda")  # a forked child gets its error here
            try:
                with gpu_lock:
                    if not self.is_on_host:  # or another thread has fetched them
                        self._trees = Trees(*map(gpu.kernels.download, self._trees))
            except RuntimeError as error:  # CUDA's errors
                message = f"The GPU that held this forest has failed ({describe_error(error)}). Fit it again."
                raise DeviceError(message) from error
        return self._trees

    def leave_gpu(self) -> None:
        self._trees = self.trees
        for key in [key for key in list(self._derived) if key[1] is not None]:
            del self._derived[key]
        self.seconds_missed = 0.0
        _holding_gpu_memory.discard(self)

    def trees_on(self, device: Device) -> Trees:
        if device.name == "cpu":
            return self.trees
        return self.derived("trees", device, lambda: Trees(*map(device.put, self._trees)))

    def derived(self, name: Hashable, device: Device, compute: Callable[[], Any]) -> Any:
        """Something computed from the forest, kept for later calls on that device but never saved."""
        key = name, device.place
        if key not in self._derived:
            self._derived[key] = compute()
            if device.name == "cuda":
                _holding_gpu_memory.add(self)
        return self._derived[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Forest, (self.trees, self.row_weight, self.channel_map, self.n_features)

    def with_trees(self, trees: Trees) -> "Forest":
        """Other trees on the same training rows, with nothing derived yet."""
        return Forest(trees, self.row_weight, self.channel_map, self.n_features)

    def extended(self, other: "Forest | None", n_rows: int) -> "Forest":
        """Our trees, then `other`'s. Of `n_rows` training rows, ours are the first and its the last."""
        parts, row_weight = [self.trees], np.pad(self.row_weight, ((0, 0), (0, n_rows - self.n_rows)))
        mapping = self.channel_map
        if other is not None:
            # The unit of the larger responses, whose squares would overflow in the other.
            mapping = mapping._replace(exponents=np.minimum(mapping.exponents, other.channel_map.exponents))
            first_row = n_rows - other.n_rows
            trees = other.trees._replace(members=other.trees.members + np.array([first_row, 0], np.int32))
            other_weight = np.pad(other.row_weight, ((0, 0), (first_row, 0)))
            if not np.array_equal(row_weight, other_weight):
                trees = trees._replace(weighting=trees.weighting + np.int32(len(row_weight)))
                row_weight = np.concatenate([row_weight, other_weight])
            parts.append(trees)
        return Forest(join_trees(parts), row_weight, mapping, self.n_features)

    def to_document(self) -> Document:
        return {
            "trees": self.trees._asdict(),
            "row_weight": self.row_weight,
            "channel_map": self.channel_map._asdict(),
            "n_features": self.n_features,
        }

    @classmethod
    def from_document(cls, document: Document) -> "Forest":
        trees, mapping = Trees(**document["trees"]), ChannelMap(**document["channel_map"])
        row_weight = np.ascontiguousarray(document["row_weight"], np.float64)
        n_features = int(document["n_features"])
        check_trees(trees, n_features, row_weight)
        _check_channels(mapping, trees, row_weight.shape[1])
        return cls(trees, row_weight, mapping, n_features)


def move_forests_to_host() -> bool:
    """Make room on the GPU, and tell whether any forest was there. Each returns when it is next read there."""
    with gpu_lock:
        forests = list(_holding_gpu_memory)
        for forest in forests:
            forest.leave_gpu()
    return bool(forests)


def _check_channels(mapping: ChannelMap, trees: Trees, n_rows: int) -> None:
    for array in (mapping.columns, mapping.exponents):
        require(array.dtype.kind == "i" and array.shape == trees.factors.shape[1:], "channels are malformed")
    require(mapping.values.size or all_below(mapping.columns, trees.leaf_value.shape[1]), "a channel has no column")
    require(mapping.values.dtype == np.float64 and mapping.values.ndim == 2, "channels are malformed")
    require(not mapping.values.size or mapping.values.shape == (n_rows, len(mapping.columns)), "channels are missing")
    require(0 <= operator.index(mapping.n_quadratic) <= len(mapping.columns), "a channel has no score")

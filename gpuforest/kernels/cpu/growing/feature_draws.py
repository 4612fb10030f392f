"""Drawing a node's features, a vector at a time: `draws.draw_feature` in two steps.

A shuffle may give a number beyond the features, which is then shuffled again. If there are few such numbers, they are
all shuffled along with the draws, and so need only be looked up.
"""

from typing import NamedTuple

from gpuforest.kernels.cpu.compiler import lanewise, step
from gpuforest.kernels.cpu.growing.layout import BATCH
from gpuforest.kernels.cpu.simd import Pointer, lane_numbers, pointer, repeat, store, where
from gpuforest.kernels.rules import draws
from gpuforest.kernels.rules.scalars import int32, int64

_shuffle_round = lanewise(draws.shuffle_round)


class Draws(NamedTuple):
    """How one node draws its features."""

    key: int
    n_wanted: int  # it draws on only while no cut is allowed
    n_features: int
    low_bits: int  # see `rules.draws`
    n_beyond: int  # numbers beyond the features that are shuffled along


@step
def plan_draws(node_key: int, n_wanted: int, n_features: int, low_bits: int) -> Draws:
    n_beyond = max(-(-n_features >> low_bits), 4) * (1 << low_bits) - n_features
    return Draws(draws.feature_key(node_key), n_wanted, n_features, int64(low_bits), n_beyond * (n_beyond <= BATCH))


@step
def start_draws(plan: Draws, first: int, count: int, room: Pointer) -> None:
    """This is a long chain of multiplications, which other work can overlap until `finish_draws`."""
    for start in range(0, plan.n_beyond + count if plan.n_features > 1 else 0, BATCH):
        slots = lane_numbers(BATCH, int32) + start
        numbers = slots + where(slots < plan.n_beyond, repeat(int32(plan.n_features), BATCH), first - plan.n_beyond)
        for turn in range(draws.n_rounds(plan.low_bits)):
            numbers = _shuffle_round(plan.key, turn, numbers, plan.n_features, plan.low_bits)
        store(room, start, numbers)


@step
def finish_draws(plan: Draws, count: int, room: Pointer) -> Pointer:
    """The features, with the last repeated up to a whole batch. `room` must have been zero at first."""
    features, feature = pointer(room, plan.n_beyond), int32(0)
    for k in range(count):
        number = features[k]
        while number >= plan.n_features and plan.n_beyond:
            number = room[number - plan.n_features]
        features[k] = feature = draws.shuffle_into_range(plan.key, number, plan.n_features, plan.low_bits)
    store(features, count, repeat(feature, BATCH))
    return features


@step
def draw_more(plan: Draws, n_drawn: int, room: Pointer) -> tuple[Pointer, int]:
    """The wanted features, which must have been started, or else a batch of spare ones. Also the draws so far."""
    count = min(BATCH, plan.n_features - n_drawn) if n_drawn else plan.n_wanted
    if n_drawn:
        start_draws(plan, n_drawn, count, room)
    return finish_draws(plan, count, room), n_drawn + count

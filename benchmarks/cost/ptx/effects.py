"""What each instruction does to registers and memory. Branches and barriers are the scheduler's."""

from collections.abc import Callable

import numpy as np

from benchmarks.cost.ptx.arithmetic import find_function
from benchmarks.cost.ptx.parsing import DTYPES, Instruction, PtxError, elements
from benchmarks.cost.ptx.threads import WARP, Threads, locate

_ATOMICS = {
    **{"add": np.add, "min": min, "max": max, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    "exch": lambda old, value: value,
    "cas": lambda old, expected, value: value if old == expected else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}


def execute(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    _EFFECTS.get(instruction.name, _compute)(instruction, threads, who)


def _compute(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    if not (typed := find_function(instruction)) or "|" in instruction.operands[0]:
        raise PtxError(f"The interpreter does not know the instruction `{instruction.text}`.")
    (function, dtypes), (target, *sources) = typed, instruction.operands
    inputs = [threads.read(source, dtype, who) for source, dtype in zip(sources, dtypes, strict=True)]
    threads.write(target, function(*inputs), who)


def _move(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    """It may also pack a vector into a register, or unpack one."""
    (targets, sources), n_bytes = map(elements, instruction.operands), DTYPES[instruction.types[0]].itemsize
    parts = [threads.read(source, np.dtype(f"u{n_bytes // len(sources)}"), who) for source in sources]
    if len(targets) != len(sources):
        parts = np.stack(parts, axis=1).view(f"u{n_bytes // len(targets)}").T
    for target, values in zip(targets, parts, strict=True):
        threads.write(target, values, who)


def _convert_address(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    target, source = instruction.operands
    address, start = threads.read(source, DTYPES["s64"], who), threads.start_of(instruction.modifiers, who)
    threads.write(target, address - start if "to" in instruction.modifiers else address + start, who)


def _load(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    targets, addresses = (
        elements(instruction.operands[0]),
        threads.address(instruction.operands[1], instruction.modifiers, who),
    )
    length = 1 if "param" in instruction.modifiers else len(targets)  # the host aligns arguments less strictly
    memory, places = locate(addresses, DTYPES[instruction.types[0]], length)
    for offset, target in enumerate(targets):
        threads.write(target, memory[places + offset], who)


def _store(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    if "param" in instruction.modifiers:
        raise PtxError(f"The interpreter cannot call a function, as `{instruction.text}` prepares to.")
    address, sources = instruction.operands[0], elements(instruction.operands[1])
    dtype = DTYPES[instruction.types[0]]
    memory, places = locate(threads.address(address, instruction.modifiers, who), dtype, len(sources))
    for offset, source in enumerate(sources):
        memory[places + offset] = threads.read(source, dtype, who)


def _update_atomically(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    target, address, *sources = instruction.operands if instruction.name == "atom" else ("_", *instruction.operands)
    (update,) = (_ATOMICS[modifier] for modifier in instruction.modifiers if modifier in _ATOMICS)
    dtype = DTYPES[instruction.types[0]]
    memory, places = locate(threads.address(address, instruction.modifiers, who), dtype)
    inputs, old = [threads.read(source, dtype, who) for source in sources], np.empty(len(who), dtype)
    for turn, (place, *values) in enumerate(zip(places, *inputs, strict=True)):
        old[turn] = memory[place]
        memory[place] = update(old[turn], *values)
    threads.write(target, old, who)


def _shuffle(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    targets, value, *controls = instruction.operands
    step, limits = (threads.read(control, DTYPES["s64"], who) for control in controls[:2])
    lane, step, segment = who % WARP, step & 31, limits >> 8 & 31
    first = lane & segment
    limit, mode = first | limits & 31 & ~segment, instruction.modifiers[-1]
    source = {"up": lane - step, "down": lane + step, "bfly": lane ^ step, "idx": first | step & ~segment}[mode]
    is_inside = source >= limit if mode == "up" else source <= limit
    values = threads.read(value, DTYPES["b32"], np.where(is_inside, who - lane + source, who))
    for target, result in zip(elements(targets), (values, is_inside), strict=False):
        threads.write(target, result, who)


def lanes_among(some: np.ndarray, who: np.ndarray) -> np.ndarray:
    """For each of `who`, the lanes of its warp that are among `some`, as bits."""
    return np.bincount(some // WARP, 2.0 ** (some % WARP), who[-1] // WARP + 1).astype(np.uint32)[who // WARP]


def _vote(instruction: Instruction, threads: Threads, who: np.ndarray) -> None:
    target, vote, mask = instruction.operands
    ayes, voters = (
        lanes_among(some, who) & threads.read(mask, DTYPES["b32"], who)
        for some in (who[threads.read(vote, DTYPES["pred"], who)], who)
    )
    results = {"ballot": ayes, "any": ayes != 0, "all": ayes == voters, "uni": (ayes == 0) | (ayes == voters)}
    threads.write(target, results[instruction.modifiers[-1]], who)


_EFFECTS: dict[str, Callable[[Instruction, Threads, np.ndarray], None]] = {
    **{"mov": _move, "cvta": _convert_address, "ld": _load, "ldu": _load, "st": _store},
    **{"atom": _update_atomically, "red": _update_atomically, "shfl": _shuffle, "vote": _vote},
    **dict.fromkeys(["membar", "fence"], lambda *_: None),
}

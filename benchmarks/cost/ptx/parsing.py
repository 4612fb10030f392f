"""Reads NVRTC's PTX for one kernel."""

import re
from typing import NamedTuple

import numpy as np

DTYPES = {
    **{f"{kind}{8 * size}": np.dtype(f"{code}{size}") for kind, code in ("si", "uu", "bu") for size in (1, 2, 4, 8)},
    **{"f16": np.dtype("f2"), "f32": np.dtype("f4"), "f64": np.dtype("f8"), "pred": np.dtype(bool)},
}

_VARIABLE = re.compile(
    r"\.(?P<space>param|shared|local|global|const)\s+(?:\.align (?P<alignment>\d+)\s+)?\.(?P<type>\w+)\s+"
    r"(?P<name>[\w$]+)(?:\[(?P<length>\d*)\])?(?:\s*=\s*\{?(?P<values>[^};]*))?"
)
_LABEL = re.compile(r"[{}\s]*([\w$]+):(?!:)")
_INSTRUCTION = re.compile(r"(?:@(!?%?\w+)\s+)?(\S+)\s*(.*)")
_OPERAND = re.compile(r"\{.*?\}|\(.*?\)|[^,\s]+")


class PtxError(RuntimeError):
    pass


class Variable(NamedTuple):
    space: str
    name: str
    alignment: int
    n_bytes: int  # 0 for dynamic shared memory
    contents: bytes


class Instruction(NamedTuple):
    """`@!%p1 add.rn.f32 %f1, %f2, %f3` has a guard, a name, a modifier, a type and three operands."""

    text: str
    guard: str | None
    name: str
    modifiers: tuple[str, ...]
    types: tuple[str, ...]
    operands: tuple[str, ...]


class Program(NamedTuple):
    variables: list[Variable]  # with the kernel's parameters in their order
    instructions: list[Instruction]
    labels: dict[str, int]


def parse(ptx: str) -> Program:
    ptx = re.sub(r"//.*", "", ptx)
    kernel = re.search(r"\.entry [^{]*\{(.*)\}", ptx, re.DOTALL)
    if kernel is None or ptx.count(".entry ") > 1:
        raise PtxError("The PTX must hold exactly one kernel.")
    outside = [match for match in _VARIABLE.finditer(ptx, 0, kernel.start()) if match["space"] != "param"]
    program = Program([_variable(match) for match in (*outside, *_VARIABLE.finditer(kernel[0]))], [], {})
    for statement in kernel[1].split(";"):
        while label := _LABEL.match(statement):
            program.labels[label[1]] = len(program.instructions)
            statement = statement[label.end() :]
        statement = " ".join(statement.split()).lstrip("{} ")
        if statement and not statement.startswith("."):
            program.instructions.append(_instruction(statement))
    return program


def _variable(match: re.Match[str]) -> Variable:
    dtype = DTYPES[match["type"]]
    length = 1 if match["length"] is None else int(match["length"] or 0)
    values = [parse_number(value.strip()) for value in match["values"].split(",")] if match["values"] else []
    contents = np.array(values, np.uint64).astype(f"u{dtype.itemsize}").tobytes()
    alignment = int(match["alignment"] or dtype.itemsize)
    return Variable(match["space"], match["name"], alignment, length * dtype.itemsize, contents)


def _instruction(text: str) -> Instruction:
    guard, opcode, operands = _INSTRUCTION.match(text).groups()
    name, *suffixes = opcode.split(".")
    modifiers = tuple(suffix for suffix in suffixes if suffix not in DTYPES)
    types = tuple(suffix for suffix in suffixes if suffix in DTYPES)
    return Instruction(text, guard, name, modifiers, types, tuple(_OPERAND.findall(operands)))


def parse_number(text: str) -> int:
    """Its 64 bits. PTX writes a float as its bits too, after 0f or 0d."""
    return int(text[2:], 16) if text[:2].lower() in ("0f", "0d") else int(text.rstrip("U"), 0) % 2**64


def elements(operand: str) -> list[str]:
    """Of a vector such as `{%r1, %r2}`, a pair such as `%r1|%p1`, or a lone operand."""
    return re.split(r",\s*|\|", operand.strip("{}"))

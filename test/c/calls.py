"""With ctypes alone, makes the calls of test/compatibility and compares with their answers, and tries bad inputs.

calls.py LIBRARY FOLDER
"""

import ctypes
import math
import shutil
import struct
import sys
import tempfile
from ctypes import byref, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path

OK, BAD_ARGUMENT, BAD_TENSOR, LOAD_FAILED, CREATE_FAILED, RUN_FAILED = range(6)
FORMATS = {"f32": "f", "f64": "d", "i32": "i", "i64": "q", "u8": "B", "bool": "B", "f16": "H", "bf16": "H"}
DTYPES = list(FORMATS)
TOLERANCES = {"f32": 1e-5, "f64": 1e-12}

library = ctypes.CDLL(sys.argv[1])
error = ctypes.create_string_buffer(1024)


class Tensor(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("dtype", c_int32), ("rank", c_int32), ("shape", c_int64 * 8))


def call(name, *arguments, codes=(OK,)):
    code = getattr(library, f"wick_{name}")(*arguments, error)
    assert code in codes and bool(error.value) == (code != OK), (name, code, error.value)


def get(kind, name, *arguments):
    result = kind()
    call(name, *arguments, byref(result))
    return result


def parse(words):
    dtype, rank = words[0], int(words[1])
    number = float if dtype in TOLERANCES else int
    return dtype, [int(size) for size in words[2 : 2 + rank]], [number(word) for word in words[2 + rank :]]


def tensor(words):
    dtype, shape, values = parse(words)
    elements = ctypes.create_string_buffer(struct.pack(f"{len(values)}{FORMATS[dtype]}", *values))
    result = Tensor(ctypes.addressof(elements), DTYPES.index(dtype), len(shape), tuple(shape))
    result.elements = elements
    return result


def compare(actual, words):
    dtype, shape, expected = parse(words)
    assert (DTYPES[actual.dtype], actual.shape[: actual.rank]) == (dtype, shape)
    layout = struct.Struct(f"{len(expected)}{FORMATS[dtype]}")
    for value, wanted in zip(layout.unpack(ctypes.string_at(actual.data, layout.size)), expected, strict=True):
        bound = TOLERANCES[dtype] * (1 + abs(wanted)) if dtype in TOLERANCES and math.isfinite(wanted) else 0
        assert value == wanted or abs(value - wanted) <= bound or (math.isnan(value) and math.isnan(wanted)), words


def replay(path):
    program = get(c_void_p, "load", bytes(path))
    instance = get(c_void_p, "create", program, None)
    inputs, output, compared = [], 0, 0
    for line in path.with_suffix(".calls").read_text(encoding="utf-8").splitlines():
        verb, *words = line.split()
        if verb == "in":
            inputs.append(tensor(words))
        elif verb in ("call", "fail"):
            method = get(c_uint32, "find_method", program, words[0].encode())
            codes = (OK,) if verb == "call" else (BAD_TENSOR, RUN_FAILED)
            call("invoke", instance, method, (Tensor * len(inputs))(*inputs), len(inputs), codes=codes)
            inputs, output = [], 0
        elif verb == "out":
            compare(get(Tensor, "read_output", instance, output), words)
            output, compared = output + 1, compared + 1
        elif verb == "set":
            call("set", instance, get(c_uint32, "find_slot", program, words[0].encode()), byref(tensor(words[1:])))
        elif verb == "get":
            compare(
                get(Tensor, "read_slot", instance, get(c_uint32, "find_slot", program, words[0].encode())), words[1:]
            )
        else:
            call(verb, instance)
    assert compared
    print(f"{path.name}: {compared} outputs")
    library.wick_destroy_instance(instance)
    library.wick_destroy_program(program)


def try_bad_inputs(folder):
    program = c_void_p()
    whole = (folder / "modules-1.wick").read_bytes()
    for damaged in (b"", whole[:-1], whole[1:], whole[:64] + bytes(len(whole) - 64)):
        call("load_bytes", damaged, c_uint64(len(damaged)), byref(program), codes=[LOAD_FAILED])
    call("load", bytes(folder / "objects-1.wick"), byref(program), codes=[LOAD_FAILED])
    call("load", None, byref(program), codes=[BAD_ARGUMENT])
    assert not program

    with tempfile.TemporaryDirectory() as scratch:
        program = get(c_void_p, "load", shutil.copy(folder / "modules-1.wick", f"{scratch}/mèche-灯.wick").encode())
    instance = get(c_void_p, "create", program, None)
    halve = get(c_uint32, "find_method", program, b"halve")
    for text in ("f32 1 2 1 2", "f32 2 1 3 1 2 3", "i64 1 3 1 2 3"):
        call("invoke", instance, halve, byref(tensor(text.split())), 1, codes=[BAD_TENSOR])
        assert b"f32[3]" in error.value, error.value
    call("invoke", None, halve, None, 0, codes=[BAD_ARGUMENT])
    call("invoke", instance, 1000, None, 0, codes=[BAD_ARGUMENT])


if __name__ == "__main__":
    files = Path(sys.argv[2])
    for name in ("modules-1", "networks-1", "plain-1"):
        replay(files / f"{name}.wick")
    try_bad_inputs(files)

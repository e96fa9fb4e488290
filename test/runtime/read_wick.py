"""A second reader of .wick files, which knows only docs/file-format.md. It prints what a file holds.

read_wick.py FILE
"""

import struct
import sys
import zlib
from pathlib import Path

RECORDS = {
    "FUNC": "24I",
    "CODE": "BBH5I",
    "OPER": "6I",
    "CONS": "2I",
    "MEMB": "5IBB2I",
    "TYPE": "BI8q8B",
    "INDX": "I",
    "CALL": "7I",
    "META": "4I",
    "BLOB": "2Q",
}
UNREAD = ("PORT", "ATTR", "NAME", "CLAS", "OBJS")
OPCODES = ("constant", "load", "store", "apply", "update", "call", "copy", "jump", "jump_unless", "finish")
ELEMENTS = "fdiqB?eH"
NONE = 0xFFFFFFFF


class File:
    def __init__(self, data: bytes) -> None:
        magic, checksum, version, _, sections, size = struct.unpack_from("<8s4IQ", data)
        if (magic, version, size, checksum) != (b"\x89WICK\r\n\x1a", 1, len(data), zlib.crc32(data[12:])):
            sys.exit("this is no whole .wick file of version 1")
        self.tables: dict[str, list[tuple[int, ...]]] = {tag: [] for tag in RECORDS}
        self.raw = {"TEXT": b"", "DATA": b""}
        for name, flags, offset, width, count in struct.iter_unpack("<4sI3Q", data[32 : 32 + 32 * sections]):
            tag = name.decode()
            if tag in RECORDS:
                self.tables[tag] = [
                    struct.unpack_from("<" + RECORDS[tag], data, offset + i * width) for i in range(count)
                ]
            elif tag in self.raw:
                self.raw[tag] = data[offset : offset + count]
            elif flags & 1 and tag not in UNREAD:
                sys.exit(f"the file needs section {tag}")

    def text(self, first: int, count: int) -> str:
        return self.raw["TEXT"][first : first + count].decode()

    def elements(self, type_index: int, blob: int) -> list[float]:
        offset, size = self.tables["BLOB"][blob]
        code = ELEMENTS[self.tables["TYPE"][type_index][0]]
        return [value for (value,) in struct.iter_unpack("<" + code, self.raw["DATA"][offset : offset + size])]

    def operand(self, function: tuple[int, ...], instruction: tuple[int, ...]) -> object:
        opcode, _, _, a, b, _, operands, _ = instruction
        registers = [register for (register,) in self.tables["INDX"][b : b + operands]]
        if OPCODES[opcode] in ("apply", "update"):
            return self.text(*self.tables["OPER"][function[4] + a][:2]), registers
        if OPCODES[opcode] == "call":
            return self.text(*self.tables["CALL"][a][1:3]), registers
        if OPCODES[opcode] == "constant":
            return a, self.elements(*self.tables["CONS"][function[6] + b])
        return a, b


def main() -> None:
    file = File(Path(sys.argv[1]).read_bytes())
    for entry in file.tables["META"]:
        print("metadata", file.text(*entry[:2]), file.text(*entry[2:]))
    for member in file.tables["MEMB"][1:]:
        print(
            "member", file.text(*member[:2]), "of", member[4], [] if member[8] == NONE else file.elements(*member[7:])
        )
    for function in file.tables["FUNC"]:
        print("function", file.text(*function[21:23]), "of", function[23])
        for instruction in file.tables["CODE"][function[2] : function[2] + function[3]]:
            print(" ", OPCODES[instruction[0]], file.operand(function, instruction))


if __name__ == "__main__":
    main()

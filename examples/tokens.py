"""Turns each line of text on standard input into a line of token ids, or back. Needs the tokenizers package."""

import argparse
import sys
from pathlib import Path

from tokenizers import Tokenizer


def load_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # The programs do their own padding, and refuse a line that is too long.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("direction", choices=["encode", "decode"])
    parser.add_argument("folder", type=Path, help="a model's folder, which holds tokenizer.json")
    arguments = parser.parse_args()
    if not (arguments.folder / "tokenizer.json").is_file():
        parser.error(f"{arguments.folder} has no tokenizer.json; examples/fetch downloads it")

    tokenizer = load_tokenizer(arguments.folder)
    for line in sys.stdin:
        if arguments.direction == "encode":
            print(*tokenizer.encode(line.rstrip("\r\n")).ids)
        elif all(word.isdecimal() and int(word) < tokenizer.get_vocab_size() for word in line.split()):
            print(tokenizer.decode([int(word) for word in line.split()]))
        else:
            sys.exit(f"tokens.py: these are not this model's token ids: {line.strip()}")


if __name__ == "__main__":
    main()

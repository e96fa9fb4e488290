"""llama.cpp as a contestant: llama_worker.py FOLDER MODE THREADS

FOLDER holds ids.npy and model.gguf. A call of the mode `prompt` reads 128 tokens, one of `decode` reads the token in
the middle of the next 64, and one of `text` reads the next token of the whole text. Each gives the last logits.
"""

import ctypes
import itertools
import sys
import timeit
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy
from numpy.typing import NDArray
from serving import Call, serve

PROMPT = 128
DECODED_PLACE = PROMPT + 32


def start(model: object, ids: NDArray[numpy.int32], mode: str, threads: int, flash_attention: int) -> Call:
    settings = llama.llama_context_default_params()
    settings.n_ctx, settings.n_threads, settings.n_threads_batch = 2048, threads, threads
    settings.flash_attn_type = flash_attention
    context = llama.llama_init_from_model(model, settings)
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def feed(first: int, count: int) -> NDArray[Any]:
        llama.llama_memory_seq_rm(llama.llama_get_memory(context), 0, first, -1)
        tokens = ids[first:].ctypes.data_as(ctypes.POINTER(llama.llama_token))
        if llama.llama_decode(context, llama.llama_batch_get_one(tokens, count)) != 0:
            sys.exit("llama_decode failed")
        return numpy.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (vocabulary,))

    feed(0, DECODED_PLACE)
    places = itertools.repeat(DECODED_PLACE) if mode == "decode" else itertools.count()
    return lambda: feed(0, PROMPT) if mode == "prompt" else feed(next(places), 1)


def main(folder: Path, mode: str, threads: int) -> None:
    llama.llama_backend_init()
    features = llama.llama_print_system_info().decode()
    if "AVX2 = 1" not in features and "NEON = 1" not in features:
        sys.exit("this build of llama.cpp has no vector instructions")
    model = llama.llama_model_load_from_file(bytes(folder / "model.gguf"), llama.llama_model_default_params())
    ids = numpy.load(folder / "ids.npy").astype(numpy.int32)
    # With flash attention or without, whichever is faster.
    calls = [start(model, ids, mode, threads, flash) for flash in ((0,) if mode == "text" else (0, 1))]
    best = calls[0] if mode == "text" else min(calls, key=lambda call: min(timeit.repeat(call, number=1, repeat=5)))
    serve(f"llama-cpp-python {llama.__version__}", best)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

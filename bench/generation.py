"""Times a prompt and generation with SmolLM2-135M in 4 bits: a Tenon session beside llama.cpp, in turn.

MODEL is an ONNX export of that model with MatMulNBits. llama.cpp gets random Q4_0 weights of the same shapes, with the
embedding in Q8_0 as its quantizer leaves it. This needs `pip install gguf llama-cpp-python`, which builds llama.cpp for
the processor, and the tenon package on PYTHONPATH.
"""

import argparse
import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gguf
import llama_cpp
import numpy as np

import tenon

LAYERS, WIDTH, HIDDEN, HEADS, KEY_HEADS, VOCABULARY = 30, 576, 1536, 9, 3, 49152
PROMPT, GENERATED, ROUNDS = 128, 64, 7


def write_gguf(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("none")
    random = np.random.default_rng(0)

    def add_matrix(name: str, outputs: int, inputs: int, kind: str = "Q4_0") -> None:
        stored = gguf.GGMLQuantizationType[kind]
        values = random.standard_normal((outputs, inputs), np.float32) / np.float32(np.sqrt(inputs))
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, stored), raw_dtype=stored)

    add_matrix("token_embd", VOCABULARY, WIDTH, "Q8_0")
    writer.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
    keys = WIDTH // HEADS * KEY_HEADS
    for layer in range(LAYERS):
        for name in "attn_norm", "ffn_norm":
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
        outputs = {"attn_q": WIDTH, "attn_k": keys, "attn_v": keys, "attn_output": WIDTH}
        for name, count in (outputs | {"ffn_gate": HIDDEN, "ffn_up": HIDDEN}).items():
            add_matrix(f"blk.{layer}.{name}", count, WIDTH)
        add_matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


# Each of these gives a function that takes the next `count` tokens, after `seen` earlier ones.
Decoder = Callable[[int, int], None]


def llama_decoder(path: Path, threads: int) -> Decoder:
    model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
    options = llama_cpp.llama_context_default_params()
    options.n_threads = options.n_threads_batch = threads
    context = llama_cpp.llama_init_from_model(model, options)
    tokens = (ctypes.c_int32 * PROMPT)(*range(100, 100 + PROMPT))

    def decode(seen: int, count: int) -> None:
        if seen == 0:
            llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(tokens, count)) != 0:
            raise RuntimeError("llama.cpp has failed")

    return decode


def tenon_decoder(path: Path, threads: int) -> Decoder:
    session = tenon.load(path, threads=threads).session()

    def decode(seen: int, count: int) -> None:
        if seen == 0:
            session.reset()
        known = {
            "input_ids": np.arange(100, 100 + count)[None],
            "position_ids": np.arange(seen, seen + count)[None],
            "attention_mask": np.ones((1, seen + count), np.int64),
        }
        session({port.name: known[port.name] for port in session.inputs})

    return decode


def tokens_a_second(decode: Decoder) -> tuple[float, float]:
    """Of the prompt, and of generation."""
    start = time.perf_counter()
    decode(0, PROMPT)
    middle = time.perf_counter()
    for seen in range(PROMPT, PROMPT + GENERATED):
        decode(seen, 1)
    return PROMPT / (middle - start), GENERATED / (time.perf_counter() - middle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(path := Path(folder, "model.gguf"))
        decoders = llama_decoder(path, arguments.threads), tenon_decoder(arguments.model, arguments.threads)
        rounds = [[tokens_a_second(decode) for decode in decoders] for _ in range(1 + ROUNDS)][1:]
    for part, name in enumerate(("prompt", "generation")):
        theirs, ours = (statistics.median(one[side][part] for one in rounds) for side in (0, 1))
        print(f"{name}: llama.cpp {theirs:.0f} tokens a second, Tenon {ours:.0f}, {ours / theirs:.2f} times as fast")


if __name__ == "__main__":
    main()

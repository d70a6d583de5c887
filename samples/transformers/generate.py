"""Continues a text with a language model, and prints each token as it comes.

    pip install huggingface_hub "tokenizers>=1"
    python generate.py smollm2/model.onnx "The capital of France is"

MODEL is an ONNX decoder with past and present keys and values, as hubs ship them and as this makes one:

    optimum-cli export onnx --model HuggingFaceTB/SmolLM2-135M-Instruct --task text-generation-with-past smollm2
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tenon


def generate(model: tenon.Model, prompt: list[int]) -> Iterator[int]:
    """The likeliest next token, over and over."""
    session = model.session()  # it keeps the keys and values, so each call brings only what is new
    seen, new = 0, prompt
    while True:
        known = {
            "input_ids": [new],
            "position_ids": [np.arange(seen, seen + len(new))],
            "attention_mask": np.ones((1, seen + len(new)), np.int64),
        }
        logits = session({port.name: known[port.name] for port in session.inputs})[0]
        seen, new = seen + len(new), [int(logits[0, -1].argmax())]
        yield new[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("prompt")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a file, or a repository")
    parser.add_argument("--most-tokens", type=int, default=100)
    arguments = parser.parse_args()

    file = Path(arguments.tokenizer)
    if not file.is_file():
        file = Path(hf_hub_download(arguments.tokenizer, "tokenizer.json"))
    tokenizer = Tokenizer.from_file(file).compile()
    tokens = tokenizer.encode(arguments.prompt).ids
    if not tokens:
        parser.error("the prompt is empty")

    text = tokenizer.decode_stream(tokens)
    print(arguments.prompt, end="", flush=True)
    for token in itertools.islice(generate(tenon.load(arguments.model), tokens), arguments.most_tokens):
        if not tokenizer.decode([token], skip_special_tokens=True):  # a special token, such as the end of a turn
            break
        print(text.step(token) or "", end="", flush=True)  # a character may take several tokens
    print()


if __name__ == "__main__":
    main()

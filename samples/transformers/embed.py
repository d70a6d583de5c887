"""Ranks sentences by how close their meaning is to a question's, with a sentence encoder from the Hugging Face hub.

pip install huggingface_hub "tokenizers>=1"
python embed.py "How do I reset my password?" "The ferry leaves at noon." "I can't log in."
"""

import argparse

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import tenon

MOST_TOKENS = 256


def embed(model: tenon.Model, tokenizer: CompiledTokenizer, sentences: list[str]) -> NDArray[np.float32]:
    """A vector of length 1 for each sentence: the mean of its tokens' vectors."""
    # They are padded to the longest only, since the model takes any length.
    encodings = tokenizer.encode_batch(sentences, padding=Padding(), truncation=Truncation(MOST_TOKENS))
    mask = np.array([encoding.attention_mask for encoding in encodings])
    known = {
        "input_ids": [encoding.ids for encoding in encodings],
        "token_type_ids": [encoding.type_ids for encoding in encodings],
        "attention_mask": mask,
    }
    tokens = model({port.name: known[port.name] for port in model.inputs})[0]
    sums = (tokens * mask[..., np.newaxis]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--repository", default="Xenova/all-MiniLM-L6-v2")
    parser.add_argument("--file", default="onnx/model.onnx", help="the model within the repository")
    arguments = parser.parse_args()

    model = tenon.load(hf_hub_download(arguments.repository, arguments.file))
    tokenizer = Tokenizer.from_file(hf_hub_download(arguments.repository, "tokenizer.json")).compile()

    vectors = embed(model, tokenizer, [arguments.question, *arguments.sentences])
    for similarity, sentence in sorted(zip(vectors[1:] @ vectors[0], arguments.sentences, strict=True), reverse=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()

"""The networks of bench/gpu.py, with random weights, and their export to ONNX."""

from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers
from onnxruntime import quantization

NAMES = ["mobilenet_v2", "resnet50", "convnext_tiny", "vit_b_16", "minilm"]
UNSEEN_NAMES = ["efficientnet_b0", "regnet_y_800mf"]  # the cost models were not fitted to these
TOKENS = 128


class MiniLm(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        sizes = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
        self.bert = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        # The library would look at a mask of two dimensions on the host, which a CUDA graph can't.
        dtype = self.bert.dtype
        added = (1 - mask[:, None, None, :].to(dtype)) * torch.finfo(dtype).min
        return self.bert(input_ids=tokens, attention_mask=added).last_hidden_state


def make(name: str, batch: int) -> tuple[torch.nn.Module, list[torch.Tensor]]:
    """A network whose activations are of ordinary size, as a trained one's are, and inputs for it."""
    torch.manual_seed(0)
    if name == "minilm":
        return MiniLm().eval(), [torch.randint(30000, (batch, TOKENS)), torch.ones(batch, TOKENS, dtype=torch.int64)]
    network = torchvision.models.get_model(name)
    with torch.no_grad():
        for key, parameter in network.named_parameters():
            if key.endswith(("layer_scale", "head.weight", "bn3.weight")):
                parameter.normal_(0, 0.1)
        norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = 1
        if norms:
            network.train()(torch.randn(4, 3, 224, 224))
    return network.eval(), [torch.randn(batch, 3, 224, 224)]


def make_smollm2() -> torch.nn.Module:
    sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49152}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=9, num_key_value_heads=3, tie_word_embeddings=True)
    return transformers.LlamaForCausalLM(config).eval()


def export(name: str, batch: int, folder: Path) -> None:
    """Writes what gpu_bench reads. A name that ends in _int8 is quantized by ONNX Runtime."""
    network, inputs = make(name.removesuffix("_int8"), batch)
    folder.mkdir(parents=True, exist_ok=True)
    for index, tensor in enumerate(inputs):
        tensor.numpy().tofile(folder / f"input_{index}.bin")
    names = [f"input_{index}" for index in range(len(inputs))]
    if not name.endswith("_int8"):
        torch.onnx.export(network, tuple(inputs), folder / "model.onnx", input_names=names, verbose=False)
        return

    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = iter([{names[0]: inputs[0].numpy()}])

        def get_next(self) -> dict[str, Any] | None:
            return next(self.feeds, None)

    torch.onnx.export(network, tuple(inputs), folder / "floats.onnx", input_names=names, verbose=False)
    quantization.quantize_static(folder / "floats.onnx", folder / "model.onnx", Samples(), per_channel=True)

"""Exports the models that bench/imported.cpp times: large.py FOLDER.

They are the examples' ResNet-18 and MiniLM with their published weights, and chains of 1,000 and 10,000 nodes.
"""

import sys
from functools import partial
from pathlib import Path

import references
import safetensors.torch
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from torch import nn

transformers.logging.disable_progress_bar()


def resnet18():
    model = timm.create_model("resnet18")
    model.load_state_dict(safetensors.torch.load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return model.eval()


class SentenceEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = transformers.BertModel.from_pretrained(
            "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
        )

    def forward(self, ids, mask):
        weights = mask.unsqueeze(-1).float()
        total = (self.bert(ids, mask)[0] * weights).sum(1)
        return nn.functional.normalize(total / weights.sum(1).clamp(min=1e-9))


def chain(count):
    def hundred():
        return nn.Sequential(*(layer for _ in range(50) for layer in (nn.Linear(4, 4), nn.Tanh())))

    return nn.Sequential(*(hundred() for _ in range(count // 100)))


def tokens(batch, length):
    return torch.randint(1000, 5000, (batch, length)), torch.ones(batch, length, dtype=torch.int64)


def main(root):
    torch.manual_seed(0)
    cases = {
        "resnet18": (resnet18, [(torch.randn(1, 3, 224, 224),)], references.FORMATS[:4]),
        "minilm": (lambda: SentenceEncoder().eval(), [tokens(2, 16), tokens(4, 128)], references.FORMATS[:4]),
    }
    for count in (1000, 10000):
        cases[f"chain{count}"] = (
            partial(chain, count),
            [(torch.randn(1, 4),)],
            ("exported.pt2", "traced.onnx", "traced.ptl"),
        )
    for name, (make, examples, formats) in cases.items():
        if not (root / name).exists():
            print(references.write_case(root / name, make, examples, formats, bound=128) or "", end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Writes the zoo's models: zoo_models.py FOLDER [NAME...]. Each gets model.onnx, its inputs and its first result.

The architectures have their real sizes and random weights. Piper and GTCRN are the published files.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from torch import Tensor, nn

# PyPI's torchvision, which timm and transformers load, lacks these two beside conda-forge's PyTorch.
for operator in ("nms", "qnms"):
    torch.library.define(f"torchvision::{operator}", "(Tensor boxes, Tensor scores, float overlap) -> Tensor")

Writer = Callable[[Path], None]
GTCRN = Path(__file__).parents[3] / "shared/models/gtcrn/gtcrn_simple.onnx"


def write_call(folder: Path, inputs: Sequence[NDArray[Any]], expected: NDArray[Any]) -> None:
    for index, array in enumerate(inputs):
        numpy.save(folder / f"input{index}.npy", array)
    numpy.save(folder / "expected.npy", expected[None])


class FirstResult(nn.Module):
    def __init__(self, model: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)), return_dict=True)[0]


class UNet(nn.Module):
    """A level of Ronneberger's network with all the levels below it, padded, and with batch norms."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.down = self.block(inputs, width)
        self.below = (
            nn.Sequential(
                nn.MaxPool2d(2), UNet(width, 2 * width, depth - 1), nn.ConvTranspose2d(2 * width, width, 2, 2)
            )
            if depth
            else None
        )
        self.up = self.block(2 * width, width) if depth else None

    @staticmethod
    def block(inputs: int, width: int) -> nn.Module:
        def layer(channels: int) -> nn.Module:
            return nn.Sequential(nn.Conv2d(channels, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())

        return nn.Sequential(layer(inputs), layer(width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.below(x)], 1)) if self.up and self.below else x


def exported(make: Callable[[], nn.Module], *inputs: Tensor) -> Writer:
    def write(folder: Path) -> None:
        torch.manual_seed(0)
        model = make()
        with torch.no_grad():
            # Without statistics that fit the random weights, the values of a deep network fade into denormals.
            for norm in model.modules():
                if isinstance(norm, nn.BatchNorm2d):
                    norm.momentum = 0.9
            if any(isinstance(norm, nn.BatchNorm2d) for norm in model.modules()):
                model.train()(*inputs)
            torch.onnx.export(model.eval(), inputs, folder / "model.onnx", dynamo=False, opset_version=17)
            write_call(folder, [x.numpy() for x in inputs], model(*inputs).numpy())

    return write


def hugging_face(kind: str, inputs: dict[str, Tensor], part: str = "", **settings: object) -> Writer:
    def make() -> nn.Module:
        config = transformers.AutoConfig.for_model(kind, **settings)
        config.use_cache = False
        return FirstResult(transformers.AutoModel.from_config(config).get_submodule(part), list(inputs))

    return exported(make, *inputs.values())


def timm_model(name: str) -> nn.Module:
    import timm

    return timm.create_model(name)


def from_timm(name: str, batch: int = 1, size: int = 224) -> Writer:
    return exported(lambda: timm_model(name), torch.randn(batch, 3, size, size))


def published(folder: Path, path: Path, inputs: Sequence[NDArray[Any]]) -> None:
    session = onnxruntime.InferenceSession(path)
    (folder / "model.onnx").symlink_to(path.resolve())
    names = [port.name for port in session.get_inputs()]
    write_call(folder, inputs, session.run(None, dict(zip(names, inputs, strict=True)))[0])


def piper(folder: Path) -> None:
    path = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = [1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 120, 0, 62, 0, 122, 0, 24, 0, 17, 0, 2]
    without_noise = numpy.array([0, 1, 0], numpy.float32)
    published(folder, Path(path), [numpy.array([phonemes]), numpy.array([len(phonemes)]), without_noise])


def gtcrn(folder: Path) -> None:
    ports = onnxruntime.InferenceSession(GTCRN).get_inputs()
    published(folder, GTCRN, [(torch.randn(port.shape) * 0.1).numpy() for port in ports])


def tokens(batch: int, length: int) -> Tensor:
    return torch.randint(1000, (batch, length))


def heads(count: int, *sides: str) -> dict[str, int]:
    return {f"{side}_attention_heads": count for side in sides}


torch.manual_seed(0)
MODELS: dict[str, Writer] = {
    "resnet50": from_timm("resnet50"),
    "resnet18_batch8": from_timm("resnet18", 8),
    "mobilenet_v3": from_timm("mobilenetv3_large_100"),
    "efficientnet_b0": from_timm("efficientnet_b0"),
    "convnext_tiny": from_timm("convnext_tiny"),
    "vit_small": from_timm("vit_small_patch16_224"),
    "swin_tiny": from_timm("swin_tiny_patch4_window7_224"),
    "unet": exported(lambda: nn.Sequential(UNet(3, 32, 4), nn.Conv2d(32, 1, 1)), torch.randn(1, 3, 256, 256)),
    "whisper_tiny_encoder": hugging_face(
        "whisper", {"input_features": torch.randn(1, 80, 3000)}, "encoder", **heads(6, "encoder", "decoder")
    ),
    "wav2vec2_base": hugging_face("wav2vec2", {"input_values": torch.randn(1, 32000)}),
    "t5_small": hugging_face("t5", {"input_ids": tokens(1, 128), "decoder_input_ids": tokens(1, 32)}),
    "minilm_batch8": hugging_face(
        "bert",
        {"input_ids": tokens(8, 64), "attention_mask": torch.ones(8, 64, dtype=torch.int64)},
        hidden_size=384,
        num_hidden_layers=6,
        intermediate_size=1536,
    ),
    "piper": piper,
    **({"gtcrn": gtcrn} if GTCRN.exists() else {}),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:] or MODELS:
        folder = Path(sys.argv[1], name)
        if not (folder / "expected.npy").exists():
            print(f"Exporting {name}", flush=True)
            folder.mkdir(parents=True, exist_ok=True)
            MODELS[name](folder)

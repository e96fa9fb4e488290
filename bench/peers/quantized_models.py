"""Writes the published models that quantized.py compares, and quantises them as each peer does: FOLDER NAME.

FOLDER/NAME gets the f32 model, an input, samples to calibrate with and the f32 result, and a folder for each peer.
"""

import ctypes
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process
from PIL import Image
from torch import Tensor, nn
from zoo_models import write_call

HERE = Path(__file__).parent
TEXT = " ".join((HERE / "gettysburg.txt").read_text().split())
# Without VNNI, ONNX Runtime's sums saturate unless its weights have seven bits.
HAS_VNNI = any(word.endswith("vnni") or word == "asimddp" for word in Path("/proc/cpuinfo").read_text().split())


class Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Sequence[Tensor]) -> None:
        self.left = iter(samples)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(({"x": sample.numpy()} for sample in self.left), None)


def write_layers(folder: Path, model: nn.Module, x: Tensor, samples: Sequence[Tensor], only: str | None = None) -> None:
    """ONNX Runtime quantises a model of `only` matrix products as it runs. OpenVINO needs fixed scales."""
    plain, prepared = folder / "model.onnx", folder / "prepared.onnx"
    torch.onnx.export(model.eval(), (x,), plain, input_names=["x"], opset_version=17, dynamo=False)
    quant_pre_process(plain, prepared, skip_symbolic_shape=True)
    for index, sample in enumerate(samples):
        numpy.save(folder / f"sample{index}.npy", sample.numpy())
    for place in folder, folder / "onnxruntime", folder / "openvino":
        place.mkdir(exist_ok=True)
        write_call(place, [x.numpy()], model(x).numpy())
    settings = {"per_channel": True, "reduce_range": not HAS_VNNI, "op_types_to_quantize": only and [only]}
    extras = {"OpTypesToExcludeOutputQuantization": [only]}
    fixed, own = folder / "openvino/model.onnx", folder / "onnxruntime/model.onnx"
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        prepared, fixed, Samples(samples), activation_type=unsigned, extra_options=extras, **settings
    )
    if only:
        quantization.quantize_dynamic(prepared, own, **settings)
    else:
        shutil.copy(fixed, own)


def views_of_a_photograph() -> Iterator[Tensor]:
    """The whole first, and then parts of it."""
    picture = Image.open(HERE.parents[1] / "examples/resnet18/hopper.jpg").convert("RGB")
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    for left, top, share in [(0, 0, 1)] + [(x / 10, y / 10, 0.7) for x in (0, 1, 3) for y in (0, 1, 3)]:
        box = [
            round(part * size)
            for part, size in zip((left, top, left + share, top + share), picture.size * 2, strict=True)
        ]
        pixels = torch.from_numpy(numpy.array(picture.crop(box).resize((224, 224)))) / 255
        yield ((pixels - mean) / deviation).permute(2, 0, 1)[None].contiguous()


def write_classifier(folder: Path, name: str) -> None:
    import timm

    x, *samples = views_of_a_photograph()
    weights = {"file": hf_hub_download(f"timm/{name}", "model.safetensors")}
    write_layers(folder, timm.create_model(name, pretrained=True, pretrained_cfg_overlay=weights), x, samples)


class Encoder(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        tokens: Tensor = self.model(ids).last_hidden_state
        return tokens


def write_minilm(folder: Path) -> None:
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    ids = AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    samples = [torch.cat([ids[:, :1], ids[:, first : first + 126], ids[:, -1:]], 1) for first in (1, 128, 150, 170)]
    write_layers(folder, Encoder(AutoModel.from_pretrained(name)), samples[0], samples[1:], "MatMul")


def write_gguf(model: Any, file: Path) -> None:  # noqa: ANN401
    config, writer = model.config, gguf.GGUFWriter(file, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp turns adjacent features, and transformers a head's halves.
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_smollm(folder: Path) -> None:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids = AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    numpy.save(folder / "expected.npy", model(ids).logits[0].numpy())
    shutil.copy(hf_hub_download(name, "model.safetensors"), folder)
    write_gguf(model, whole := folder / "f32.gguf")
    for bits in 8, 4:
        (place := folder / str(bits)).mkdir()
        numpy.save(place / "ids.npy", ids[0].numpy())
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_Q{bits}_0")
        if llama_cpp.llama_model_quantize(bytes(whole), bytes(place / "model.gguf"), ctypes.byref(settings)) != 0:
            sys.exit("llama.cpp could not quantise the model")
    whole.unlink()


WRITERS = {
    "minilm": write_minilm,
    "resnet18": lambda folder: write_classifier(folder, "resnet18.a1_in1k"),
    "mobilenet": lambda folder: write_classifier(folder, "mobilenetv2_100.ra_in1k"),
    "smollm": write_smollm,
}

if __name__ == "__main__":
    torch.set_grad_enabled(False)
    target = Path(sys.argv[1], sys.argv[2])
    shutil.rmtree(partial := target.with_suffix(".partial"), ignore_errors=True)
    partial.mkdir(parents=True)
    WRITERS[sys.argv[2]](partial)
    partial.rename(target)

"""Writes what PyTorch makes of the examples' inputs, into their folders. Needs torch, timm and transformers."""

import subprocess
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

EXAMPLES = Path(__file__).resolve().parent
NEW_TOKENS = 32


def write_ids(path: Path, rows: list[list[int]]) -> None:
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def write_costs(net: torch.nn.Module, side: int, path: Path) -> None:
    with FlopCounterMode(display=False) as counter:
        net(torch.zeros(1, 3, side, side))
    flops = {name: sum(counts.values()) for name, counts in counter.get_flop_counts().items()}
    lines = [f"{name}: {flops[key]} FLOPs" for name, _ in net.named_children() if flops.get(key := f"ResNet.{name}")]
    weights = sum(tensor.nbytes for tensor in net.state_dict().values() if tensor.is_floating_point())
    # The most is alive at the first batch norm: its input and its result, each 64 channels of half the side.
    peak = 2 * 64 * (side // 2) ** 2 * 4
    lines = [*sorted(lines), f"total: {flops['Global']} FLOPs", f"weights: {weights} bytes", f"peak: {peak} bytes"]
    path.write_text("\n".join(lines) + "\n")


def resnet18(model: Path, folder: Path) -> None:
    net = timm.create_model(
        "resnet18.a1_in1k", pretrained=True, pretrained_cfg_overlay={"file": str(model / "model.safetensors")}
    ).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(net))
    info = timm.data.ImageNetInfo()
    names = [info.index_to_description(index).split(",")[0] for index in range(net.num_classes)]
    (folder / "classes.txt").write_text("\n".join(names) + "\n")

    png, jpeg = (
        net(transform(Image.open(folder / name).convert("RGB"))[None]) for name in ("hopper.png", "hopper.jpg")
    )
    np.save(folder / "expected.npy", png.numpy())
    (folder / "expected_class.txt").write_text(names[jpeg.argmax()] + "\n")

    features: list[torch.Tensor] = []
    with net.get_submodule("layer2.0").register_forward_hook(lambda _module, _inputs, output: features.append(output)):
        net(transform(Image.open(folder / "hopper.png").convert("RGB"))[None])
    np.save(EXAMPLES / "feature_extractor/expected.npy", features[0].mean((2, 3)).numpy())
    write_costs(net, 64, EXAMPLES / "flop_counter/expected.txt")


def sentence_embedding(model: Path, folder: Path) -> None:
    net = AutoModel.from_pretrained(model).eval()
    rows = AutoTokenizer.from_pretrained(model)((folder / "sentences.txt").read_text().splitlines()).input_ids
    # Each sentence runs alone, so the reference owes nothing to padding or masks.
    means = torch.cat([net(torch.tensor([row])).last_hidden_state.mean(1) for row in rows])
    write_ids(folder / "ids.txt", rows)
    np.save(folder / "expected.npy", torch.nn.functional.normalize(means).numpy())


def text_generation(model: Path, folder: Path) -> None:
    net = AutoModelForCausalLM.from_pretrained(model).eval()
    prompts = AutoTokenizer.from_pretrained(model)((folder / "prompts.txt").read_text().splitlines()).input_ids
    texts, scores = [], []
    for prompt in prompts:
        result = net.generate(
            torch.tensor([prompt]),
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        texts.append(result.sequences[0].tolist())
        scores.append(torch.cat(result.logits).log_softmax(-1).amax(-1))
    write_ids(folder / "ids.txt", prompts)
    write_ids(folder / "expected_ids.txt", texts)
    np.save(folder / "expected.npy", torch.cat(scores).numpy())


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    models = Path(subprocess.check_output([EXAMPLES / "fetch"], text=True).rstrip("\n"))
    resnet18(models / "timm/resnet18.a1_in1k", EXAMPLES / "resnet18")
    sentence_embedding(models / "sentence-transformers/all-MiniLM-L6-v2", EXAMPLES / "sentence_embedding")
    text_generation(models / "distilbert/distilgpt2", EXAMPLES / "text_generation")


if __name__ == "__main__":
    main()

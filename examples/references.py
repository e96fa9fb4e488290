"""Writes what PyTorch makes of the examples' inputs, into their folders. Needs torch, timm and transformers."""

import subprocess
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

EXAMPLES = Path(__file__).resolve().parent
NEW_TOKENS = 32


def write_ids(path: Path, rows: list[list[int]]) -> None:
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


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

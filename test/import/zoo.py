"""Imports architectures from transformers, timm and torchvision: zoo.py IMPORT_CHECK FOLDER [NAME...].

Each has small random weights, and is exported to .pt2 and to ONNX, two ways each. It must match PyTorch eagerly and
from a saved program, on two batch sizes and, for text and sound, two lengths.
"""

import sys
from pathlib import Path

import references
import timm
import torch
import torchvision
import transformers


class Named(torch.nn.Module):
    """Passes its inputs to a model of transformers by name, and keeps the first result."""

    def __init__(self, model, names):
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)), return_dict=True)[0]


def images(size, channels=3):
    return lambda batch, _: (torch.randn(batch, channels, size, size),)


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -2:] = 0
    return torch.randint(3, 100, (batch, length)), mask


def hugging_face(kind, inputs=tokens, names=("input_ids", "attention_mask"), **settings):
    def make():
        config = transformers.AutoConfig.for_model(kind, **settings)
        config.use_cache = False
        return Named(transformers.AutoModel.from_config(config), names)

    return make, inputs


def seeing(kind, size=32, **settings):
    return hugging_face(kind, images(size), ("pixel_values",), image_size=size, **settings)


def from_timm(name, size=64, **settings):
    return lambda: timm.create_model(name, num_classes=10, **settings), images(size)


def from_torchvision(name, size=64, **settings):
    return lambda: torchvision.models.get_model(name, num_classes=10, **settings), images(size)


LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
TEXT = {**LAYERS, "vocab_size": 100, "max_position_embeddings": 80, "pad_token_id": 1}
DECODER = {**TEXT, "num_key_value_heads": 2, "head_dim": 8}
PAIR = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "vocab_size": 100,
    "pad_token_id": 1,
}
BOTH = ("input_ids", "attention_mask", "decoder_input_ids")


def two_texts(batch, length):
    return *tokens(batch, length), tokens(batch, length + 4)[0]


ZOO = {
    "bert": hugging_face("bert", **TEXT),
    "roberta": hugging_face("roberta", **TEXT),
    "distilbert": hugging_face("distilbert", dim=32, n_layers=2, n_heads=4, hidden_dim=48, vocab_size=100),
    "gpt2": hugging_face("gpt2", n_embd=32, n_layer=2, n_head=4, vocab_size=100, n_positions=80),
    "llama": hugging_face("llama", **DECODER),
    "t5": hugging_face("t5", two_texts, BOTH, d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4, vocab_size=100),
    "whisper": hugging_face(
        "whisper",
        lambda batch, length: (torch.randn(batch, 8, 40), tokens(batch, length)[0]),
        ("input_features", "decoder_input_ids"),
        **PAIR,
        num_mel_bins=8,
        max_source_positions=20,
    ),
    "wav2vec2": hugging_face(
        "wav2vec2",
        lambda batch, length: (torch.randn(batch, 4 * length + 12),),
        ("input_values",),
        **LAYERS,
        conv_dim=(8, 8),
        conv_kernel=(4, 3),
        conv_stride=(2, 2),
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
    ),
    "clip_text": hugging_face("clip_text_model", **TEXT),
    "vit": seeing("vit", patch_size=8, **LAYERS),
    "dinov2": hugging_face("dinov2", images(40), ("pixel_values",), image_size=32, patch_size=8, **LAYERS),
    "swin": seeing("swin", patch_size=2, embed_dim=16, depths=(2, 2), num_heads=(2, 4), window_size=4),
    "segformer": seeing(
        "segformer", hidden_sizes=(8, 16, 16, 32), depths=(1, 1, 1, 1), num_attention_heads=(1, 2, 2, 4)
    ),
    "convnext": from_timm("convnext_atto", depths=(1, 1, 1, 1)),
    "efficientnet": from_timm("tf_efficientnetv2_b0"),
    "mixer": (lambda: timm.models.MlpMixer(10, img_size=32, patch_size=8, num_blocks=2, embed_dim=32), images(32)),
    "deit": from_timm("deit_tiny_distilled_patch16_224", img_size=64, depth=2, embed_dim=48),
    "resnet18": from_torchvision("resnet18"),
    "mobilenet_v3": from_torchvision("mobilenet_v3_small"),
    "shufflenet": from_torchvision("shufflenet_v2_x0_5"),
    "squeezenet": from_torchvision("squeezenet1_1"),
    "lraspp": from_torchvision("lraspp_mobilenet_v3_large", weights_backbone=None),
    "deberta": hugging_face("deberta-v2", **TEXT, relative_attention=True, pos_att_type=["c2p", "p2c"]),
    "bart": hugging_face("bart", two_texts, BOTH, **PAIR),
    "mobilevit": from_timm("mobilevit_xxs"),
    "poolformer": from_timm("poolformer_s12"),
    "r3d": (
        lambda: torchvision.models.video.mc3_18(num_classes=10),
        lambda batch, _: (torch.randn(batch, 3, 4, 16, 16),),
    ),
}


def with_noise(make):
    """Norms and biases start as ones and zeros, which would hide a weight in the wrong place."""
    model = make().eval()
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point() and (tensor.dim() == 1 or tensor.std() == 0):
                tensor += torch.rand_like(tensor) * 0.2 - (0 if name.endswith("running_var") else 0.1)
    return model


def main(checker, root, names):
    for name in names or ZOO:
        if (root / name).exists():
            continue
        make, inputs = ZOO[name]
        torch.manual_seed(1)
        examples = [inputs(2, 7), inputs(3, 12)]
        for file, why in references.write_case(
            root / name, lambda make=make: with_noise(make), examples, references.FORMATS[:4]
        ).items():
            print(f"PyTorch cannot write {name}/{file}: {why}", flush=True)
    rows = references.outcomes(checker, [root / name for name in names or ZOO])
    for name in names or ZOO:
        for suffix in (".pt2", ".onnx"):
            if not any((root / name).glob("*" + suffix)):
                rows.append((root / name / suffix, "not exported", "not exported"))
    return references.report(rows)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))

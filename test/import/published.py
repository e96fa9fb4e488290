"""Imports published models as they are: published.py IMPORT_CHECK FOLDER [SHARED].

An ONNX file's reference is ONNX Runtime, and an export's is PyTorch. SHARED has the models that cannot be downloaded.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import references
import torch
import transformers
import zoo
from huggingface_hub import hf_hub_download


def write_onnx(folder, path, calls, **settings):
    session = onnxruntime.InferenceSession(path)
    names = [port.name for port in session.get_inputs()]
    pairs = [(inputs, session.run(None, dict(zip(names, inputs, strict=True)))) for inputs in calls]
    references.write_calls(folder, pairs, **settings)
    (folder / "model.onnx").symlink_to(Path(path).resolve())


def minilm(folder, _):
    calls = [(*(x.numpy() for x in zoo.tokens(*shape)), np.zeros(shape, np.int64)) for shape in ((1, 9), (3, 20))]
    write_onnx(folder, hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), calls)


def piper(folder, _):
    """The three scales are of the noise, the length, and the noise of the durations."""
    path = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    phonemes = np.array(
        [[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 120, 0, 62, 0, 122, 0, 24, 0, 17, 0, 2]]
    )
    calls = [(phonemes[:, :length], np.array([length]), np.array([0, 1, 0], np.float32)) for length in (29, 13)]
    write_onnx(folder, path, calls, bound=160)


def gtcrn(folder, shared):
    """It takes one frame at a time, and gives its caches back."""
    path = shared / "models/gtcrn/gtcrn_simple.onnx"
    session = onnxruntime.InferenceSession(path)
    caches = [np.zeros(port.shape, np.float32) for port in session.get_inputs()[1:]]
    transform = {"n_fft": 512, "hop_length": 256, "window": torch.hann_window(512).sqrt()}
    spectrum = torch.stft(torch.from_numpy(np.load(path.parent / "input.npy")), return_complex=True, **transform)
    calls = []
    for frame in torch.view_as_real(spectrum)[None].split(1, 2):
        inputs = [frame.contiguous().numpy(), *caches]
        results = session.run(None, {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)})
        calls.append((inputs, results))
        caches = results[1:]
    enhanced = torch.view_as_complex(torch.cat([torch.from_numpy(results[0]) for _, results in calls], 2))
    np.testing.assert_allclose(torch.istft(enhanced[0], **transform), np.load(path.parent / "expected.npy"), atol=1e-4)
    references.write_calls(folder, calls)
    (folder / "model.onnx").symlink_to(path.resolve())


transformers.logging.disable_progress_bar()


def export_pretrained(folder, kind, name, names, examples):
    def make():
        model = kind.from_pretrained(name)
        model.config.use_cache = False
        return zoo.Named(model, names).eval()

    print(references.write_case(folder, make, examples, ["exported.pt2", "dynamo.onnx"], bound=16) or "", end="")


def whisper(folder, _):
    examples = [(torch.randn(1, 80, 3000) * 0.3, torch.randint(1000, (1, length))) for length in (4, 7)]
    names = ("input_features", "decoder_input_ids")
    export_pretrained(folder, transformers.WhisperForConditionalGeneration, "openai/whisper-tiny", names, examples)


def vit(folder, _):
    examples = [(torch.randn(batch, 3, 224, 224),) for batch in (2, 3)]
    export_pretrained(
        folder, transformers.ViTForImageClassification, "google/vit-base-patch16-224", ("pixel_values",), examples
    )


def walking_policy(folder, shared):
    here = shared / "models/walking_policy"
    observations, actions = np.load(here / "input.npy"), np.load(here / "expected.npy")
    references.write_calls(folder, [([x], [y]) for x, y in zip(observations, actions, strict=True)])
    torch.jit.load(here / "weights.pt")._save_for_lite_interpreter(str(folder / "model.ptl"))


def main(checker, root, shared=None):
    torch.manual_seed(0)
    writers = [minilm, piper, whisper, vit, *([gtcrn, walking_policy] if shared else [])]
    for write in writers:
        if not (root / write.__name__).exists():
            write(root / write.__name__, shared)
    return references.report(references.outcomes(checker, [root / write.__name__ for write in writers]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(Path, sys.argv[2:])))

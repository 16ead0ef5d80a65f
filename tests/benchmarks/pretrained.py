"""Imports three pretrained models, holds them against their own runtimes, and opens each in the editor. Linux only.

It downloads about 500 MB from Hugging Face, so it is no part of the test suite.

    .venv/bin/pip install -e ".[pretrained]" && .venv/bin/python tests/benchmarks/pretrained.py [FOLDER]
"""

import sys
import tempfile
import time
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import timm
import torch
import transformers

sys.path.insert(0, str(Path(__file__).parents[1]))

import wiregrad
from benchmarks.timing import table
from support.window import Editor

SENTENCE = "The quick brown fox jumps over the lazy dog, and then the quick brown"
MOST_DIFFERENCE, MOST_GB = 1e-4, 4


def resnet():
    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    x = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    return lambda: wiregrad.from_torch(model, x), model(x).detach().numpy()


def gpt():
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    tokens = transformers.AutoTokenizer.from_pretrained(name)(SENTENCE, return_tensors="pt").input_ids
    return lambda: wiregrad.from_torch(model, tokens), model(tokens).logits.detach().numpy()


def minilm():
    name = "Xenova/all-MiniLM-L6-v2"
    file = huggingface_hub.hf_hub_download(name, "onnx/model.onnx")
    inputs = dict(
        transformers.AutoTokenizer.from_pretrained(name)([SENTENCE, "Hello"], padding=True, return_tensors="np")
    )
    return lambda: wiregrad.from_onnx(file, inputs), onnxruntime.InferenceSession(file).run(None, inputs)[0]


def in_the_editor(file):
    """The seconds until it shows, its peak in GB, and the longest frame while it works out a pass."""
    began = time.perf_counter()
    with Editor(file.parent / file.stem, file, arrangement="auto") as editor:
        assert editor.evaluate("session.trace.loss") is not None
        opening = time.perf_counter() - began
        editor.evaluate("session.switch_mode()")
        waits = []
        while not waits or editor.evaluate("session.is_stale"):
            began = time.perf_counter()
            editor.evaluate("0")
            waits.append(time.perf_counter() - began)
        status = editor.evaluate("open('/proc/self/status').read()")
    return opening, int(status.split("VmHWM:")[1].split()[0]) / 1e6, max(waits)


def main(folder):
    rows, is_sound = [], True
    for load in (resnet, gpt, minilm):
        make, expected = load()
        began = time.perf_counter()
        graph = make()
        seconds = time.perf_counter() - began
        wiregrad.save(graph, file := folder / f"{load.__name__}.wg.json")
        difference = np.abs(wiregrad.run(wiregrad.load(file)).outputs[0] - expected).max() / np.abs(expected).max()
        opening, peak, wait = in_the_editor(file)
        is_sound &= difference < MOST_DIFFERENCE and peak < MOST_GB
        cells = f"{difference:.1g}", f"{seconds:.1f} s", f"{opening:.1f} s", f"{peak:.1f} GB", f"{wait * 1e3:.0f} ms"
        rows.append([load.__name__, *cells])
    table(["Model", "Largest difference", "Import", "Opening", "Editor's peak", "Longest wait during a pass"], *rows)
    return not is_sound


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()))

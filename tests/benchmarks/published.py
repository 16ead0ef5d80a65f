"""Holds networks from the palette to published results: nanoGPT's recipe for a CPU, and LeNet-5."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import wiregrad


def layer(kind, source, **settings):
    return {"op": kind, "in": [source], **settings}


def nano_gpt(text):
    small = {"bias": False, "init": "normal", "gain": 0.02}
    nodes = {
        "data": {"op": "dataset", "source": str(text), "format": "text", "length": 64, "batch": 12, "test": 0.1},
        "embedding": layer("embedding", "data.x", units=128, positions=True, init="normal", gain=0.02),
        "blocks": layer("transformer", "embedding", heads=4, repeat=4, **small),
        "norm": layer("layer_norm", "blocks", bias=False),
        "scores": {"op": "dense", "in": ["norm", "embedding.W"], "bias": False},
        "loss": {"op": "cross_entropy", "in": ["scores", "data.y"]},
    }
    optimizer = [
        {"rule": "clip_global", "norm": 1.0},
        {"rule": "adam", "beta1": 0.9, "beta2": 0.99},
        {"rule": "l2", "strength": 0.1, "spare_biases": True},
        {"rule": "learning_rate", "rate": 1e-3},
        {"rule": "warmup", "steps": 100},
        {"rule": "cosine_decay", "start": 100, "steps": 2000, "floor": 0.1},
    ]
    return {"nodes": nodes, "optimizer": optimizer}


def le_net():
    nodes = {
        "data": {"op": "dataset", "source": "mnist", "batch": 64, "test": 0.2, "shift": 2},
        "images": layer("as_images", "data.x"),
        "c1": layer("conv", "images", channels=6, size=5, padding="same", activation="relu", init="he"),
        "s2": layer("max_pool2d", "c1"),
        "c3": layer("conv", "s2", channels=16, size=5, activation="relu", init="he"),
        "s4": layer("max_pool2d", "c3"),
        "flat": layer("flatten", "s4"),
        "f5": layer("dense", "flat", units=120, activation="relu", init="he"),
        "f6": layer("dense", "f5", units=84, activation="relu", init="he"),
        "scores": layer("dense", "f6", units=10),
        "loss": {"op": "cross_entropy", "in": ["scores", "data.y"]},
    }
    optimizer = [{"rule": "adam"}, {"rule": "learning_rate", "rate": 0.002}, {"rule": "cosine_decay", "steps": 2000}]
    return {"nodes": nodes, "optimizer": optimizer}


def loaded(network):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.wg.json")
        file.write_text(json.dumps({"wiregrad": 1, "dtype": "float32", "loss": "loss", **network}))
        return wiregrad.load(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="the file known as Tiny Shakespeare, of 1,115,394 characters")
    text = parser.parse_args().text.resolve()
    is_met = []
    for title, network, figure, target, sign in (
        ("LeNet-5", le_net(), "test_accuracy", 0.97, 1),
        ("nanoGPT", nano_gpt(text), "test_loss", 1.92, -1),
    ):
        result = wiregrad.train(loaded(network), 2000)
        is_met.append(sign * result.metrics[figure] >= sign * target)
        weights = sum(weight.size for weight in result.weights.values())
        print(f"{title}: {weights:,} weights, 2,000 steps in {result.seconds:.0f} s", flush=True)
        print(f"  {figure} {result.metrics[figure]:.4f}, which {'meets' if is_met[-1] else 'misses'} {target}")
    return not all(is_met)


if __name__ == "__main__":
    sys.exit(main())

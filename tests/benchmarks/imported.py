"""A live pass of an imported ResNet-18, against PyTorch's forward and backward."""

import numpy as np
import torch
import transformers

import wiregrad
from benchmarks.timing import duration, in_turns, ratio, table
from wiregrad.engine.run.trace import Plan, Trace


def resnet():
    """As after a drag in the editor: every value and gradient is kept, and looked through for inf and NaN."""

    def ours():
        trace = Trace(plan, document)
        return trace.loss, trace.first_non_finite

    def theirs():
        model.zero_grad()
        (loss := model(x).logits.sum()).backward()
        return loss.item()

    torch.manual_seed(0)
    sizes = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(layer_type="basic", **sizes)).eval()
    x = torch.randn(1, 3, 224, 224, requires_grad=True)
    plan = Plan(document := wiregrad.from_torch(model, x)._document)
    np.testing.assert_allclose(ours()[0], theirs(), 1e-3)
    times = in_turns(ours=ours, theirs=theirs)
    table(
        ["A live pass of ResNet-18", "Speed, against PyTorch"],
        [duration(times["ours"]), ratio(times["theirs"], times["ours"])],
    )

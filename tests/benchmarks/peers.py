"""The same training steps in micrograd, PyTorch and JAX, each as its users would write it. A step returns its loss."""

import sys

from benchmarks.workloads import ADAM, RATE, Gpt, LeNet, Mlp, Rnn, Scalars


def micrograd_step(work, update=True):
    from micrograd.engine import Value

    sys.setrecursionlimit(10_000)
    weights = {name: Value(number) for name, number in work.weights.items()}

    def step():
        h = weights["h0"]
        for _ in range(work.links):
            h = (h * weights["w"] + weights["x"]).relu()
        h.backward()
        for weight in weights.values():
            weight.data, weight.grad = weight.data - RATE * weight.grad * update, 0
        return h.data

    return step


def torch_step(work, threads=1, is_compiled=False):
    import torch

    from benchmarks.torch_models import with_loss

    torch.set_num_threads(threads)
    model, data = with_loss(work)
    parameters = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.Adam(parameters, RATE, fused=True) if work.adam else torch.optim.SGD(parameters, RATE)
    forward = torch.compile(model) if is_compiled else model

    def step():
        optimizer.zero_grad()
        loss = forward(*data)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def imported(work):
    """PyTorch's model as a graph."""
    import wiregrad
    from benchmarks.torch_models import with_loss
    from wiregrad.graph import edits

    model, data = with_loss(work)
    graph = wiregrad.from_torch(model, *data)._document
    graph.apply(edits.update_header(graph, optimizer=tuple(ADAM)))
    return graph


def jax_step(work):
    """One jitted function holds the gradient and the update, and is given the old state's memory to use again."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", isinstance(work, Scalars))
    data = {name: jnp.asarray(getattr(work, name)) for name in "xy" if hasattr(work, name)}

    def loss_of(w, data):
        if isinstance(work, Scalars):
            h = w["h0"]
            for _ in range(work.links):
                h = jax.nn.relu(h * w["w"] + w["x"])
            return h
        if isinstance(work, Rnn):
            inputs = data["x"] @ w["U"] + w["b"]
            states = jax.lax.scan(lambda h, x: (jnp.tanh(x + h @ w["V"]),) * 2, jnp.zeros_like(inputs[0]), inputs)[1]
            return jnp.square(states).mean()
        if isinstance(work, Mlp):
            h = data["x"] @ w["W0"] + w["b0"]
            for i in range(1, work.depth):
                h = getattr(jax.nn, work.activation)(h) @ w[f"W{i}"] + w[f"b{i}"]
        else:
            h = {LeNet: _jax_lenet, Gpt: _jax_gpt}[type(work)](work, w, data["x"])
        return -jnp.take_along_axis(jax.nn.log_softmax(h), data["y"][..., None], -1).mean()

    def update(state, data):
        loss, d = jax.value_and_grad(loss_of)(state[0], data)
        memory = ()
        if getattr(work, "adam", False):
            _, mean, squares, t = state
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, d)
            squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, d)
            d = jax.tree.map(lambda m, s: m / (1 - 0.9**t) / (jnp.sqrt(s / (1 - 0.999**t)) + 1e-8), mean, squares)
            memory = mean, squares, t + 1
        return (jax.tree.map(lambda w, g: w - RATE * g, state[0], d), *memory), loss

    weights = {name: jnp.array(array, dtype=getattr(array, "dtype", "float64")) for name, array in work.weights.items()}
    zeros = [jax.tree.map(jnp.zeros_like, weights) for _ in range(2)]
    state = (weights, *zeros, jnp.ones(())) if getattr(work, "adam", False) else (weights,)
    compiled = jax.jit(update, donate_argnums=0)

    def step():
        nonlocal state
        state, loss = compiled(state, data)
        return float(loss)

    return step


def _jax_lenet(work, w, x):
    """With the channels last, as JAX's libraries have them."""
    import jax

    h = x.transpose(0, 2, 3, 1)
    for name, padding in (("c1", "SAME"), ("c2", "VALID")):
        h = jax.lax.conv_general_dilated(h, w[f"{name}/K"], (1, 1), padding, None, None, ("NHWC", "OIHW", "NHWC"))
        h = jax.nn.relu(h + w[f"{name}/b"].ravel())
        h = jax.lax.reduce_window(h, -float("inf"), jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    h = h.transpose(0, 3, 1, 2).reshape(len(x), -1)
    for name in ("d1", "d2"):
        h = jax.nn.relu(h @ w[f"{name}/W"] + w[f"{name}/b"])
    return h @ w["d3/W"] + w["d3/b"]


def _jax_gpt(work, w, x):
    import jax

    def norm(h, name):
        return jax.nn.standardize(h) * w[f"{name}/gain"] + w[f"{name}/b"]

    def dense(h, name, part=""):
        return h @ w[f"{name}/W{part}"] + w[f"{name}/b{part}"]

    h = w["b0/table"][x] + w["b0/places"]
    for block in (f"b{i + 1}" for i in range(work.depth)):
        normed = norm(h, f"{block}/attention_norm")
        heads = (dense(normed, f"{block}/attention", f"_{part}").reshape(*x.shape, work.heads, -1) for part in "qkv")
        h += dense(jax.nn.dot_product_attention(*heads, is_causal=True).reshape(h.shape), f"{block}/attention", "_out")
        h += dense(jax.nn.gelu(dense(norm(h, f"{block}/dense_norm"), f"{block}/widen")), f"{block}/narrow")
    return dense(norm(h, "norm"), "head")

"""The same training steps in micrograd, PyTorch and JAX, each as its users would write it. A step returns its loss."""

import sys

from benchmarks.workloads import RATE, Conv, Mlp, Rnn, Scalars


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


def torch_step(work):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    w = {name: torch.tensor(array) for name, array in work.weights.items()}
    if isinstance(work, Mlp):
        x, y, modules = torch.tensor(work.x), torch.tensor(work.y), []
        for i in range(work.depth):
            linear = nn.Linear(*w[f"W{i}"].shape)
            linear.load_state_dict({"weight": w[f"W{i}"].T, "bias": w[f"b{i}"]})
            modules += [linear, nn.Tanh() if work.activation == "tanh" else nn.ReLU()]
        model = nn.Sequential(*modules[:-1])
        parameters, forward = model.parameters(), lambda: nn.functional.cross_entropy(model(x), y)
    elif isinstance(work, Rnn):
        x, model = torch.tensor(work.x), nn.RNN(*w["U"].shape)
        model.load_state_dict(
            {"weight_ih_l0": w["U"].T, "weight_hh_l0": w["V"].T, "bias_ih_l0": w["b"], "bias_hh_l0": 0 * w["b"]}
        )
        model.bias_hh_l0.requires_grad_(False)
        parameters, forward = model.parameters(), lambda: model(x)[0].square().mean()
    else:
        parameters = [tensor.requires_grad_() for tensor in w.values()]

        def forward():
            return nn.functional.conv2d(w["x"], w["K"], padding=1).square().mean()

    optimizer = torch.optim.Adam(parameters, RATE, fused=True) if work.adam else torch.optim.SGD(parameters, RATE)

    def step():
        optimizer.zero_grad()
        loss = forward()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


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
        if isinstance(work, Conv):
            return jnp.square(jax.lax.conv(w["x"], w["K"], (1, 1), "SAME")).mean()
        if isinstance(work, Rnn):
            inputs = data["x"] @ w["U"] + w["b"]
            states = jax.lax.scan(lambda h, x: (jnp.tanh(x + h @ w["V"]),) * 2, jnp.zeros_like(inputs[0]), inputs)[1]
            return jnp.square(states).mean()
        h = data["x"] @ w["W0"] + w["b0"]
        for i in range(1, work.depth):
            h = getattr(jax.nn, work.activation)(h) @ w[f"W{i}"] + w[f"b{i}"]
        return -jnp.take_along_axis(jax.nn.log_softmax(h), data["y"][:, None], 1).mean()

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

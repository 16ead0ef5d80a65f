"""The training loop of the PyTorch export: its device, its steps, and what it does under torchrun."""

from collections.abc import Mapping
from dataclasses import replace

from wiregrad.engine.export import training_code
from wiregrad.engine.export.code import quoted
from wiregrad.engine.export.command_code import Dialect
from wiregrad.engine.export.data_code import inputs_at_step
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.splitting import Splitting, splitting
from wiregrad.engine.export.torch_layers import Place
from wiregrad.engine.export.torch_optimizer import OptimizerCode, stock_optimizer

OWN_NAMES = ("RANK", "PROCESSES", "choose_device", "optimizer_for", "add_up")
RANK = 'RANK, PROCESSES = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))  # from torchrun'
TO_NUMPY = "torch.as_tensor(array).numpy(force=True)"

_CHOOSE_DEVICE = '''@functools.cache
def choose_device():
    """A GPU if there is one. Apple's has no float64, and processes cannot exchange its tensors."""
    gpus, local = torch.cuda.device_count() * torch.cuda.is_available(), int(os.environ.get("LOCAL_RANK", "0"))
    other = "mps" if torch.backends.mps.is_available() and DTYPE == torch.float32 and PROCESSES == 1 else "cpu"
    device = torch.device(f"cuda:{{local % gpus}}" if gpus else other)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False  # It keeps only three digits.
{joining}    return device'''

_JOINING = """    if PROCESSES > 1 and not dist.is_initialized():
        __import__("torch.distributed.nn")  # Imported later, it holds on to the group, which can abort the exit.
        has_own_gpu = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) <= gpus
        dist.init_process_group("nccl" if has_own_gpu else "gloo", device_id=device if has_own_gpu else None)
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
"""

_ADD_UP = '''def add_up(*tensors):
    """Replaces each tensor by its sum over the processes. Returns the first as a number."""
    for tensor in tensors if PROCESSES > 1 else ():
        dist.all_reduce(tensor)
    return tensors[0].item()'''

_ALONE = """    if PROCESSES > 1:
        if RANK:
            return
        reason = {reason}
        print(f"Only one of {{PROCESSES}} processes trains, as no batch can be split: {{reason}}", file=sys.stderr)
"""

_DIALECT = Dialect(
    loss="loss_of(model, inputs)",
    as_inputs="as_tensors({})",
    before_scoring="model = build(weights).eval().requires_grad_(False)",
    to_numpy=TO_NUMPY,
    state_dict="build(weights).state_dict()",
)


def training(model: Model, places: Mapping[str, Place], keyed: bool) -> tuple[list[str], Dialect]:
    """The functions, and how to run them."""
    split, key = splitting(model), ", (step + 1,)" * keyed
    optimizer = stock_optimizer(model, places) or _own_rules(model)
    setup = [
        "model = build().to(device := choose_device()).train()",
        "trained = {key: parameter for key, parameter in model.named_parameters() if parameter.requires_grad}",
        *optimizer.setup,
    ]
    if not model.reaches_every_weight:
        setup += ["for parameter in trained.values():", "    parameter.grad = torch.zeros_like(parameter)"]
    clearing = "model.zero_grad()" if model.reaches_every_weight else "model.zero_grad(set_to_none=False)"
    snapshot = "weights = {name: view.clone() for name, view in by_id(model.state_dict()).items()}"
    step = [clearing, *_gradients(model, split, key), *optimizer.step, snapshot]
    if "optimizer.step()" in step:
        step.append("kept = {name: view.clone() for name, view in memory.items()}")
    weights = f"{{name: {TO_NUMPY} for name, array in weights.items()}}"
    functions = [
        _CHOOSE_DEVICE.format(joining=_JOINING * (not split.obstacle)),
        *[_ADD_UP] * (not split.obstacle),
        *optimizer.functions,
        *training_code.training_loop(model, "torch", setup, step, weights),
    ]
    if split.obstacle:
        return functions, replace(_DIALECT, before_training=_ALONE.format(reason=quoted(split.obstacle)))
    stopped = "add_up(torch.tensor(len(signals), device=choose_device()))"
    return functions, replace(_DIALECT, is_stopped=stopped, is_helper="RANK")


def backward(model: Model) -> list[str]:
    return ["loss.backward()"] if model.reaches_every_weight else ["if loss.requires_grad:", "    loss.backward()"]


def _gradients(model: Model, split: Splitting, key: str) -> list[str]:
    """Lines that fill the parameters' gradients, and leave `loss` as a number."""
    arguments = f"model, as_tensors({inputs_at_step(model)}, device){key}"
    if len(model.losses) > 1:
        return [
            f"losses = losses_of({arguments})",
            f"for loss, names in zip(losses, {training_code.followers_table(model)}):  # Each moves its own weights.",
            "    if names and loss.requires_grad:",
            "        loss.backward(inputs=[trained[LAYOUT[name][0]] for name in names], retain_graph=True)",
            "loss = losses[0].item()",
        ]
    if split.obstacle:
        return [f"loss = loss_of({arguments})", *backward(model), "loss = loss.item()"]
    x, y = (quoted(f"{model.main_dataset}.{name}") for name in "xy")
    share = "bool(len(mine))" if split.is_sum else "len(mine) / rows"
    return [
        f"rows = len((inputs := batch(step))[{y}])",
        "mine = np.array_split(np.arange(rows), PROCESSES)[RANK]  # Each process takes its share of the rows.",
        f"inputs |= {{name: inputs[name][mine if len(mine) else [0]] for name in ({x}, {y})}}",
        f"loss = {share} * loss_of(model, as_tensors(inputs, device){key})",
        *backward(model),
        "loss = add_up(loss.detach(), *(parameter.grad for parameter in trained.values()))",
    ]


def _own_rules(model: Model) -> OptimizerCode:
    step = [
        "views, grads = by_id(model.state_dict()), by_id({key: p.grad for key, p in trained.items()})",
        *training_code.updating(model, "views"),
        "for name, change in changes.items():",
        "    views[name] -= change",
        training_code.KEPT,
    ]
    setup = training_code.recalling("torch.tensor(array, device=device)")
    return OptimizerCode(training_code.update_function(model, "torch"), setup, step)

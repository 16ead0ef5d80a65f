"""The training loop of the PyTorch export: its device, its optimizer, and what it does under torchrun."""

from collections.abc import Mapping
from dataclasses import replace

from wiregrad.engine.export.code import INDENT, dict_text, quoted
from wiregrad.engine.export.command_code import Dialect
from wiregrad.engine.export.data_code import inputs_at_step
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.splitting import splitting
from wiregrad.engine.export.training_code import ABOUT_UPDATES, total_parts, training_loop, update_function
from wiregrad.engine.ops.optimizers import Link

OWN_NAMES = ("RANK", "PROCESSES", "choose_device", "to_numpy", "optimizer_for", "join_processes", "own_rows", "add_up")

_RANK = 'RANK, PROCESSES = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))  # from torchrun'
_CHOOSE_DEVICE = '''def choose_device():
    """A GPU if there is one. With more processes than GPUs, several share one."""
    if torch.cuda.is_available() and torch.cuda.device_count():
        # TF32 would round the factors of products and convolutions to three digits.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
    # Apple's GPU has no float64, and processes cannot exchange its tensors.
    if torch.backends.mps.is_available() and DTYPE == torch.float32 and PROCESSES == 1:
        return torch.device("mps")
    return torch.device("cpu")


def to_numpy(array):
    return array.cpu().numpy() if torch.is_tensor(array) else np.array(array)'''
_SHARING = '''def join_processes(device):
    if PROCESSES > 1 and not dist.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        # NCCL needs a GPU for each process.
        is_crowded = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > torch.cuda.device_count()
        # Imported later, as optimizers do, this would hold on to the group, whose threads can then abort the exit.
        __import__("torch.distributed.nn")
        dist.init_process_group("nccl" if device.type == "cuda" and not is_crowded else "gloo")
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())


def own_rows(inputs):
    """The inputs with only this process's rows of the batch, and the share of the batch that those are."""
    count = len(inputs[{y}])
    mine = np.array_split(np.arange(count), PROCESSES)[RANK]
    return inputs | {{name: inputs[name][mine] for name in ({x}, {y})}}, len(mine) / count


def add_up(*tensors):
    """Replaces each tensor by its sum over the processes. Returns the first."""
    if PROCESSES > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.reshape(tensor.shape))
    return tensors[0]'''
_UPDATES = """def updates(steps):
    {about}
    device = choose_device()
{join}    model = build().to(device).train()
    parameters = dict(model.named_parameters())
    for parameter in parameters.values():
        parameter.grad = torch.zeros_like(parameter)  # Even one that a step does not reach is updated.
{setup}
    for step in range(FIRST_STEP, FIRST_STEP + steps):
        model.zero_grad(set_to_none=False)
{gradients}
{update}
        weights = by_id({{name: parameter.detach().clone() for name, parameter in parameters.items()}}){state}
        require_finite(step, loss.item(), weights)
        yield loss.item(), (step + 1, weights, {memory})"""
_WHOLE_BATCH = """        loss = loss_of(model, as_tensors({inputs}, device){key})
        if loss.requires_grad:
            loss.backward()"""
_SHARED_BATCH = """        inputs, share = own_rows(INPUTS | batch(step))
        tensors = as_tensors(inputs, device)
        # {why}
        loss = {factor}loss_of(model, tensors{key}) if share else torch.zeros((), dtype=DTYPE, device=device)
        if loss.requires_grad:
            loss.backward()
        loss = add_up(loss.detach().clone(), *(parameter.grad for parameter in parameters.values()))"""
_OWN_SETUP = """    memory = {
        place: {part: kept if part == "count" else torch.tensor(kept, device=device) for part, kept in parts.items()}
        for place, parts in MEMORY.items()
    }"""
_OWN_UPDATE = """\
        memory = {{place: dict(parts) for place, parts in memory.items()}}  # The last state stays whole.
        views = by_id({{name: parameter.detach() for name, parameter in parameters.items()}})
        grads = by_id({{name: parameter.grad for name, parameter in parameters.items()}})
{measure}        for name in TRAINED:
            views[name] -= update(name, grads[name], views[name], memory, step{total})"""
_STOCK_UPDATE = """        optimizer.step()
        kept = {place: {part: view.clone() for part, view in views.items()} for place, views in memory.items()}"""
_TRAINED = "    trained = [parameter for parameter in parameters.values() if parameter.requires_grad]"
_OPTIMIZER_FOR = '''def optimizer_for(parameters):
    """An optimizer that goes on from MEMORY, and views of its state that are laid out as MEMORY is."""
{trained}
    optimizer, memory = {optimizer}, {{}}
{zeros}
    views = {views}
    attributes = {attributes}
    for name, attribute in attributes.items():
{count}        state = {{{state}}}
        optimizer.state[parameters[attribute]] = state
        memory[name, "{rule}"] = {{{memory}}}
        for part, view in memory[name, "{rule}"].items():
            view.copy_(torch.tensor(MEMORY.get((name, "{rule}"), {{}}).get(part, 0)))
    return optimizer, memory'''
_ALONE = """    if PROCESSES > 1:
        if RANK:
            return
        reason = {reason}
        print(f"Only one of {{PROCESSES}} processes trains, as no batch can be split: {{reason}}", file=sys.stderr)
"""
_DIALECT = Dialect(
    loss="loss_of(model, as_tensors(inputs))",
    answer="answer_of(model, as_tensors(inputs))",
    before_scoring="model = build(weights).eval().requires_grad_(False)",
    to_numpy="to_numpy",
)
_STATES = {
    "momentum": {"velocity": "momentum_buffer"},
    "adagrad": {"squares": "sum"},
    "rmsprop": {"squares": "square_avg"},
    "adam": {"mean": "exp_avg", "squares": "exp_avg_sq"},
}
"""For each rule with a memory, what torch.optim calls the parts."""


def training(model: Model, parameters: Mapping[str, str], keyed: bool) -> tuple[list[str], list[str], Dialect]:
    """The functions, the lines that they need at the top, and how to run them. `parameters` names each weight."""
    split, key = splitting(model), ", key=(step + 1,)" * keyed
    functions, update = _optimizer(model, parameters)
    dialect = _DIALECT
    if split.obstacle:
        gradients = _WHOLE_BATCH.format(inputs=inputs_at_step(model), key=key)
        dialect = replace(dialect, before_training=_ALONE.format(reason=quoted(split.obstacle)))
    else:
        why = "The loss is a sum over the rows, so the processes' parts add up."
        if not split.is_sum:
            why = "The loss is a mean over the rows, so each process counts for its share of them."
        gradients = _SHARED_BATCH.format(why=why, factor="share * " * (not split.is_sum), key=key)
        functions.append(_SHARING.format(**{name: quoted(f"{model.main_dataset}.{name}") for name in "xy"}))
        stopped = "add_up(torch.tensor(len(signals), device=choose_device()))"
        dialect = replace(dialect, is_stopped=stopped, is_helper="RANK")
    join = "    join_processes(device)\n" * (not split.obstacle)
    state = " | state_of(model)" * bool(model.states)
    updates = _UPDATES.format(about=ABOUT_UPDATES, join=join, state=state, gradients=gradients, **update)
    loop = training_loop(model, "torch", updates, "{name: to_numpy(weight) for name, weight in weights.items()}")
    return [_CHOOSE_DEVICE, *functions, *loop], [_RANK], dialect


def _optimizer(model: Model, parameters: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """Its functions, and its parts of `_UPDATES`."""
    choices = {stock_optimizer(chain) for chain in model.chains.values()}
    if len(choices) != 1 or (optimizer := choices.pop()) is None:
        update = _OWN_UPDATE.format(**total_parts(model, 2))
        return update_function(model, "torch"), {"setup": _OWN_SETUP, "update": update, "memory": "memory"}
    rule = next((link.key for link in next(iter(model.chains.values())) if link.key in _STATES), None)
    if rule is None:
        setup = f"{_TRAINED}\n    optimizer = {optimizer}"
        return [], {"setup": setup, "update": "        optimizer.step()", "memory": "{}"}
    states = _STATES[rule]
    zeros = "{name: torch.zeros_like(parameter) for name, parameter in parameters.items()}"
    state = [f'"{theirs}": {ours}[attribute]' for ours, theirs in states.items()]
    memory = [f'"{ours}": views["{ours}"][name]' for ours in states]
    function = _OPTIMIZER_FOR.format(
        trained=_TRAINED,
        optimizer=optimizer,
        zeros="\n".join(f"    {ours} = {zeros}" for ours in states),
        views="{" + ", ".join(f'"{ours}": by_id({ours})' for ours in states) + "}",
        attributes=dict_text({path: quoted(parameters[path]) for path in model.chains}, INDENT),
        state=", ".join(['"step": count'] * (rule != "momentum") + state),
        count="        count = torch.tensor(0.0)\n" * (rule != "momentum"),
        rule=rule,
        memory=", ".join(['"count": count'] * (rule == "adam") + memory),
    )
    setup = "    optimizer, memory = optimizer_for(parameters)"
    return [function], {"setup": setup, "update": _STOCK_UPDATE, "memory": "kept"}


def stock_optimizer(chain: list[Link]) -> str | None:
    """The optimizer of torch.optim that equals a chain, if there is one."""
    names, settings = [link.rule.name for link in chain], {link.rule.name: link.settings for link in chain}
    if names[-1:] == ["learning_rate"]:
        rate, names = settings["learning_rate"]["rate"], names[:-1]
    else:
        rate = 1.0
    options = {"lr": rate} | ({"weight_decay": settings["l2"]["strength"]} if "l2" in names else {})
    decoupled = names == ["adam", "l2"]
    match names[:1] if decoupled else names[names[:1] == ["l2"] :]:
        case []:
            kind = "SGD"
        case ["momentum"] if settings["momentum"]["beta"] > 0:
            kind = "SGD"
            options |= {"momentum": settings["momentum"]["beta"]} | (
                {"nesterov": True} if settings["momentum"]["nesterov"] else {}
            )
        case ["adagrad"]:
            kind, options = "Adagrad", options | {"eps": settings["adagrad"]["eps"]}
        case ["rmsprop"]:
            kind, options = (
                "RMSprop",
                options | {"alpha": settings["rmsprop"]["beta"], "eps": settings["rmsprop"]["eps"]},
            )
        case ["adam"]:
            adam, kind = settings["adam"], "AdamW" if decoupled else "Adam"
            options |= {"betas": (adam["beta1"], adam["beta2"]), "eps": adam["eps"]}
        case _:
            return None
    if rate < 0 or options.get("weight_decay", 0) < 0:
        return None
    return f"torch.optim.{kind}(trained, {', '.join(f'{name}={value!r}' for name, value in options.items())})"

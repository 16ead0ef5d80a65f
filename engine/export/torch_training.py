"""The training loop of the PyTorch export."""

from collections.abc import Mapping

from wiregrad.engine.export import script
from wiregrad.engine.export.code import INDENT, dict_text, quoted
from wiregrad.engine.export.model import Model
from wiregrad.engine.optimizers import Link, trained_chains

_PART_OF = '''def part_of(inputs, rank, processes):
    """One process's rows of a batch, and the factor that makes the mean over processes the mean over all rows."""
    rows = len(next(iter(inputs.values())))
    mine = np.array_split(np.arange(rows), processes)[rank]
    # A process that is left without rows must still take part, so it repeats one that does not count.
    return {name: array[mine if len(mine) else [0]] for name, array in inputs.items()}, len(mine) * processes / rows'''
_TRAIN = '''def train(steps):
    """Returns the weights by id, and the loss before each update. Under torchrun the processes share each batch."""
    processes = int(os.environ.get("WORLD_SIZE", "1"))
    device = torch.device(f"cuda:{{os.environ.get('LOCAL_RANK', '0')}}" if torch.cuda.is_available() else "cpu")
    model = runner = build().to(device).train()
    if processes > 1:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
        runner = DistributedDataParallel(model, find_unused_parameters=True)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    for parameter in trained:
        parameter.grad = torch.zeros_like(parameter)  # Even one that a step does not reach is updated.
    {setup}, losses = {optimizer}, []
    for step in range(FIRST_STEP, FIRST_STEP + steps):
{inputs}
        model.zero_grad(set_to_none=False)
        tensors = {{name: torch.tensor(array, device=device) for name, array in inputs.items()}}
        loss = {factor}loss_of(runner, tensors{key})
        if loss.requires_grad:
            loss.backward()
{update}
        loss = loss.detach() / processes
        if processes > 1:
            dist.all_reduce(loss)
        losses.append(loss.item())
    if processes > 1:
        dist.destroy_process_group()
    return by_id({{name: parameter.detach().cpu().numpy() for name, parameter in model.named_parameters()}}), losses'''
_SHARED_BATCH = """        rows, factor = part_of(batch(step), int(os.environ.get("RANK", "0")), processes)
        inputs = INPUTS | rows"""
_OWN_UPDATE = """        with torch.no_grad():
            for name, attribute in {names}.items():
                w = model.get_parameter(attribute)
                w -= update(name, w.grad.clone(), w, memory, step)"""


def training(model: Model, parameters: Mapping[str, str], keyed: bool) -> list[str]:
    """`parameters` has the model's name for each weight."""
    chains = trained_chains(model.document, model.weights)
    optimizers = {stock_optimizer(chain) for chain in chains.values()}
    optimizer = optimizers.pop() if len(optimizers) == 1 else None
    names = dict_text({path: quoted(parameters[path]) for path in chains}, INDENT * 3)
    shared = len(model.datasets) == 1
    text = _TRAIN.format(
        setup="optimizer" if optimizer else "memory",
        optimizer=optimizer or "{}",
        inputs=_SHARED_BATCH if shared else f"        inputs = {script.inputs_at_step(model)}",
        factor="factor * " * shared,
        key=", key=(step + 1,)" * keyed,
        update="        optimizer.step()" if optimizer else _OWN_UPDATE.format(names=names),
    )
    return [*([] if optimizer else script.update_function(model, "torch")), *[_PART_OF] * shared, text]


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

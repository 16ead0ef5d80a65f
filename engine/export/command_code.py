"""What a script does when it is run: it trains, saves, and only then scores."""

import json
from dataclasses import dataclass

from wiregrad.engine.export.code import quoted
from wiregrad.engine.export.companions import from_data_file
from wiregrad.engine.export.model import Model
from wiregrad.engine.train.weight_files import MEMORY_ENTRY, STEP_ENTRY


@dataclass(frozen=True)
class Dialect:
    """Where the targets differ."""

    loss: str
    """The expression for the loss of `weights` on `inputs`."""
    answer: str = "answer_of(weights, inputs)"
    before_scoring: str = ""
    """A line that those two need first."""
    as_inputs: str = "{}"
    """Turns a dict of arrays into those `inputs`."""
    to_numpy: str = "np.asarray(array)"
    state_dict: str = ""
    """An expression for what is saved beside the weights, as a .pt file."""
    before_training: str = ""
    """Lines of `main`, which may return."""
    is_stopped: str = "signals"
    is_helper: str = ""
    """True in a process that trains, but leaves printing, saving and scoring to another."""


_DESTINATION = '''def destination(name):
    """The path for --save, which is tried before training."""
    {paths}
    is_other = zipfile.is_zipfile(path) and not any(entry.startswith("./") for entry in np.load(path))
    if is_other or Path(name).resolve() == Path(__file__).resolve(){other_file}:
        raise FileExistsError(f"{{name}} would replace something other than saved weights; choose another name")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise PermissionError(f"{{path}} is read-only, or no regular file")
    tempfile.TemporaryFile(prefix=path.name, dir=path.parent).close()
    return path'''

_ONE_PATH = 'path = Path(name.removesuffix(".npz") + ".npz").resolve()'
_BOTH_PATHS = (
    'path, twin = (Path(name.removesuffix(".pt").removesuffix(".npz") + end).resolve() for end in (".npz", ".pt"))'
)

_SAVE = '''def version_of(path):
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def save(path, version, step, weights, memory):
    """Writes what `wiregrad load-weights` reads{also}, whole or not at all. Gives the new version."""
    if version_of(path) not in (version, None):
        raise OSError(0, "another program has changed it during this run")
    named = {{f"./{{name}}": weights[name] for name in weights}} \
| {{f"{memory_entry} {{name}}": memory[name] for name in memory}}
    arrays = {{name: {to_numpy} for name, array in named.items()}} | {records}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        np.savez(Path(folder, path.name), **arrays{fitted})
{state_dict}        for draft in Path(folder).iterdir():
            with contextlib.suppress(OSError):
                draft.chmod(path.stat().st_mode)
            draft.replace(path.with_name(draft.name))
    return version_of(path)


def save_at_last(path, version, *state):
    try:
        save(path, version, *state)
    except OSError as error:
        save(spare := Path(tempfile.mkdtemp(), path.name), None, *state)
        sys.exit(f"{{path}} cannot be written: {{error.strerror}}; saved step {{state[0]}} to {{spare}} instead")
    print(f"saved step {{state[0]}} to {{path}}{beside}", file=sys.stderr)'''

_TRAIN_AND_SAVE = '''def train_and_save(steps, path):
    """Returns the weights. The last good ones are saved every three minutes, and however the run ends."""
    signals, state, version, saved_at = [], (FIRST_STEP, WEIGHTS, MEMORY), version_of(path), time.monotonic()
    with contextlib.ExitStack() as end:
        for kind in signal.Signals:  # None may cut an update or a save short.
            if kind.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(kind) != signal.SIG_IGN:
                end.callback(signal.signal, kind, signal.signal(kind, lambda *_: signals.append(True)))
        end.callback(lambda: {is_saver}(state[0] > FIRST_STEP or not steps) and save_at_last(path, version, *state))
        for loss, state in updates(steps):
            if {is_saver}state[0] % min(1 + steps // 20, 100) == 0:
                print(f"step {{state[0]}}: loss {{loss:.4g}}", flush=True)
            if {is_stopped}:
                sys.exit(130)
            if {is_saver}time.monotonic() - saved_at > 180:
                saved_at = time.monotonic()
                with contextlib.suppress(OSError):  # The last save reports it.
                    version = save(path, version, *state)
    return state[1]'''

_MAIN = """def main():
    parser = argparse.ArgumentParser(description="Train the exported graph.")
    parser.add_argument("--steps", type=int, default={steps})
    parser.add_argument("--save", metavar="WEIGHTS.npz", help="where the weights go; by default to a new file")
    options, new_file = parser.parse_args(), Path(time.strftime(f"trained_%Y%m%d_%H%M%S_{{os.getpid()}}.npz"))
{before_training}    try:
        path = destination(options.save) if options.save else new_file
        weights = train_and_save(options.steps, path) if options.steps or options.save else WEIGHTS
        {report}
    except (OSError, FloatingPointError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
"""

_REPORT = """def report(weights):
{before}    for split in {splits}:
        (x, y), {counters}
        for start in range(0, len(y), {size}):  # A batch at a time, so that it takes no more memory than training.
            inputs = {inputs}
            total += float({loss}) * len(truth)
{counting}        print(f"{{split}} loss: {{total / len(y)}}{accuracy}")"""

_CHOICES = {"classes": ".argmax(axis=-1)", "binary": " > 0"}


def command_functions(model: Model, dialect: Dialect) -> list[str]:
    has_state_dict, is_saver = bool(dialect.state_dict), f"not {dialect.is_helper} and " * bool(dialect.is_helper)
    save = _SAVE.format(
        also=", and a state_dict" * has_state_dict,
        memory_entry=MEMORY_ENTRY,
        to_numpy=dialect.to_numpy,
        records=f'{{"{STEP_ENTRY}": step}}',
        fitted=", **RECORDS" * bool(model.datasets),
        state_dict=f'        torch.save({dialect.state_dict}, Path(folder, f"{{path.stem}}.pt"))\n' * has_state_dict,
        beside=" and {path.stem}.pt" * has_state_dict,
    )
    return [
        _report(model, dialect),
        _DESTINATION.format(
            paths=_BOTH_PATHS if has_state_dict else _ONE_PATH,
            other_file=" or (twin.exists() and not path.exists())" * has_state_dict,
        ),
        save,
        _TRAIN_AND_SAVE.format(is_stopped=dialect.is_stopped, is_saver=is_saver),
        _MAIN.format(
            steps=1000 if model.learned else 0,
            before_training=dialect.before_training,
            report=f"if not {dialect.is_helper}:\n            " * bool(is_saver) + "report(weights)",
        ),
    ]


def _report(model: Model, dialect: Dialect) -> str:
    """The figures of `Scorer`, worked out in the same batches."""
    if model.main_dataset is None:
        return 'def report(weights):\n    print("loss:", float(loss_and_grads(weights)[0]))'
    data, head = model.datasets[model.main_dataset], model.network and model.network.head
    (x, y), size = (quoted(f"{model.main_dataset}.{name}") for name in "xy"), data.batch_size
    rows, counting, accuracy = f"({from_data_file('split')}[name] for name in ({x}, {y}))", "", ""
    if head and (choice := _CHOICES.get(head.kind)):
        is_right = f"np.ravel(np.asarray({dialect.answer}){choice}) == np.rint(truth).ravel()"
        where = "" if head.padding is None else f", where=truth.ravel() != {head.padding}"
        counting = f"            right += np.sum({is_right}{where})\n"
        accuracy = (
            f"\\n{{split}} accuracy: {{right / {'y.size' if head.padding is None else f'np.sum(y != {head.padding})'}}}"
        )
    return _REPORT.format(
        counters=f"total, right = {rows}, 0.0, 0" if counting else f"total = {rows}, 0.0",
        counting=counting,
        accuracy=accuracy,
        before=f"    {dialect.before_scoring}\n" * bool(dialect.before_scoring),
        splits=json.dumps([*data.parts]),
        inputs=dialect.as_inputs.format(f"INPUTS | {{{x}: x[start:][:{size}], {y}: (truth := y[start:][:{size}])}}"),
        size=size,
        loss=dialect.loss,
    )

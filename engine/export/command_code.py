"""What a script does when it is run: it trains, saves, and only then scores."""

from dataclasses import dataclass

from wiregrad.engine.export.code import quoted
from wiregrad.engine.export.model import Model
from wiregrad.engine.train.weight_files import FITTED_ENTRY, MEMORY_ENTRY, STEP_ENTRY


@dataclass(frozen=True)
class Dialect:
    """Where the targets differ."""

    loss: str
    """The expression for the loss of `weights` on `inputs`."""
    answer: str = "answer_of(weights, inputs)"
    before_scoring: str = ""
    """A line that those two need first."""
    to_numpy: str = "np.asarray"
    before_training: str = ""
    """Lines of `main`, which may return."""
    is_stopped: str = "signals"
    is_helper: str = ""
    """True in a process that trains, but leaves saving and scoring to another."""


_DESTINATION = '''def destination(name):
    """The path for --save, which is tried before training."""
    path = Path(name if name.endswith(".npz") else f"{name}.npz").resolve()
    if Path(__file__).resolve() in (path, Path(name).resolve()):
        raise argparse.ArgumentTypeError(f"{name} is this script")
    if zipfile.is_zipfile(path) and not any(entry.startswith("./") for entry in np.load(path)):
        raise argparse.ArgumentTypeError(f"{path} holds other arrays than saved weights; choose another name")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise argparse.ArgumentTypeError(f"{path} is read-only, or no regular file")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path} cannot be written: {error.strerror}") from None
    return path'''
_SAVE = '''def save(path, step, weights, memory):
    """Writes what `wiregrad load-weights` reads. The file is replaced whole or not at all."""
    arrays = {{f"./{{name}}": weight for name, weight in weights.items()}} | {{"{step_entry}": step}}
    for (name, rule), parts in memory.items():
        arrays |= {{f"{memory_entry} {{name}} {{rule}}.{{part}}": array for part, array in parts.items()}}
{fitted}    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        np.savez(draft, **{{name: {to_numpy}(array) for name, array in arrays.items()}})
        with contextlib.suppress(OSError):
            shutil.copymode(path, draft)
        draft.replace(path)


def version_of(path):
    return (path.stat().st_mtime_ns, path.stat().st_size) if path and path.exists() else None


def save_somewhere(path, version, step, weights, memory):
    try:
        if version_of(path) not in (version, None):
            raise OSError(0, "another program has changed it during this run")
        save(path, step, weights, memory)
    except OSError as error:
        spare = Path(tempfile.mkdtemp(), path.name)
        save(spare, step, weights, memory)
        sys.exit(f"{{path}} cannot be written: {{error.strerror}}; saved step {{step}} to {{spare}} instead")
    print(f"saved step {{step}} to {{path}}", file=sys.stderr)'''
_FITTED = '    arrays |= {{f"{0} {{name}}": text for name, text in from_data_file("{0}").items()}}\n'
_TRAIN_AND_SAVE = '''def train_and_save(steps, path):
    """Returns the weights. The last good ones are saved every three minutes, and however the run ends."""
    signals, state, saved_at = [], (FIRST_STEP, WEIGHTS, MEMORY), time.monotonic()
    version = version_of(path)
    stops = [kind for kind in signal.Signals if kind.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    handlers = {{kind: signal.getsignal(kind) for kind in stops if signal.getsignal(kind) != signal.SIG_IGN}}
    for kind in handlers:
        signal.signal(kind, lambda number, _: signals.append(number))  # So that none cuts an update or a save short.
    try:
        for _, state in updates(steps):
            if {is_stopped}:
                path = path or Path(time.strftime("interrupted_%Y%m%d_%H%M%S_") + f"{{os.getpid()}}.npz")
                raise KeyboardInterrupt
            if path{is_saver} and time.monotonic() - saved_at > 180 and version_of(path) in (version, None):
                with contextlib.suppress(OSError):  # The last save reports it.
                    save(path, *state)
                    version = version_of(path)
                saved_at = time.monotonic()
    finally:
        if path{is_saver} and (state[0] > FIRST_STEP or steps <= 0):
            save_somewhere(path, version, *state)
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
    return {{name: {to_numpy}(weight) for name, weight in state[1].items()}}'''
_MAIN = """def main():
    parser = argparse.ArgumentParser(description="Train the exported graph.")
    parser.add_argument("--steps", type=int, default={steps})
    parser.add_argument("--save", metavar="WEIGHTS.npz", type=destination, help="keep the weights, for Wiregrad too")
    options = parser.parse_args()
{before_training}    try:
{read_fitted}        weights = train_and_save(options.steps, options.save)
        {report}
    except (OSError, FloatingPointError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
"""
_READ_FITTED = f'        from_data_file("{FITTED_ENTRY}")  # Read now, so that saving does not depend on that file.\n'
_REPORT = '''def report(weights):
    """Scores a batch at a time, so that it takes no more memory than training."""
{before}    for split in {splits}:
        x, y = from_data_file(split)[{x}], from_data_file(split)[{y}]
        {counters}
        for start in range(0, len(y), {size}):
            rows = slice(start, start + {size})
            inputs = INPUTS | {{{x}: x[rows], {y}: y[rows]}}
            total += float({loss}) * len(y[rows])
{counting}        print(split, "loss:", total / len(y))'''
_COUNTING = """            answers = np.asarray({answer}){choice}
            right += np.sum(answers.ravel() == np.rint(y[rows]).ravel())
"""
_CHOICES = {"classes": ".argmax(axis=-1)", "binary": " > 0"}


def command_functions(model: Model, dialect: Dialect) -> list[str]:
    has_data, helper = bool(model.datasets), dialect.is_helper
    fitted = _FITTED.format(FITTED_ENTRY) * has_data
    return [
        _report(model, dialect),
        _DESTINATION,
        _SAVE.format(step_entry=STEP_ENTRY, memory_entry=MEMORY_ENTRY, fitted=fitted, to_numpy=dialect.to_numpy),
        _TRAIN_AND_SAVE.format(
            is_stopped=dialect.is_stopped, is_saver=f" and not {helper}" * bool(helper), to_numpy=dialect.to_numpy
        ),
        _MAIN.format(
            steps=1000 if model.learned else 0,
            before_training=dialect.before_training,
            read_fitted=_READ_FITTED * has_data,
            report=f"if not {helper}:\n            " * bool(helper) + "report(weights)",
        ),
    ]


def _report(model: Model, dialect: Dialect) -> str:
    """The figures of `Scorer`, worked out in the same batches."""
    if model.main_dataset is None:
        return 'def report(weights):\n    print("loss:", float(loss_and_grads(weights)[0]))'
    data = model.datasets[model.main_dataset]
    choice = _CHOICES.get(model.network.head.kind) if model.network else None
    text = _REPORT.format(
        counters="total, right = 0.0, 0" if choice else "total = 0.0",
        counting=_COUNTING.format(answer=dialect.answer, choice=choice) if choice else "",
        before=f"    {dialect.before_scoring}\n" * bool(dialect.before_scoring),
        splits='["train", "test"]' if len(data.test_y) else '["train"]',
        x=quoted(f"{model.main_dataset}.x"),
        y=quoted(f"{model.main_dataset}.y"),
        size=data.batch_size,
        loss=dialect.loss,
    )
    return text + '\n        print(split, "accuracy:", right / y.size)' * bool(choice)

"""NumPy code, traced and compiled, against the same code in NumPy. Each test takes one width of vectors."""

import numpy as np
import pytest

from support.back_ends import VECTORS, with_vectors
from wiregrad.engine.backends.native import convolution, jit
from wiregrad.engine.backends.native.listing import Label, Listing
from wiregrad.engine.backends.native.machine import Machine
from wiregrad.engine.backends.native.tensors import Tensor
from wiregrad.engine.backends.native.tracing import NP, traced_kernel
from wiregrad.engine.ir.kernels import kernel_function
from wiregrad.engine.ops import OPS

MARGIN = 64
EDGES = [
    0.0,
    -0.0,
    1e-40,
    1e-20,
    1e-4,
    0.5,
    1,
    2,
    2.5,
    9.1,
    20,
    87.5,
    88.7,
    89,
    103,
    104,
    709.7,
    710,
    745,
    1e30,
    np.inf,
]


def compiled(function, arrays, like, target, threads=1):
    """The result lies between margins, which must stay as they are. Nothing may be left to NumPy."""
    room = np.full(like.size + 2 * MARGIN, 77, like.dtype)
    listing, out = Listing(target), room[MARGIN:-MARGIN].reshape(like.shape)
    with listing.writing() as statements, listing.nested() as body:
        Tensor(listing.given(out))[...] = function(*(Tensor(listing.given(array)) for array in arrays))
    machine = Machine([start := Label(), *statements, *body], target, threads, lambda: None)
    assert (machine._calls, machine._helpers) == ({}, threads - 1)
    machine.run(start)
    assert (np.delete(room, np.s_[MARGIN:-MARGIN]) == like.dtype.type(77)).all()
    return out


def assert_as_in_numpy(function, arrays, seed):
    expected = np.asarray(function(np, *arrays))
    found = compiled(lambda *tensors: function(NP, *tensors), arrays, expected, with_vectors(seed))
    np.testing.assert_allclose(found, expected, *[1e-4 if expected.dtype == np.float32 else 1e-11] * 2)


def drawn(random, shape, seed):
    return random.normal(size=shape).astype(np.float32 if seed % 2 else np.float64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [op.name for op in OPS.values() if op.elementwise and op.numpy and op.samples])
def test_each_function_at_its_edges(name, dtype):
    op, settings = OPS[name], {setting.name: setting.default for setting in OPS[name].settings}
    edges = np.array([*EDGES, *np.negative(EDGES), np.nan], dtype)
    edges = edges if len(op.ports) == 1 else edges[[0, 5, 6, 7, 20, 26, 28, 41, 42]][:: len(op.ports) - 1]
    arrays = [each.ravel() for each in np.meshgrid(*[edges] * len(op.ports))]
    with np.errstate(all="ignore"):
        expected = kernel_function(op, settings)(*arrays)
    found = compiled(traced_kernel(op, settings, len(arrays)), arrays, expected, with_vectors(len(name)))
    np.testing.assert_allclose(found, expected, 32 * np.finfo(dtype).eps, 2 * np.finfo(dtype).smallest_subnormal)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "reach"), [("exp", 80), ("tanh", 12), ("erf", 5)])
def test_our_own_functions_are_right_to_a_few_last_places(name, reach, dtype):
    x = np.concatenate([np.linspace(-reach, reach, 20_001), np.geomspace(1e-12, 1, 999)]).astype(dtype)
    found = compiled(traced_kernel(OPS[name], {}, 1), [x], x, jit.host())
    exact = kernel_function(OPS[name], {})(x.astype(float))
    np.testing.assert_allclose(found, exact, 4 * np.finfo(dtype).eps if name != "erf" else 1e-6)


@pytest.mark.parametrize("seed", range(45))
def test_folds_of_views_with_odd_sizes(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.choice([1, 2, 3, 7, 17, 33, 70], 3).tolist())
    order, step, fold = (
        random.permutation(3).tolist(),
        int(random.choice([1, 2, -1])),
        ("sum", "max", "min")[seed // 15],
    )
    axes = tuple(random.permutation(3)[: random.integers(4)].tolist())
    x, row = drawn(random, shape, seed), drawn(random, shape[-1], seed)
    x.flat[random.integers(x.size)] = np.nan if seed % 5 == 0 else 9

    def function(np, x, row):
        return getattr(np.tanh(x * row).transpose(order)[:, ::step], fold)(axis=axes)

    assert_as_in_numpy(function, [x, row], seed)


@pytest.mark.parametrize("seed", range(60))
def test_products_with_odd_sizes_and_any_layout(seed):
    random = np.random.default_rng(seed)
    rows, length, columns = random.choice([1, 2, 5, 10, 16, 29, 67, 131, 260], 3).tolist()
    batches, turned = [(), (), (3,), (2, 1)], random.integers(2, size=2)
    shapes = [(*batches[random.integers(4)], *sides) for sides in ((rows, length), (length, columns))]
    arrays = [drawn(random, shape, seed) for shape in shapes]
    arrays = [array.mT.copy() if is_turned else array for array, is_turned in zip(arrays, turned, strict=True)]
    assert_as_in_numpy(lambda np, a, b: (a.mT if turned[0] else a) @ (b.mT if turned[1] else b), arrays, seed)


@pytest.mark.parametrize("seed", range(18))
def test_convolutions_and_their_gradients(seed):
    random = np.random.default_rng(seed)
    groups, rows = int(random.choice([1, 1, 3])), int(random.choice([1, 2, 9, 35]))
    channels, filters = random.choice([1, 2, 7], 2).tolist()
    how = {
        name: tuple((least + random.integers(2, size=2)).tolist())
        for name, least in [("stride", 1), ("padding", 0), ("dilation", 1)]
    }
    image = drawn(random, (rows, channels * groups, 9, 19), seed)
    kernel = drawn(random, (filters * groups, channels, *random.integers(1, 4, 2)), seed)
    g = drawn(random, kernel_function(OPS["conv2d"], how)(image, kernel).shape, seed)
    for name, ours, arrays in [
        ("conv2d", convolution.convolve, [image, kernel]),
        ("image_gradient", convolution.image_gradient, [g, image, kernel]),
        ("kernel_gradient", convolution.kernel_gradient, [g, kernel, image]),
    ]:
        theirs = kernel_function(OPS[name], how)
        assert_as_in_numpy(lambda n, *x, f=theirs, h=ours: f(*x) if n is np else h(*x, **how), arrays, seed)


def test_a_long_sum_in_float32_keeps_its_digits():
    x = np.full(3_000_000, 0.1, np.float32)
    assert compiled(lambda x: x.sum(), [x], x[0], jit.host()) == pytest.approx(300_000, rel=1e-6)


def test_threads_change_no_bit():
    def work(a, b, image, kernel):
        back = convolution.image_gradient(g := convolution.convolve(image, kernel), image, kernel)
        return (
            NP.tanh(a @ b).sum(0)[:9]
            + back.sum((0, 2, 3))[:9]
            + convolution.kernel_gradient(g, kernel, image)[0, :9, 0, 0]
        )

    random = np.random.default_rng(0)
    arrays = [drawn(random, shape, 1) for shape in [(301, 203), (203, 517), (9, 20, 17, 17), (13, 20, 3, 3)]]
    alone, shared = (compiled(work, arrays, arrays[0][0, :9], jit.host(), threads) for threads in (1, 3))
    assert alone.tobytes() == shared.tobytes()


@pytest.mark.parametrize(
    ("triple", "cpu", "vectors", "signs"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "64 bytes", ["vfmadd", "%zmm2"]),
        ("arm64-apple-darwin", "apple-m1", "16 bytes", ["fmla.4s"]),
        ("x86_64-pc-windows-msvc", "x86-64", "16 bytes", ["mulps"]),
    ],
)
def test_other_processors_get_their_own_vector_instructions(triple, cpu, vectors, signs, monkeypatch):
    """That code is only compiled here, and not run."""
    (llvm := jit._llvm()).initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target, texts = jit.host()._make([*VECTORS[vectors], triple, cpu, ""]), []

    def only_printed(text, target):
        assert jit.object_code(text, target)
        texts.append(jit._machine(target).emit_assembly(llvm.parse_assembly(text)))
        return 1

    monkeypatch.setattr(jit, "address_of", only_printed)
    with (listing := Listing(target)).writing() as statements, listing.nested() as body:
        x = Tensor(listing.given(np.ones((70, 70), np.float32)))
        x[0] = NP.exp(x @ x).max(1)
    Machine([*statements, *body], target, 1, lambda: None)
    assert [sign for sign in signs if sign not in "".join(texts)] == []


@pytest.mark.parametrize("seed", range(6))
def test_a_fold_over_picked_numbers_that_fill_several_vectors(seed):
    random = np.random.default_rng(seed)
    arrays = [drawn(random, 50, seed), random.integers(50, size=(4, 3 * (2 << seed % 3 + seed % 2)))]
    assert_as_in_numpy(lambda np, x, indices: np.take(x, indices, axis=0).max(axis=-1), arrays, seed)

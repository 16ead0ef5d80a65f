"""Any sum of products, written with a letter for each axis."""

import re

from wiregrad.engine.ir.lanes import Lanes
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import Shape, is_free, shape_text
from wiregrad.engine.ops.declare import apply, declare, sample
from wiregrad.engine.ops.tapes import ones_like
from wiregrad.graph.errors import WiregradError, counted, quote

_FORM = re.compile(r"[A-Za-z,]*->[A-Za-z]*")
_MOST_INPUTS = 16


def _letters(equation: str) -> tuple[list[str], str]:
    """Those of each input and of the output. Only text that has passed here gets into a kernel."""
    text = "".join(equation.split()).replace("→", "->")
    if not _FORM.fullmatch(text):
        raise WiregradError(f"the equation must be letters, commas and an arrow, as in ij,jk->ik: {quote(equation)}")
    left, out = text.split("->")
    for term in (*left.split(","), out):
        if len(set(term)) < len(term):
            raise WiregradError(f"{quote(term)} has a letter twice; for a diagonal, multiply by a mask")
    if strange := [letter for letter in out if letter not in left]:
        raise WiregradError(f"the output's letter {quote(strange[0])} is in no input")
    return left.split(","), out


def _result(*parts: Shape, equation: str) -> Shape:
    terms, out = _letters(equation)
    if len(terms) != len(parts) or len(parts) > _MOST_INPUTS:
        limit = f", and it takes {_MOST_INPUTS} at most" * (len(parts) > _MOST_INPUTS)
        raise WiregradError(f"the equation is for {counted(len(terms), 'input')}, but {len(parts)} are wired{limit}")
    sizes: dict[str, int] = {}
    for term, part in zip(terms, parts, strict=True):
        if len(term) != len(part):
            raise WiregradError(f"{quote(term)} needs a letter for each axis of shape {shape_text(part)}")
        for letter, size in zip(term, part, strict=True):
            if sizes.setdefault(letter, size) != size:
                raise WiregradError(f"{quote(letter)} has size {sizes[letter]} in one input and {size} in another")
            sizes[letter] = sizes[letter] if is_free([sizes[letter]]) else size
    return tuple(sizes[letter] for letter in out)


def _lanes(out: Shape, *parts: Shape, equation: str) -> list[Lanes]:
    terms, kept = _letters(equation)
    return [tuple(kept.index(letter) if letter in kept else None for letter in term) for term in terms]


def _shares(g: Var, out: Var, *parts: Var, equation: str) -> list[Var]:
    """An input's share is the same sum, with the gradient in its place. An axis that it alone has comes from ones."""
    (terms, kept), shares = _letters(equation), []
    for index, own in enumerate(terms):
        others = [(kept, g), *(pair for place, pair in enumerate(zip(terms, parts, strict=True)) if place != index)]
        if set(own) - {letter for term, _ in others for letter in term}:
            others.append((own, ones_like(parts[index])))
        back = f"{','.join(term for term, _ in others)}->{own}"
        shares.append(apply("einsum", *(var for _, var in others), equation=back))
    return shares


def _call(function: str, equation: str, more: str = "") -> str:
    terms, out = _letters(equation)
    return f"{function}('{','.join(terms)}->{out}', *parts{more})"


declare(Op(
    "einsum", ("parts",), lambda equation: _call("np.einsum", equation, ", optimize=True"), rules=(_shares,),
    shape=_result, lanes=_lanes, variadic=True,
    settings=(Setting("equation", "text", "ij,jk->ik", "A letter for each axis, in and out.", required=True),),
    torch=lambda equation: _call("torch.einsum", equation),
    samples=(
        sample((2, 3), (3, 4), equation="ij,jk->ik"),
        sample((2, 3, 2), (2, 4, 2), equation="bqd, bkd -> bqk"),
        sample((2, 3), equation="ij->j"),
        sample((2,), (2, 3), (4,), equation="i,ij,k->"),
    ),
    category="Arithmetic", title="Einsum", symbol="Σ·", formula="Σ a·b·…, over the letters that the output lacks",
    keywords="einstein contraction tensor product",
    help="Multiplies its inputs, and sums over each axis whose letter is not after the arrow.",
))

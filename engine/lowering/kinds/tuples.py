"""Pack and unpack. Programs hold no tuples: each leaf is a value of its own, so a member's gradient can be absent."""

from typing import Any

from wiregrad.engine.lowering.context import Context, described
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import declare
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.kinds import Traits


def lower_pack(context: Context, path: str) -> None:
    wired = context.wired(path, OPS["pack"])
    # Packing a tuple with itself doubles it, so a few nodes could ask for any size.
    level: list[Any] = [context.read(source) for source in wired.values()]
    members, depth = 0, 0
    while level:
        members, depth = members + len(level), depth + 1
        inner = [member for member in level if isinstance(member, tuple)]
        if members + sum(map(len, inner)) > limits.TUPLE_MEMBERS:
            raise WiregradError(f"the tuple would be over the limit of {limits.TUPLE_MEMBERS:,} members")
        level = [member for nested in inner for member in nested]
    if depth > limits.NESTING:
        raise WiregradError(f"tuples nest deeper than the limit of {limits.NESTING} levels")
    context.define(path, tuple(context.through(path, port) for port in wired), context.name(path))


def lower_unpack(context: Context, path: str) -> None:
    value = context.read(context.wired(path, OPS["unpack"])[0])
    if not isinstance(value, tuple):
        raise WiregradError(f"only a tuple can be unpacked, not a tensor ({described(value)})")
    members = context.through(path, 0)
    assert isinstance(members, tuple)
    for index, member in enumerate(members):
        context.define(f"{path}.{index}", member, f"{context.name(path)}_{index}")


declare(Kind(
    "pack", ("members",), variadic=True,
    lower=lower_pack,
    category="Structure", title="Pack", symbol="(,)", formula="(a, b, …)", keywords="tuple bundle",
    help="Bundles values of any shapes on one wire. Its gradient is a tuple of the same form.",
))
declare(Kind(
    "unpack", ("tuple",),
    lower=lower_unpack, outputs=lambda document, path, found: found, traits=Traits(names_outputs=True),
    category="Structure", title="Unpack", symbol="a,b", formula="a, b, … = tuple", keywords="untuple members split",
    help="Gives each member of a tuple an output of its own.",
))

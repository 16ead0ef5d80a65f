"""Numbers as the editor shows and reads them."""

import math
from contextlib import suppress

from wiregrad.engine.authoring.formulas.arithmetic import worked_out
from wiregrad.graph.errors import WiregradError, quote

MINUS = "−"


def format_number(number: float, signed: bool = False, digits: int = 4) -> str:
    """At most `digits` significant digits, with an exponent only for the very small and the very large."""
    number = float(number)
    if math.isnan(number):
        return "NaN"
    if number == 0:
        return "0"
    size = abs(number)
    if math.isinf(size):
        text = "∞"
    elif 1e-3 <= size < 1e6:
        text = f"{size:.0f}" if size >= 10 ** (digits - 1) else f"{size:.{digits}g}"
    else:
        mantissa, exponent = f"{size:.{max(digits - 2, 1)}e}".split("e")
        text = f"{float(mantissa):g}e{int(exponent)}".replace("-", MINUS)
    return (MINUS if number < 0 else "+" if signed else "") + text


def editable_number(number: float) -> str:
    """Text for a field, which reads back as exactly the same number."""
    return repr(float(number)).removesuffix(".0")


def parse_number(text: str) -> float:
    """Reads what a user would type, such as 1/3, and whatever `format_number` writes."""
    with suppress(ValueError):
        return float(text.replace(MINUS, "-").replace("∞", "inf"))
    if (number := worked_out(text)) is None:
        raise WiregradError(f"{quote(text.strip())} is not a number; write one like -2, 0.5, 1e-3 or 1/3")
    return number


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"

"""What a sweep's form offers: the settings, with the likeliest first, and values about the present one."""

from wiregrad.engine.authoring import knobs
from wiregrad.engine.train.runs.sweeps import spelled
from wiregrad.graph.document import Document

_USUAL = ("rate", "units", "channels", "batch", "strength", "activation", "optimizer", "repeat")
_MOST_OFFERED = 500
_FACTORS = {"int": (0.5, 1, 2), "float": (0.1, 1, 10)}


def names(document: Document) -> list[str]:
    def rank(name: str) -> int:
        return _USUAL.index(own) if (own := name.rpartition(".")[2]) in _USUAL else len(_USUAL)

    offered = (name for name, knob in knobs.knobs(document).items() if knob.setting.kind not in ("text", "names"))
    return sorted(offered, key=rank)[:_MOST_OFFERED]


def values(document: Document, name: str) -> str:
    if not (knob := knobs.knobs(document).get(name)):
        return ""
    setting, now = knob.setting, knob.value
    if setting.kind in _FACTORS and type(now) in (int, float):
        near = (
            [factor * now for factor in _FACTORS[setting.kind]]
            if now and not name.endswith(".seed")
            else [now, now + 1, now + 2]
        )
        near = [round(each) if setting.kind == "int" else float(each) for each in near]
        return ", ".join(dict.fromkeys(spelled(each) for each in near if setting.least <= each < setting.below))
    return ", ".join(
        ("false", "true") if setting.kind == "bool" else setting.choices[:4] or [spelled(now)] * (now is not None)
    )

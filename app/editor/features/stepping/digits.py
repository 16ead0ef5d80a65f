"""How many significant digits explanations and the hall view show."""

from functools import partial

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.preferences import DIGITS, Preferences


def digit_commands(session: Session, preferences: Preferences) -> list[Command]:
    def choose(count: int | None) -> None:
        preferences.choose_digits(count)
        session.digits = count
        session.redraw()

    def is_chosen(count: int | None) -> bool:
        return session.digits == count

    session.digits = preferences.digits
    return [
        Command(
            "Teach/Digits",
            str(count or "To suit the view"),
            (),
            partial(choose, count),
            checked=partial(is_chosen, count),
        )
        for count in (None, *DIGITS)
    ]

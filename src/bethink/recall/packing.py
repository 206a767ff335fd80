"""Filling a budget of characters, and writing what the model reads."""

from collections.abc import Iterable

from bethink.recall import frame
from bethink.recall.results import LeftOut, Passage
from bethink.subjects import SHARED

_GIVE_UP = 8  # passages that did not fit; what would still fit after them is a scrap


def pack(ranked: Iterable[Passage], budget: int) -> tuple[list[Passage], list[tuple[LeftOut, Passage]]]:
    """The passages that fit, best first, and those passed over. Of words said twice, the later telling is kept."""
    kept: dict[tuple[object, ...], Passage] = {}
    passed: list[tuple[LeftOut, Passage]] = []
    room, misses = budget - frame.OVERHEAD, 0
    for passage in ranked:
        saying = (passage.subject, passage.name, " ".join(passage.text.casefold().split()))
        twin = kept.get(saying)
        cost = len(_line(passage)) + 1 - (len(_line(twin)) + 1 if twin else 0)
        if twin and (cost > room or _preference(passage) < _preference(twin)):
            passed.append(("repeat", passage))
        elif cost <= room:
            passed += [("repeat", twin)] if twin else []
            kept[saying] = passage
            room -= cost
        else:
            passed.append(("budget", passage))
            if (misses := misses + 1) == _GIVE_UP:
                break
    return sorted(kept.values(), key=lambda passage: -passage.score), passed


def render(passages: Iterable[Passage]) -> str:
    """The framed text, oldest first. Empty for no passages."""
    ordered = sorted(
        passages, key=lambda passage: (passage.occurred_at, passage.offset, passage.ordinal, passage.start)
    )
    return frame.frame(map(_line, ordered)) if ordered else ""


def _preference(passage: Passage) -> tuple[object, ...]:
    return passage.role == "user", passage.occurred_at, passage.offset  # a person's own words beat their echo


def _line(passage: Passage) -> str:
    speaker = passage.name if passage.name and passage.role == "user" else passage.role
    return frame.entry(passage.occurred_at, f"shared {speaker}" if passage.subject is SHARED else speaker, passage.text)

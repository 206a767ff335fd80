"""Filling a budget of characters, and writing what the model reads."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from bethink.arguments import clip
from bethink.facts.results import Fact, Report
from bethink.recall import frame
from bethink.recall.results import LeftOut, Passage
from bethink.subjects import SHARED

Item = Report | Fact | Passage

_GIVE_UP = 8  # items that did not fit; what would still fit after them is a scrap
_ECHOES, _ECHOED = 3, 20  # tellings of each, of how many facts
_SHORTEST = 60  # characters left in which nothing worth reading fits
_QUOTED = 120  # characters


class Packer:
    """Takes items in order of merit, in rounds that may each have a share of the budget."""

    def __init__(self, budget: int, written: Callable[[Item], str] | None = None) -> None:
        """`written` gives the characters that an item is charged for, where that is not its line in a frame."""
        self.framed = written is None
        self._written = written or (lambda item: f"{_line(item)}\n")
        self.passed: list[tuple[LeftOut, Item]] = []
        self.budget = budget
        self._room = budget - frame.OVERHEAD * self.framed
        self._kept: dict[object, tuple[Item, str]] = {}

    @property
    def items(self) -> list[Item]:
        return [item for item, _ in self._kept.values()]

    @property
    def text(self) -> str:
        return _framed((item, line[:-1]) for item, line in self._kept.values())

    def fill(self, items: Iterable[Item], share: float = 1) -> None:
        allowance, misses = min(self._room, int(self.budget * share)), 0
        for item in items:
            saying = _saying(item)
            twin, twins_line = self._kept.get(saying, (None, ""))
            if twin and not isinstance(item, Passage):
                continue
            line = self._written(item)
            cost = len(line) - len(twins_line)
            if twin and (cost > allowance or _preference(item) < _preference(twin)):
                self.passed.append(("repeat", item))
            elif cost <= allowance:
                self.passed += [("repeat", twin)] if twin else []
                self._kept[saying] = item, line
                allowance -= cost
                self._room -= cost
            else:
                self.passed.append(("budget", item))
                if (misses := misses + 1) == _GIVE_UP or allowance < _SHORTEST:
                    break


def without_echoes(passages: Iterable[Passage], facts: Sequence[Fact]) -> Iterator[Passage]:
    """An assistant that is told a fact says it back, again and again. Keeps the best few such tellings of each."""
    told: Counter[str] = Counter()
    things = {fact.object.casefold() for fact in facts[:_ECHOED]}
    for passage in passages:
        echoed = [thing for thing in things if thing in passage.text.casefold()] if passage.role == "assistant" else []
        if not echoed or any(told[thing] < _ECHOES for thing in echoed):
            told.update(echoed)
            yield passage


def render(items: Iterable[Item]) -> str:
    """The framed text: reports, facts, and then passages, oldest first. Empty for no items."""
    return _framed((item, _line(item)) for item in items)


def _framed(lines: Iterable[tuple[Item, str]]) -> str:
    ordered = sorted(lines, key=lambda pair: _position(pair[0]))
    return frame.frame(line for _, line in ordered) if ordered else ""


def _saying(item: Item) -> object:
    """Equal for items that tell the model the same."""
    if isinstance(item, Passage):
        return item.subject, item.name, " ".join(item.text.casefold().split())
    return item.id if isinstance(item, Fact) else item.summary


def _preference(item: Item) -> tuple[object, ...]:
    """Of words said twice, a person's own beat their echo, and the later telling beats the earlier."""
    return (item.role == "user", item.occurred_at, item.offset) if isinstance(item, Passage) else ()


def _position(item: Item) -> tuple[object, ...]:
    if isinstance(item, Passage):
        return 2, item.occurred_at, item.offset, item.ordinal, item.start
    return (1, item.valid_from) if isinstance(item, Fact) else (0, item.theme)


def _line(item: Item) -> str:
    if isinstance(item, Passage):
        speaker = frame.speaker(item.role, item.name)
        label = f"shared {speaker}" if item.subject is SHARED else speaker
        return frame.entry(item.occurred_at, label, item.text, item.outdated)
    if isinstance(item, Report):
        newest = max(fact.valid_from for fact in item.facts)
        return frame.entry(newest, f"summary of {item.theme}", frame.disarm(item.summary))
    label = ("shared " if item.owner is SHARED else "") + ("fact" if item.role == "user" else f"fact from {item.role}")
    quoted = item.quote and not item.standing and item.quote != item.statement
    text = f'{item.statement} "{clip(item.quote, _QUOTED)}"' if quoted else item.statement
    until = f"until {item.valid_until.date()}" if item.valid_until else None
    return frame.entry(item.valid_from, label, frame.disarm(" ".join(text.split())), until)

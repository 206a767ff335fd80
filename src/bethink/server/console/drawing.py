"""Where a procedure's steps and arrows go: steps downwards, data flow on the right, and loops on the left."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bethink.procedures.graph import Step

WIDTH, LEFT, RIGHT, BOX, PITCH = 380, 26, 236, 44, 66
_MOST = 20  # steps
_LETTERS = 27  # that fit in a box


@dataclass(frozen=True, slots=True)
class Box:
    y: int
    tool: str
    arguments: str
    step: Step


@dataclass(frozen=True, slots=True)
class Arrow:
    kind: str
    path: str
    label: str = ""
    x: int = 0
    y: int = 0


@dataclass(frozen=True, slots=True)
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]
    height: int
    undrawn: int


def draw(steps: Sequence[Step]) -> Drawing:
    boxes, arrows, middle = [], [], (LEFT + RIGHT) // 2
    for place, step in enumerate(steps[:_MOST]):
        top = 2 + place * PITCH
        boxes.append(Box(top, _cut(step.tool, _LETTERS - 3), _cut(", ".join(step.arguments), _LETTERS + 3), step))
        if place:
            down = f"M{middle} {top - PITCH + BOX} V{top - 1}"
            arrows.append(
                Arrow("together", down, "together", middle + 8, top - 7) if step.parallel else Arrow("next", down)
            )
        by_source = defaultdict(list)
        for argument, source in step.sources:
            by_source[source].append(argument)
        for row, (source, names) in enumerate(sorted(by_source.items(), reverse=True)):
            start, end, out = (
                _centre(source) + 8,
                top + min(BOX - 6, 12 + 14 * row),
                RIGHT + min(60, 16 + 12 * (place + 1 - source)),
            )
            curve = f"M{RIGHT} {start} C{out} {start} {out} {end} {RIGHT + 1} {end}"
            arrows.append(Arrow("flow", curve, _cut(", ".join(names), 14), RIGHT + 50, end + 4))
        if step.loops_to:
            start, end = _centre(place + 1) + 10, _centre(step.loops_to) - 10
            arrows.append(Arrow("loop", f"M{LEFT} {start} C0 {start} 0 {end} {LEFT - 1} {end}"))
    return Drawing(boxes, arrows, len(boxes) * PITCH - (PITCH - BOX) + 4, len(steps) - len(boxes))


def _centre(number: int) -> int:
    return 2 + (number - 1) * PITCH + BOX // 2


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[: size - 1]}…"

"""Cutting a message into passages."""

import re

PASSAGE_CHARACTERS = 600

_BREAKS = (  # best first
    re.compile(r"\n\s*\n"),
    re.compile(r"""(?<!\d)[.!?…؟।]["'”’)\]]*\s|[。！？]|\n"""),
    re.compile(r"\s"),
)
_VISIBLE = re.compile(r"\S")


def split(text: str) -> list[tuple[int, int]]:
    """The spans of the passages in `text`: all of it when short, else pieces that end where sentences do."""
    spans = []
    start, stop = 0, len(text.rstrip())
    while first := _VISIBLE.search(text, start, stop):
        start = first.start()
        end = stop if stop - start <= PASSAGE_CHARACTERS else _cut(text, start, stop)
        spans.append((start, start + len(text[start:end].rstrip())))
        start = end
    return spans


def _cut(text: str, start: int, stop: int) -> int:
    shortest = PASSAGE_CHARACTERS // 3  # on either side, since a scrap says too little to be found
    low, high = start + shortest, min(start + PASSAGE_CHARACTERS, stop - shortest)
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, low, high)]:
            return ends[-1]
    return high

"""The results as one SVG of bars. It brings its own background, so that it reads on any page."""

from benchmarks.peers import latency, quality
from benchmarks.peers.systems import NAMES

WIDTH, MARGIN, COLUMN, PANEL, ROW = 800, 24, 388, 176, 26
LABEL, BAR = 84, 160  # the room for a name, and the longest bar
RANGE = 25  # a bar of more than this many times the shortest is drawn broken
STYLE = """
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title, .strong { font-weight: 600 } .title { font-size: 15px } .note { font-size: 12px; fill: #59636e }
.page { fill: #fff; stroke: #d1d9e0 } .ours { fill: #0969da } .peer { fill: #8c959f } .tail { opacity: .35 }
.page.gap { stroke: none }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9198a1 } .page { fill: #0d1117; stroke: #3d444d } .ours { fill: #4493f8 }
}
"""


def draw(results):
    panels = [missed(results["quality"], name) for name in quality.SETS if "quality" in results]
    sizes = {"small": latency.SMALL, "large": latency.LARGE}
    panels += [timed(results[part], size) for part, size in sizes.items() if part in results]
    height = MARGIN + PANEL * -(-len(panels) // 2)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">',
        "<title>Evidence missed and time to recall, for Bethink and its peers</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="page" x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="8"/>',
    ]
    for number, panel in enumerate(panels):
        row, column = divmod(number, 2)
        lines += [f'<g transform="translate({MARGIN + column * COLUMN} {MARGIN + row * PANEL})">', *panel, "</g>"]
    return "\n".join([*lines, "</svg>", ""])


def missed(results, name):
    shares = quality.misses(results, name)
    rows = {system: (share, share, f"{share:.1%}") for system, share in shares.items()}
    return bars(f"Evidence missed: {quality.SETS[name]}", "Not in the top 10. Less is better.", rows)


def timed(results, size):
    rows = {}
    for label, times in sorted(results.items(), key=lambda item: item[1]["p50"]):  # of a system's entries, the faster
        text = " / ".join(f"{times[name]:,.{int(times[name] < 100)}f}" for name in ("p50", "p95"))
        rows.setdefault(label.partition("-")[0], (times["p50"], times["p95"], text))
    return bars(f"Time to recall: {size:,} messages", "Milliseconds, p50 / p95 (pale). Less is better.", rows)


def bars(title, note, rows):
    """`rows` has for each system a value, a larger one to draw behind it, and their caption."""
    yield f'<text class="title" y="14">{title}</text><text class="note" y="33">{note}</text>'
    tails = [tail for _, tail, _ in rows.values()]
    scale = BAR / min(max(tails), RANGE * min(tails))
    for number, system in enumerate(system for system in NAMES if system in rows):
        value, tail, caption = rows[system]
        colour, weight = ("ours", "strong") if system == "bethink" else ("peer", "plain")
        top = 48 + number * ROW
        yield f'<text class="{weight}" y="{top + 13}">{NAMES[system]}</text>'
        end = LABEL + min(tail * scale, BAR)
        for style, length in ((f"{colour} tail", tail), (colour, value)):
            yield f'<rect class="{style}" x="{LABEL}" y="{top}" width="{min(length * scale, BAR):.1f}" height="17"/>'
        if tail > RANGE * min(tails):
            yield f'<path class="page gap" d="M{end - 18:.1f} {top - 1}h5l-6 19h-5z"/>'
        yield f'<text class="{weight}" x="{end + 7:.1f}" y="{top + 13}">{caption}</text>'

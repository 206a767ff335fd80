"""Bethink beside its peers. Installs them, and prints each figure beside its target. Time it on a quiet machine."""

import json
from pathlib import Path

from benchmarks import common
from benchmarks.peers import chart, latency, quality, saving
from benchmarks.peers.systems import NAMES
from benchmarks.peers.worker import ROOT

PARTS = {
    "quality": (quality.measure, quality.show),
    "small": (latency.small, latency.show_small),
    "large": (latency.large, latency.show_large),
    "saving": (saving.measure, saving.show),
}


def options():
    parser = common.parser(__doc__)
    add = parser.add_argument
    add("--keep", type=Path, default=ROOT / ".venv/peers", help="a folder for environments, large stores and results")
    add("--vectors", type=Path, help="a file in which to keep vectors for the next run; by default in that folder")
    add("--only", nargs="*", choices=PARTS, default=list(PARTS), help="the parts to run; none, to draw the chart alone")
    add("--systems", nargs="+", choices=NAMES, default=list(NAMES), help="the systems to run")
    add("--rebuild", nargs="+", choices=NAMES, default=[], help="the systems whose large stores are to be built anew")
    add("--chart", type=Path, help="an SVG file in which to draw the latest results of each part")
    run = parser.parse_args()
    run.keep = run.keep.resolve()
    run.vectors = run.vectors or run.keep / "vectors.db"
    return run


def main():
    run, report = options(), common.Report()
    run.keep.mkdir(parents=True, exist_ok=True)
    file = run.keep / "results.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    for part in run.only:
        measure, show = PARTS[part]
        earlier = results.get(part, {}) if part == "quality" else {}  # times compare only within one run
        results[part] = earlier | measure(run)
        file.write_text(json.dumps(results, indent=2) + "\n")
        show(report, results[part])
    if run.chart:
        run.chart.write_text(chart.draw(results), encoding="utf-8")
    report.finish()


if __name__ == "__main__":
    main()

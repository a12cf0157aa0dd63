"""`python -m benchmarks [AREA]... [--only TEXT] [--write]`: time each area beside its peers."""

import argparse
import os
import re
import tempfile
from functools import lru_cache
from pathlib import Path

from benchmarks.harness import Case, measure
from precordia.core.plugins import load_plugin, plugin_names

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
COLUMNS = ("Work", "Through", "Input", "Time", "Peak memory", "Peer", "Its time", "Times faster")
RULE = "|---|---|---|--:|--:|---|--:|--:|"
# By area, the cases that a user would decide by, as a pattern over "name, interface, size". The manual shows these.
IN_MANUAL = {
    "study": r"^`study`|^`features`, command|^`predict`, command",
    "tables": r"whole study",
    "registry": r"(a number|an event).*command, 30,000",
    "scale": r"10,000|13 nights",
    "score": r"1,000,000",
    "predict": r"",
    "web": r"^Predict (one|a batch|from)|^Upload.*8 h",
    "ppg": r"^whole|^track|ppg-bp|^inspect CSV.*, (1|24) h",
    "bcg": r"8 h",
    "cpet": r"analyse.*30|inspect|folder",
    "readers": r"clips|CSV with time.*24 h|seconds|one column|EDF",
}

# Several cases may share one slow peer.
measured_peer = lru_cache(maxsize=4)(measure)


def cells(case: Case, clock: str) -> list[str]:
    ours = measure(case.ours)
    ours_s, beside = getattr(ours, clock), ["", "", ""]
    if case.peer is not None:
        peer_s = getattr(measured_peer(case.peer if callable(case.peer) else tuple(case.peer)), clock) * case.peer_scale
        beside = [case.peer_name, duration(peer_s), f"{peer_s / ours_s:.1f}"]
    memory = f"{'+' if callable(case.ours) else ''}{ours.peak_mb:.0f} MB"
    return [case.name, case.interface, case.size, duration(ours_s), memory, *beside]


def line(texts) -> str:
    return f"| {' | '.join(texts)} |"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


def write_section(area: str, rows: list[list[str]]) -> None:
    """Replace the area's table between its markers."""
    section = "\n".join([f"<!-- {area} -->\n", line(COLUMNS), RULE, *map(line, rows), f"\n<!-- /{area} -->"])
    PAGE.write_text(re.sub(rf"<!-- {area} -->.*<!-- /{area} -->", lambda _: section, PAGE.read_text(), flags=re.S))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*")
    parser.add_argument("--only", default="", help="run only cases whose name or input holds this text")
    parser.add_argument("--cpu", action="store_true", help="report CPU time, for a busy machine")
    parser.add_argument("--write", action="store_true", help=f"run the cases that {PAGE.name} shows, and rewrite it")
    arguments = parser.parse_args()
    # Repeats would otherwise time the feature cache. A case that wants the cache sets its own.
    os.environ["PRECORDIA_CACHE"] = "off"
    for area in arguments.areas or (IN_MANUAL if arguments.write else plugin_names("benchmarks.speed")):
        wanted, rows = IN_MANUAL[area] if arguments.write else re.escape(arguments.only), []
        print(f"\n### {area}\n\n{line([*COLUMNS, 'Target'])}\n{RULE}---|")
        with tempfile.TemporaryDirectory() as scratch:
            for case in load_plugin("benchmarks.speed", area, "area").cases(Path(scratch)):
                if re.search(wanted, f"{case.name}, {case.interface}, {case.size}"):
                    rows.append(cells(case, "cpu_s" if arguments.cpu else "wall_s"))
                    print(line([*rows[-1], case.target]), flush=True)
        if arguments.write:
            write_section(area, rows)


if __name__ == "__main__":
    main()

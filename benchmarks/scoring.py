"""Time the whole ``terradiff score`` process, with and without METEOR.

Usage: python benchmarks/scoring.py CAPTIONS REFERENCES
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path


def time_scoring(captions: Path, references: Path, *options: str) -> tuple[float, list[str]]:
    """Seconds of wall time, and the report's notes."""
    command = [sys.executable, "-m", "terradiff", "score", str(captions), "--json", *options]
    started = time.perf_counter()
    output = subprocess.check_output([*command, "--references", str(references)])
    return time.perf_counter() - started, json.loads(output)["notes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captions", type=Path)
    parser.add_argument("references", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for label, options in (("without METEOR", ["--no-meteor"]), ("with METEOR", [])):
        runs = [
            time_scoring(arguments.captions, arguments.references, *options)
            for _ in range(arguments.repeats)
        ]
        median = statistics.median(seconds for seconds, _ in runs)
        print(f"{label}: {median:.1f} s, the median of {len(runs)}.", *runs[0][1])


if __name__ == "__main__":
    main()

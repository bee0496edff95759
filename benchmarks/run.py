"""Runs every benchmark, or those named, each in a new process. Prints Markdown."""

import subprocess
import sys
from pathlib import Path

TOPICS = [
    "core",
    "peers",
    "tuning",
    "automatic",
    "analyst",
    "files",
    "entrance",
    "operations",
    "fleets",
    "accuracy",
    "screening",
    "short_history",
    "decisions",
    "portfolio",
    "baselines",
]

if __name__ == "__main__":
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n## {topic}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{topic}.py")], check=True)

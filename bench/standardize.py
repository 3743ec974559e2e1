"""Times `lakelore standardize run` beside local Spark."""

import subprocess
import sys
from pathlib import Path

from timing import LAKELORE, compare, print_row

HERE = Path(__file__).parent


def standardize(lakes: Path, rounds: int) -> None:
    """`lakes` is named scale-SCALE-seed-SEED."""
    folder, (_, scale, _, seed) = lakes / "standardize", lakes.name.split("-")
    subprocess.run([sys.executable, HERE / "standardize_data.py", folder, scale, seed], check=True)
    run = [LAKELORE, "standardize", "run", folder / "config.json", "--source", folder / "orders", "--target"]
    commands = {
        "lakelore": lambda out: [*run, out / "orders", "--store", out / "runs"],
        "spark": lambda out: [sys.executable, HERE / "standardize_peer.py", folder, out / "orders"],
    }
    ours, spark = compare(commands, rounds).values()
    print_row("Job", "lakelore, embedded", "Local Spark", "Ratio", header=True)
    print_row("Ten transformations and a lookup", ours, spark, f"{spark.seconds / ours.seconds:.1f}x")

"""Settings for a process that belongs to lakelore alone. A program that imports lakelore keeps its own."""

import gc
import os
import sys


def tune_process() -> None:
    # Nothing here uses BLAS, whose idle threads would spin beside ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Counting threads need the interpreter often and briefly. By default each wait for it lasts 5 ms.
    sys.setswitchinterval(0.0001)
    # Nearly all objects are long-lived records or die young without cycles.
    gc.set_threshold(400_000)


def limit_library_threads(threads: int | None) -> None:
    """Polars reads this when it is imported."""
    if threads:
        os.environ["POLARS_MAX_THREADS"] = str(threads)

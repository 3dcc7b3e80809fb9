"""Time notebooks 2 to 6 and 9 with QUICK, on SmolLM2-135M, in order and from one empty store."""

import os
import sys
import tempfile
import time
from pathlib import Path

import statebench_nb as sb

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "scripts"))

from running import execute  # noqa: E402


def main() -> None:
    minutes = {}
    with tempfile.TemporaryDirectory() as work:
        os.environ["STATEBENCH_FIGURES"] = work
        for path in sorted(ROOT.glob("notebooks/[234569]-*.ipynb")):
            start = time.perf_counter()
            execute(path, MODELS=[sb.MODELS[0]], QUICK=True, OPTIONS={"store": f"{work}/store"})
            minutes[path.name[0]] = (time.perf_counter() - start) / 60
            print(f"{path.stem}: {minutes[path.name[0]]:.1f} minutes", flush=True)
    print(f"Notebooks 2 to 6: {sum(minutes[number] for number in '23456'):.1f} minutes")


if __name__ == "__main__":
    main()

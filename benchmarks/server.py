"""SmolLM2-135M behind a real llama-server, beside the same model scored here."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import statebench_nb as sb


def main() -> None:
    sys.path[:0] = [str(Path(__file__).parents[1] / name) for name in ("tests", "tests/scoring")]
    import gguf_file
    from test_server import llama_server

    rows, name = sb.sample(sb.load_pool(), size=2, max_tokens=400), sb.MODELS[0]
    local = (
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32),
        AutoTokenizer.from_pretrained(name),
    )
    with tempfile.TemporaryDirectory() as folder:
        path, found = gguf_file.write(Path(folder, "model.gguf"), *local), []
        with llama_server(path, "-t", str(torch.get_num_threads())) as url:
            for label, model in (("local", local), ("llama-server", url)):
                start = time.perf_counter()
                found.append(np.concatenate(sb.score(rows, model, store=folder).logliks))
                print(f"{label}: {len(rows)} rows in {time.perf_counter() - start:.1f} s")
    print(f"The scores differ by at most {np.ptp(found, axis=0).max():.4f} nats.")


if __name__ == "__main__":
    main()

"""Which device to use, and how much memory is free."""

import gc
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from ...errors import ModelError


def pick_device(asked: str | None) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if asked == "auto":  # the first of those that the model is spread over
        asked = None
    try:
        device = torch.device(asked or next((kind for kind in present if present[kind]), "cpu"))
    except (RuntimeError, TypeError):
        raise ModelError(f"Unknown device {asked!r}; use cpu, cuda, cuda:1, mps or auto.") from None
    driver = getattr(torch, device.type, None)
    count = driver.device_count() if driver and getattr(driver, "is_available", bool)() else 0
    if (device.index or 0) >= count:
        has = f"{count} of that kind, numbered from 0" if count else "none of that kind"
        raise ModelError(f"The device {asked} is not available: PyTorch finds {has}.")
    return device


def main_memory(root: Path = Path("/")) -> int:
    """Bytes free: on the machine, and under each limit that a container or a Slurm job sets."""
    free = [psutil.virtual_memory().available]
    groups = root / "proc/self/cgroup"
    if not groups.is_file():
        return free[0]
    for line in groups.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        limit, used = ("limit_in_bytes", "total_rss") if controllers else ("max", "anon")  # v1, v2
        for name in (Path(group), *Path(group).parents):
            folder = root / "sys/fs/cgroup" / controllers / name.relative_to("/")
            with suppress(OSError, ValueError):  # no such file, or "max"
                held = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                free.append(int((folder / f"memory.{limit}").read_text()) - int(held.get(used, 0)))
    return min(free)


def free_memory() -> None:
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()

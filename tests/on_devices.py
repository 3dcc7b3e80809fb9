"""Score, answer and record on the CPU and on devices: `python on_devices.py FOLDER [cuda]`.

It prints what each gave, as JSON. With no kind of device, it takes the simulated one.
"""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"  # the simulation holds for one thread

import pandas as pd
import peft
import tiny
import torch
from accelerate import dispatch_model
from transformers import AutoModelForCausalLM

import statebench_nb as sb
from statebench_nb.scoring.local import cpu, loading, token_trees

ROWS = tiny.rows(9, 40, 90)


def halves(kind):
    first = ["model.embed_tokens", "model.rotary_emb", "model.layers.0"]
    second = ["model.layers.1", "model.norm", "lm_head"]
    return dict.fromkeys(first, f"{kind}:0") | dict.fromkeys(second, f"{kind}:1")


def in_halves(kind, fetch=loading.Loader._fetch):
    """In place of device_map="auto", which would put so small a model on one device."""

    def fetching(loader, maker, **options):
        if options.pop("device_map", None) != "auto":
            return fetch(loader, maker, **options)
        model, report = fetch(loader, maker, **options)
        return dispatch_model(model, halves(kind)), report

    return fetching


def last_logits(model, tokenizer):
    logits = model(torch.tensor([[5, 60, 70]], device=model.device)).logits[0, -1, :4]
    devices = len({weight.device for weight in model.parameters()})
    return pd.DataFrame({"logit": logits.tolist(), "devices": devices})


def results(model, store, device=None):
    options = dict(store=store, device=device)
    scores = sb.score(ROWS, [model], **options)
    found = {"logliks": list(scores.logliks), "paths": list(scores.scoring_path)}
    found["generated"] = list(sb.answer(ROWS, [model], max_new_tokens=4, **options).generated)
    if isinstance(model, Path):  # `record` loads the model itself
        found |= sb.record(last_logits, model, **options).to_dict("list")
    return found


def main(work, kind="sim"):
    folder, adapter = tiny.save(work / "base"), work / "adapter"
    lora = peft.LoraConfig(target_modules=["q_proj", "up_proj"], init_lora_weights=False)
    peft.get_peft_model(AutoModelForCausalLM.from_pretrained(folder), lora).save_pretrained(adapter)
    stores = (work / f"store {n}" for n in range(99))

    def of_each(device, place):
        return {
            "folder": results(folder, next(stores), device),
            "adapter": results(adapter, next(stores), device),
            "loaded": results((place(tiny.model()), tiny.tokenizer()), next(stores)),
        }

    with ExitStack() as patches:
        patches.enter_context(patch.object(cpu, "onednn_is_faster", lambda: False))
        patches.enter_context(patch.object(token_trees, "BUDGET", 16))  # so that there are pieces
        found = {"cpu": of_each("cpu", lambda model: model)}
        if kind == "sim":
            from simulated_device import simulated

            patches.enter_context(simulated())
            pick = loading.pick_device
            patches.enter_context(
                patch.object(loading, "pick_device", lambda d: pick("sim" if d == "auto" else d))
            )
        found["one"] = of_each(kind, lambda model: model.to(kind))
        if getattr(torch, kind).device_count() > 1:
            patches.enter_context(patch.object(loading.Loader, "_fetch", in_halves(kind)))
            found["two"] = of_each("auto", lambda model: dispatch_model(model, halves(kind)))
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])

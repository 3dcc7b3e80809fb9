"""Get a model ready to score, and leave nothing changed or held afterwards."""

import copy
import gc
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from .architecture import needs_eager_attention
from ..identity import Identity, ModelError, explain
from .scorer import out_of_memory

_SMALLER = "Try dtype='bfloat16', another device or a smaller model."


@dataclass(frozen=True)
class Loader:
    identity: Identity
    dtype: str
    device: str | None
    trust_remote_code: bool

    def config(self) -> Any:
        source = self.identity.source
        config = self._fetch(AutoConfig) if isinstance(source, str) else source.config
        if config.is_encoder_decoder:
            raise ModelError(
                f"{self.identity.label} is an encoder-decoder ({config.model_type}). "
                "Scoring needs a causal language model."
            )
        return config

    def tokenizer(self) -> Any:
        loaded = self.identity.tokenizer
        return self._fetch(AutoTokenizer) if loaded is None else copy.deepcopy(loaded)

    def model(self) -> Any:
        return self._load() if isinstance(self.identity.source, str) else self._convert()

    def run(self, work: Callable[[Any], None]) -> None:
        """Call `work` with the model, then free the model whatever happens."""
        try:
            with memory_explained(self):
                self._lend(work)
        except BaseException as error:
            # A notebook keeps the last traceback, whose frames would keep the weights.
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__cause__ or cause.__context__
            raise
        finally:
            free_memory()

    def _lend(self, work: Callable[[Any], None]) -> None:
        with for_scoring(model := self.model()):
            work(model)

    def _load(self) -> Any:
        config, device, dtype = self.config(), pick_device(self.device), getattr(torch, self.dtype)
        eager = {"attn_implementation": "eager"} if needs_eager_attention(config) else {}
        with _explained(self.identity.label), torch.device("meta"):
            outline = AutoModelForCausalLM.from_config(
                config, trust_remote_code=self.trust_remote_code, **eager
            )
        self._check_fit(outline, device)
        model, report = self._fetch(
            AutoModelForCausalLM, dtype=dtype, output_loading_info=True, **eager
        )
        if missing := sorted(report["missing_keys"]):
            raise ModelError(
                f"{self.identity.label} lacks weights that a causal language model needs "
                f"({', '.join(missing[:3])}); they would be random."
            )
        return model.to(device)

    def _convert(self) -> Any:
        """The user's own model; or a copy, if it is in another dtype or on another device."""
        model, dtype = self.identity.source, getattr(torch, self.dtype)
        if model.get_output_embeddings() is None:
            raise ModelError(
                f"{type(model).__name__} has no output layer; use AutoModelForCausalLM."
            )
        device = pick_device(self.device) if self.device else model.device
        there = device.type == model.device.type and device.index in (None, model.device.index)
        if model.dtype == dtype and there:
            return model
        if getattr(model, "is_quantized", False):
            raise ModelError(f"A quantized model cannot be converted. Pass dtype={model.dtype}.")
        self._check_fit(model, device)
        model = copy.deepcopy(model)
        for weight in model.parameters():  # not buffers: rotary frequencies stay in float32
            weight.data = weight.data.to(dtype) if weight.is_floating_point() else weight.data
        return model.to(device)

    def _check_fit(self, model: Any, device: torch.device) -> None:
        """Refuse early: a process that outgrows main memory is killed without a message."""
        needed = model.num_parameters() * getattr(torch, self.dtype).itemsize
        free = {"main memory": psutil.virtual_memory().available}
        if device.type == "cuda":
            free[str(device)] = torch.cuda.mem_get_info(device)[0]
        for place, size in free.items():
            if needed > size:
                raise ModelError(
                    f"{self.identity.label} does not fit: its weights take {needed / 1e9:.1f} GB "
                    f"in {self.dtype}, and {place} has {size / 1e9:.1f} GB free. {_SMALLER}"
                )

    def _fetch(self, kind: Any, **options: Any) -> Any:
        with _explained(self.identity.label):
            return kind.from_pretrained(
                self.identity.source,
                revision=self.identity.commit,
                trust_remote_code=self.trust_remote_code,
                **options,
            )


def load_tokenizer(name: str) -> Any:
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    with _explained(name):
        return AutoTokenizer.from_pretrained(
            source, revision=revision or None, trust_remote_code=False
        )


def pick_device(asked: str | None) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    try:
        device = torch.device(asked or next((kind for kind in present if present[kind]), "cpu"))
    except RuntimeError:
        raise ModelError(f"Unknown device {asked!r}; use cpu, cuda, cuda:1 or mps.") from None
    if not present.get(device.type, True):
        raise ModelError(f"The device {asked} is not available to this build of PyTorch.")
    return device


def free_memory() -> None:
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


@contextmanager
def memory_explained(loader: Loader) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not out_of_memory(error):
            raise
        raise ModelError(
            f"{loader.identity.label} does not fit in memory in {loader.dtype}. {_SMALLER}"
        ) from None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if out_of_memory(error):
            raise
        raise explain(name, error) from error


@contextmanager
def for_scoring(model: Any) -> Iterator[None]:
    """No dropout, no dropped soft cap and no reduced precision; then all is put back."""
    with ExitStack() as undo:
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        model.eval()
        attention = model.config._attn_implementation
        if needs_eager_attention(model.config) and attention != "eager":
            undo.callback(model.set_attn_implementation, attention)
            model.set_attn_implementation("eager")
        backends = torch.backends
        for kernel in (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul):  # type: ignore[attr-defined]
            undo.callback(setattr, kernel, "fp32_precision", kernel.fp32_precision)
            kernel.fp32_precision = "ieee"
        if torch.amp.is_autocast_available(model.device.type):
            undo.enter_context(torch.autocast(model.device.type, enabled=False))
        yield

"""Get a model ready to score, and leave nothing changed or held afterwards."""

import copy
import os
import re
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from unittest.mock import patch

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from ...errors import ModelError, explained, out_of_memory
from ...tokenizer import as_in_release_0_4, as_published, load_tokenizer, opening
from ..models.folders import both_weights_and_adapter, fixed_dtype
from ..models.identity import Identity
from ..store.shelf import RELEASE
from .adapters import adapter_weights, with_adapter
from .architecture import needs_eager_attention
from .devices import free_memory, main_memory, pick_device
from .surgery import has_global_hooks

T = TypeVar("T")


@dataclass(frozen=True)
class Loader:
    identity: Identity
    dtype: str
    device: str | None
    trust_remote_code: bool

    @property
    def advice(self) -> str:
        """What is left to try, for a model that does not fit."""
        ways = ["dtype='bfloat16'"] if self.dtype == "float32" and not self.identity.dtype else []
        if self.device != "auto" and isinstance(self.identity.source, str):
            ways.append("device='auto' if you have several GPUs")
        return f"Try {', '.join([*ways, 'shorter prompts'])} or a smaller model."

    def config(self) -> PreTrainedConfig:
        source: str | PreTrainedModel = self.identity.source
        if not isinstance(source, str):
            return source.config
        self.identity.check_unchanged()
        config = self._fetch(AutoConfig)
        check_causal(self.identity.label, config)
        fixed = fixed_dtype(config.to_dict())
        if fixed not in (None, self.dtype):
            raise ModelError(f"{self.identity.label} computes in {fixed}. Pass dtype={fixed!r}.")
        return config

    def tokenizer(self, release: str = RELEASE) -> PreTrainedTokenizerBase:
        """As its makers published it; or as an earlier release had it, to check its results."""
        name = self.identity.source
        commit = self.identity.commit
        source = copy.deepcopy(self.identity.tokenizer) or (f"{name}@{commit}" if commit else name)
        if release in ("0.2", "0.3"):
            return load_tokenizer(source, self.trust_remote_code)
        if release == "0.4":
            tokenizer = as_in_release_0_4(load_tokenizer(source, self.trust_remote_code))
        else:
            tokenizer = as_published(source, self.trust_remote_code)
        # Gemma reads poorly without its start token, which some of its tokenizers leave out.
        if "gemma" in self.config().model_type and not opening(tokenizer):
            if tokenizer.bos_token is None:
                raise ModelError(
                    f"{self.identity.label} needs a start token; its tokenizer has none."
                )
            tokenizer.add_bos_token = True
        return tokenizer

    def model(self) -> PreTrainedModel:
        return self._load() if isinstance(self.identity.source, str) else self._convert()

    def outline(self) -> PreTrainedModel:
        """The model's shape, with no weights."""
        if not isinstance(self.identity.source, str):
            return self.identity.source
        config = self.config()
        options = self._options(config)
        known = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
        fetched = known and not known.__module__.startswith("transformers.")
        if fetched or not self.trust_remote_code:  # `from_config` takes it only to fetch code
            options.pop("code_revision", None)
        with explained(self.identity.label), torch.device("meta"):
            return _maker(config).from_config(
                config, trust_remote_code=self.trust_remote_code, **options
            )

    def stream(self, work: Callable[[PreTrainedModel], Iterator[T]]) -> Generator[T, None, None]:
        """What `work` yields with the model, which is then freed whatever happens."""
        try:
            with memory_explained(self):
                yield from self._lend(work)
        except BaseException as error:
            # A notebook keeps the last traceback, whose frames would keep the weights.
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__cause__ or cause.__context__
            raise
        finally:
            free_memory()

    def _options(self, config: PreTrainedConfig) -> dict[str, str | None]:
        options: dict[str, str | None] = {}
        if needs_eager_attention(config):
            options["attn_implementation"] = "eager"
        # A model's own code comes from the weights' commit, unless it is in another repository.
        code = getattr(config, "auto_map", None)
        if code and "--" not in str(code):
            options["code_revision"] = self.identity.commit
        return options

    def _lend(self, work: Callable[[PreTrainedModel], Iterator[T]]) -> Iterator[T]:
        model = self.model()
        with for_scoring(model):
            yield from work(model)

    def _load(self) -> PreTrainedModel:
        if has_global_hooks():
            raise ModelError(
                f"A global PyTorch hook would change the scores stored for {self.identity.label}. "
                "Remove it, or load the model yourself and pass it with its tokenizer."
            )
        config = self.config()
        device = pick_device(self.device)
        dtype = getattr(torch, self.dtype)
        quantized = bool(getattr(config, "quantization_config", None))
        spread = self.device == "auto" and device.type not in ("cpu", "mps")
        # Weights that go straight to a GPU need no room in main memory.
        direct = device.type == "cuda" or quantized or spread
        if not quantized and not spread:  # a quantized one's size depends on the machine
            self._check_fit(self.outline(), device, through_main_memory=not direct)
        adapter = adapter_weights(self.identity.adapter) if self.identity.adapter else {}
        maker = _maker(config, with_images=any(".language_model." in key for key in adapter))
        options = self._options(config)
        if direct:
            options["device_map"] = "auto" if spread else str(device)
        model, report = self._fetch(maker, dtype=dtype, output_loading_info=True, **options)
        if getattr(model, "_hf_peft_config_loaded", False):  # transformers applied one by itself
            raise both_weights_and_adapter(self.identity.label)
        if spread and any(weight.device.type in ("cpu", "meta") for weight in model.parameters()):
            raise ModelError(f"{self.identity.label} does not fit on the GPUs. {self.advice}")
        missing = sorted(report["missing_keys"])
        if missing:
            raise ModelError(
                f"{self.identity.label} lacks weights that a causal language model needs "
                f"({', '.join(missing[:3])}); they would be random."
            )
        if self.identity.adapter:
            model = with_adapter(model, self.identity.adapter)
        # Weights that are mapped from a folder's file would change with the file.
        if self.identity.checks and not quantized:
            for weight in model.parameters():
                if weight.device.type == "cpu":
                    weight.data = weight.data.clone()
        self.identity.check_unchanged()
        return model if direct else model.to(device)

    def _convert(self) -> PreTrainedModel:
        """The user's own model; or a copy, if it is in another dtype or on another device."""
        model = self.outline()
        dtype = getattr(torch, self.dtype)
        device = model.device if self.device in (None, "auto") else pick_device(self.device)
        there = device.type == model.device.type and device.index in (None, model.device.index)
        quantized = getattr(model, "is_quantized", False)
        if there and (model.dtype == dtype or quantized):
            return model
        if quantized:
            raise ModelError(f"A quantized model cannot be moved. It is on {model.device}.")
        self._check_fit(model, device)
        # Each weight is moved before it is cast, and the copy then takes it, so that the
        # original's device holds nothing twice. Not buffers: rotary frequencies stay in float32.
        converted = {id(weight): _converted(weight, device, dtype) for weight in model.parameters()}
        model = copy.deepcopy(model, converted)
        if hasattr(model, "hf_device_map"):  # accelerate's hooks, and `to`, are the original's
            from accelerate.hooks import remove_hook_from_module

            remove_hook_from_module(model, recurse=True)
        return torch.nn.Module.to(model, device)

    def _check_fit(
        self, model: PreTrainedModel, device: torch.device, through_main_memory: bool = True
    ) -> None:
        """Refuse early: a process that outgrows main memory is killed without a message."""
        needed = model.num_parameters() * getattr(torch, self.dtype).itemsize
        free = {"main memory": main_memory()} if through_main_memory else {}
        if device.type == "cuda":
            free_memory()  # or PyTorch's own cache would count as used
            free[str(device)] = torch.cuda.mem_get_info(device)[0]
        for place, size in free.items():
            if needed > size:
                raise ModelError(
                    f"{self.identity.label} does not fit: its weights take {needed / 1e9:.1f} GB "
                    f"in {self.dtype}, and {place} has {size / 1e9:.1f} GB free. {self.advice}"
                )

    def _fetch(self, kind: Any, **options: object) -> Any:
        with explained(self.identity.label):
            return kind.from_pretrained(
                self.identity.source,
                revision=self.identity.commit,
                trust_remote_code=self.trust_remote_code,
                **options,
            )


def _converted(weight: torch.Tensor, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    moved = weight.detach().to(device)
    cast = moved.to(dtype) if moved.is_floating_point() else moved
    return torch.nn.Parameter(cast, requires_grad=False)


def _maker(config: PreTrainedConfig, with_images: bool = False) -> type[AutoModelForCausalLM]:
    """A causal model that also sees images has another class, and reads text alone as well."""
    with_images = with_images or type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING
    can_see = type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    return AutoModelForImageTextToText if with_images and can_see else AutoModelForCausalLM


def check_causal(label: str, config: PreTrainedConfig) -> None:
    """From the config alone, before any weights are fetched."""
    head = re.search(r"\w*(Classification|Answering|Choice|Reward)\w*", str(config.architectures))
    if config.is_encoder_decoder:
        kind = "an encoder-decoder"
    elif head:
        kind = f"here a {head[0]}, with another head"
    elif "AutoModelForCausalLM" in getattr(config, "auto_map", ()):
        return
    elif type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
        kind = "a masked language model"
    elif config.__module__.startswith("transformers.") and not (
        type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
        or type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    ):
        kind = "another kind of model"
    else:
        return
    raise ModelError(
        f"{label} is not a causal language model: {config.model_type} is {kind}. "
        "Scoring needs one that reads from left to right, such as GPT-2 or Llama."
    )


@contextmanager
def memory_explained(loader: Loader) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not out_of_memory(error):
            raise
        raise ModelError(
            f"{loader.identity.label} does not fit in memory in {loader.dtype}. {loader.advice}"
        ) from None


@contextmanager
def for_scoring(model: PreTrainedModel) -> Iterator[None]:
    """No dropout, no dropped soft cap and no reduced precision; then all is put back."""
    with ExitStack() as undo:
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        model.eval()
        for module in model.modules():
            # Training in mixed precision leaves a `forward` that switches autocast on.
            if "_original_forward" in vars(module):
                undo.enter_context(patch.object(module, "forward", module._original_forward))
        attention = model.config._attn_implementation
        # Flash attention takes neither float32 nor a mask of its caller's.
        fused = "sdpa" if getattr(model, "_supports_sdpa", True) else "eager"
        safe = fused if "flash" in str(attention) else attention
        if needs_eager_attention(model.config):
            safe = "eager"
        if safe != attention:
            undo.callback(setattr, model.config, "_attn_implementation", attention)
            model.set_attn_implementation(safe)
        undo.enter_context(patch.dict(os.environ, TRITON_F32_DEFAULT="ieee"))
        backends = torch.backends
        for kernel in (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul):  # type: ignore[attr-defined]
            undo.callback(setattr, kernel, "fp32_precision", kernel.fp32_precision)
            kernel.fp32_precision = "ieee"
        if torch.amp.is_autocast_available(model.device.type):
            undo.enter_context(torch.autocast(model.device.type, enabled=False))
        yield

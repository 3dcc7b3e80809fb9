"""What users do to a loaded model: wrap it, hook it, or patch its methods."""

import torch
from torch.nn import Module
from torch.nn.modules import module as every_module
from transformers import PreTrainedModel

# Adapters that live in the layers. Prompt tuning and its kind live in the wrapper.
_IN_THE_LAYERS = {"LORA", "ADALORA", "IA3", "LOHA", "LOKR"}


def unwrapped(model: PreTrainedModel) -> PreTrainedModel:
    """The model inside `torch.compile`, `DataParallel` or PEFT, where the wrapper adds nothing."""
    if _patches(model) and not hasattr(model, "_orig_mod") or _hooks(model):
        return model
    if isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    if "_orig_mod" in model._modules:
        return unwrapped(model._orig_mod)
    if type(model).__module__.startswith("peft.") and all(
        config.peft_type in _IN_THE_LAYERS and not getattr(config, "alora_invocation_tokens", None)
        for config in model.peft_config.values()
    ):
        return unwrapped(model.get_base_model())
    return model


def is_patched(model: PreTrainedModel) -> bool:
    """Whether code of the user's runs inside the model. No fingerprint says what it will do."""
    return has_global_hooks() or bool(patched_modules(model))


def patched_modules(model: PreTrainedModel) -> list[str]:
    return [name for name, module in model.named_modules() if _hooks(module) or _patches(module)]


def has_global_hooks() -> bool:
    return bool(every_module._global_forward_hooks or every_module._global_forward_pre_hooks)


def _hooks(module: Module) -> bool:
    return any(
        map(_foreign, [*module._forward_hooks.values(), *module._forward_pre_hooks.values()])
    )


def _patches(module: Module) -> bool:
    """A `forward` that was replaced, on the module or on a library's class."""
    stock = not _foreign(type(module))
    return ("forward" in vars(module) or stock) and _foreign(module.forward)


def _foreign(function: object) -> bool:
    home = getattr(getattr(function, "func", function), "__module__", None) or ""
    return home.partition(".")[0] not in ("torch", "transformers", "accelerate", "peft")

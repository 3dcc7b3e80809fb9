"""A simulated accelerator: tensors compute on the CPU, and refuse to mix across devices.

    with simulated():
        sb.score(rows, folder, device="sim")

It shows where tensors are, and says nothing of speed, memory or a GPU's kernels. It rests on
private parts of torch 2.13. Importing it registers the device for good, so it needs a process of
its own.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("sim")
torch.sim.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
torch.sim.device_count = lambda: 2
torch.accelerator.empty_cache = lambda: (
    None
)  # accelerate calls it, and this device has no allocator
aten = torch.ops.aten
CPU = torch.device("cpu")
COPIES = {aten._to_copy.default, aten.copy_.default}
TAKE_CPU_INDICES = {aten.index.Tensor, aten.index_put.default, aten.index_put_.default}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held, device):
        layout = dict(strides=held.stride(), storage_offset=held.storage_offset(), dtype=held.dtype)
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=device, **layout)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return run(operator, args, kwargs or {})

    def tolist(self):
        return self.held.tolist()

    def __deepcopy__(self, memo):
        return self.clone()


def run(operator, args, kwargs):
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    devices = [x.device for x in tensors if x.ndim or x.device != CPU] or [CPU]
    device = devices[0]
    allowed = {device, CPU} if operator in TAKE_CPU_INDICES else {device}
    if operator not in COPIES and set(devices) - allowed:
        raise RuntimeError(f"{operator} got tensors on {set(devices)}")
    if kwargs.get("device") is not None:
        device = torch.device(kwargs["device"])
        if device.type == "sim":
            device = torch.device("sim", device.index or 0)
            kwargs = kwargs | {"device": CPU}
    bare_args, bare_kwargs = tree_map(
        lambda x: x.held if isinstance(x, OnDevice) else x, (args, kwargs)
    )
    result = operator(*bare_args, **bare_kwargs)
    if operator._schema.name.endswith("_"):
        return args[0]
    if device.type != "sim":
        return result
    return tree_map(lambda x: OnDevice(x, device) if isinstance(x, torch.Tensor) else x, result)


class Operators(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return run(operator, args, kwargs or {})


class Lists(TorchFunctionMode):
    """PyTorch turns a Python list into a tensor below the operators, so that is done here first."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function in (torch.tensor, torch.as_tensor) and "sim" in str(kwargs.get("device")):
            device = kwargs.pop("device")
            return function(*args, **kwargs).to(device)
        if function is torch.Tensor.__getitem__ and isinstance(args[0], OnDevice):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            args = args[0], tuple(torch.tensor(x) if isinstance(x, list) else x for x in index)
        return function(*args, **kwargs)


@contextmanager
def simulated():
    with Lists(), Operators():
        yield

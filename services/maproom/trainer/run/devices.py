"""The torch device that a run trains on."""

from contextlib import AbstractContextManager, nullcontext

import torch

from maproom.common.errors import FailedPreconditionError
from maproom.trainer.run.recipe import AUTO_DEVICE

# From `benchmarks/devices.py speed`. In smaller networks, launching kernels outweighs arithmetic.
_GPU_NETWORKS = ("cnn", "resnet", "transformer")
_MIN_GPU_WIDTH = 256


def select_device(name: str, is_game: bool, network: str, width: int) -> torch.device:
    """Return the device `name`. For `auto`, that is a GPU only where it was measured to be faster.

    Raises:
        FailedPreconditionError: torch does not find the device.
    """
    if name == AUTO_DEVICE:
        is_gpu_faster = is_game and (network in _GPU_NETWORKS or width >= _MIN_GPU_WIDTH)
        name = "cuda" if is_gpu_faster and torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise FailedPreconditionError(
            f"device={name!r} is not available: torch {torch.__version__} finds "
            f"{torch.cuda.device_count()} CUDA devices"
        )
    return device


def use_device(device: torch.device) -> AbstractContextManager[object]:
    """Return a context in which this thread creates tensors on `device`.

    It intercepts every torch call, so the CPU, which is the default, goes without.
    """
    return nullcontext() if device.type == "cpu" else device

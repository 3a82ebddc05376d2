"""A stand-in for NVIDIA's driver, as torch presents it, in any worker's launcher that has this folder on its path."""

import os
import sys
import warnings
from types import SimpleNamespace

if "worker.launcher" in sys.orig_argv:
    import torch

    CARDS = os.environ["STAND_IN_CARDS"].split(",")
    real_ones = torch.ones

    def visible():
        chosen = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(CARDS)))))
        return [int(each) for each in chosen.split(",") if each]

    def is_available():
        if CARDS == ["old driver"] and visible():
            message = (
                "CUDA initialization: The NVIDIA driver on your system is too old (found version 11040). Please update"
            )
            warnings.warn(message, stacklevel=1)
            return False
        return bool(visible())

    def properties(index):
        return SimpleNamespace(name=CARDS[visible()[index]], uuid=f"uuid-{visible()[index]}")

    def ones(*size, device="cpu", **others):
        if str(device).startswith("cuda:") and properties(int(str(device)[5:])).name == "Tesla K80":
            raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device\nMore")
        return real_ones(*size, **others)

    def start():
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")

    torch.version.cuda, torch.ones = "13.0", ones
    torch.cuda.is_available, torch.cuda.device_count = is_available, lambda: len(visible())
    torch.cuda.get_device_properties, torch.cuda.init = properties, start

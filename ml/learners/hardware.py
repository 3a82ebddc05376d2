"""What a machine can train on, as a record that needs no torch."""

from ml.types import Frozen


class Card(Frozen):
    selector: str  # Its entry for CUDA_VISIBLE_DEVICES.
    uuid: str  # The same in every container.
    name: str


class Hardware(Frozen):
    cards: list[Card] = []  # Those that work.
    trouble: str = ""  # Why there are no more.
    is_fault: bool = False  # A GPU is there, but cannot be used.


_OUT_OF_MEMORY = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED")


def is_out_of_gpu_memory(error: Exception) -> bool:
    names_cuda = isinstance(error, RuntimeError) and str(error).startswith(("CUDA", "cuDNN"))
    return type(error).__name__ == "OutOfMemoryError" or (
        names_cuda and any(sign in str(error) for sign in _OUT_OF_MEMORY)
    )

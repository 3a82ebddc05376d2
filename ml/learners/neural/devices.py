"""Finding the GPUs that this torch can really use."""

import os
import warnings

from ml.learners.hardware import Card, Hardware


def examine() -> Hardware:
    """It starts CUDA, which does not survive a fork, so call it in a process of its own."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1"):
        return Hardware(trouble="CUDA_VISIBLE_DEVICES hides every GPU.")
    import torch  # Only now, since a worker that is told to use no GPU may never need it.

    if torch.version.cuda is None:
        return Hardware(trouble=f"torch {torch.__version__} was built without CUDA.")
    with warnings.catch_warnings(record=True) as caught:  # Too old a driver is only a warning to torch.
        warnings.simplefilter("always")
        is_available = torch.cuda.is_available()
    if not is_available:
        if caught:
            return Hardware(
                trouble=f"CUDA {torch.version.cuda} cannot start: {_gist(caught[0].message)}", is_fault=True
            )
        return Hardware(trouble="No NVIDIA GPU was found.")

    cards, faults = [], []
    for index in range(torch.cuda.device_count()):
        name = f"GPU {index}"
        try:
            properties = torch.cuda.get_device_properties(index)
            name = properties.name
            torch.ones(8, device=f"cuda:{index}").sum().item()  # A card older than this torch's kernels fails here.
        except RuntimeError as error:
            faults.append(f"{name} cannot run torch {torch.__version__}: {_gist(error)}")
        else:
            selector = visible.split(",")[index].strip() if visible else str(index)
            cards.append(Card(selector=selector, uuid=str(properties.uuid), name=name))
    return Hardware(cards=cards, trouble=" ".join(faults), is_fault=bool(faults))


def _gist(error: object) -> str:
    return str(error).strip().partition("\n")[0].partition(" Please ")[0].rstrip(".") + "."

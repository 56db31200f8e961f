"""The names that `--device` takes."""

# The GPU path on the CPU, in Triton's interpreter. It is far too slow for anything but checks.
INTERPRETER = "interpreter"
# By default CUDA has so many hardware queues. More streams than that would wait for each other.
JOBS_PER_GPU = 8


def resolved(device: object) -> str:
    """`auto` keeps to the CPU until the CUDA path has been checked on a card."""
    name = str(device).strip().lower()
    return "cpu" if device is None or name == "auto" else name


def is_cuda(device: str) -> bool:
    return device.partition(":")[0] == "cuda"


def runs_triton(device: str) -> bool:
    return is_cuda(device) or device == INTERPRETER

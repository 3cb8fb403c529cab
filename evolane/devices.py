"""Where torch computes."""

from evolane.errors import EvolaneError


def torch_device(name: str) -> str:
    """`cpu` or `cuda`, from one of those or `auto`."""
    import torch  # an extra

    if name == "cuda" and not torch.cuda.is_available():
        raise EvolaneError("cannot use cuda: this torch sees no GPU")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"

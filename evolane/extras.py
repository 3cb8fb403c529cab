"""The optional dependencies, and the command that adds a missing one."""

import json
import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evolane.errors import InputError

_NEEDS = {"vision": ["onnxruntime"], "rl": ["torch", "stable_baselines3", "tensorboard"]}


def _install_command(extras: str) -> str:
    """From where this copy came (PEP 610). By its name alone, pip would look on PyPI."""
    origin = json.loads(distribution("evolane").read_text("direct_url.json") or "{}")
    url = origin.get("url")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if origin.get("dir_info", {}).get("editable"):
        wanted = ["-e", f"{url2pathname(urlsplit(url).path)}[{extras}]"]
    else:
        wanted = [f"evolane[{extras}] @ {url}" if url else f".[{extras}]"]
    return shlex.join([sys.executable, "-m", "pip", "install", *wanted])


def require(*modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        extras = ",".join(dict.fromkeys("cpu" if m == "onnxruntime" else "train" for m in missing))
        raise InputError(
            f"this needs {' and '.join(missing)}, from the extra {extras}; "
            f"run: {_install_command(extras)}"
        )


def require_for(service: str) -> None:
    require(*_NEEDS.get(service, ()))

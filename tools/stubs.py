"""Generate the gRPC stubs from protos/, or with --check fail if the committed ones differ."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def generate(folder: Path) -> None:
    protos = sorted(str(path) for path in (ROOT / "protos").rglob("*.proto"))
    outputs = [f"--{kind}_out={folder}" for kind in ("python", "pyi", "grpc_python")]
    command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}"]
    subprocess.run([*command, *outputs, *protos], check=True)


def stubs(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("evolane/v1/*_pb2*.py*")}


if __name__ == "__main__":
    if "--check" in sys.argv:
        with tempfile.TemporaryDirectory() as scratch:
            generate(Path(scratch))
            if stubs(Path(scratch)) != stubs(ROOT):
                sys.exit("evolane/v1 does not match protos/; run `make stubs`")
    else:
        generate(ROOT)

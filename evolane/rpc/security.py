"""The shared token, and TLS. Both come from the environment, which runs' processes inherit."""

import hmac
import ipaddress
import os
import re
from pathlib import Path

import grpc

from evolane.errors import InputError
from evolane.reading import MAX_TEXT_BYTES, read_bytes

TOKEN = "EVOLANE_TOKEN"
TLS_CA = "EVOLANE_TLS_CA"


def authorization() -> str:
    """The header that carries the token. Empty without one."""
    if not (token := os.environ.get(TOKEN, "").strip()):
        return ""
    if not re.fullmatch(r"[!-~]{16,512}", token):
        raise InputError(f"{TOKEN} should have 16 to 512 ASCII characters, and no spaces")
    return f"Bearer {token}"


def is_authorised(given: str | bytes, wanted: str) -> bool:
    return not wanted or hmac.compare_digest(str(given).encode(), wanted.encode())


def is_local(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def require_token_unless_local(address: str) -> None:
    if not (address.startswith("unix:") or is_local(address.rpartition(":")[0]) or authorization()):
        raise InputError(
            f"cannot listen on {address} without a token: set {TOKEN}, or use a loopback address "
            "such as 127.0.0.1:7100, or unix:PATH"
        )


def server_credentials(certificate: Path, key: Path) -> grpc.ServerCredentials:
    pair = read_bytes(key, MAX_TEXT_BYTES), read_bytes(certificate, MAX_TEXT_BYTES)
    return grpc.ssl_server_credentials([pair])


def channel_credentials(target: str) -> grpc.ChannelCredentials | None:
    if not (authority := os.environ.get(TLS_CA)) or target.startswith("unix:"):
        return None
    return grpc.ssl_channel_credentials(read_bytes(Path(authority), MAX_TEXT_BYTES))

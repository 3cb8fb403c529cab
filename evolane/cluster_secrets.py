"""Run in a pod: creates the services' token and Grafana's password, unless they exist."""

import json
import os
import secrets
import ssl
from http import HTTPStatus
from http.client import HTTPSConnection
from pathlib import Path

_ACCESS = Path("/api-access")


def create(name: str, key: str) -> None:
    server = HTTPSConnection(
        os.environ["KUBERNETES_SERVICE_HOST"],
        int(os.environ["KUBERNETES_SERVICE_PORT"]),
        timeout=30,
        context=ssl.create_default_context(cafile=_ACCESS / "ca.crt"),
    )
    server.request(
        "POST",
        f"/api/v1/namespaces/{(_ACCESS / 'namespace').read_text()}/secrets",
        json.dumps({"metadata": {"name": name}, "stringData": {key: secrets.token_hex(32)}}),
        {
            "Authorization": f"Bearer {(_ACCESS / 'token').read_text()}",
            "Content-Type": "application/json",
        },
    )
    answer = server.getresponse()
    if answer.status not in (HTTPStatus.CREATED, HTTPStatus.CONFLICT):
        raise SystemExit(f"cannot create the secret {name}: {answer.status} {answer.reason}")


if __name__ == "__main__":
    create("evolane-token", "token")
    create("evolane-grafana", "password")

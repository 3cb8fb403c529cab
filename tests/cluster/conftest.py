"""`deploy/` on a real cluster, in a namespace of its own that is deleted afterwards."""

import base64
import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import evolane

DEPLOY = Path(__file__).parents[2] / "deploy"
NAMESPACE = "evolane-test"
SERVICES = ("env", "vision", "evolver", "rl")
WORKLOADS = ["deployment/env", *(f"statefulset/{name}" for name in (*SERVICES[1:], "prometheus"))]
WITHOUT_GRAFANA = {
    "patch": json.dumps(
        {
            "$patch": "delete",
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "grafana", "namespace": "evolane"},
        }
    )
}


def pytest_addoption(parser):
    for name in ("--kubeconfig", "--registry", "--tag"):
        parser.addoption(name, required=True)
    parser.addoption("--prometheus-image", help="in place of the one that deploy/ names")


class Cluster:
    def __init__(self, options, scratch):
        self._scratch = scratch
        self._command = ["kubectl", "--kubeconfig", options.kubeconfig, "-n", NAMESPACE]
        self._command += ["--cache-dir", str(scratch / "cache")]
        self._images = [
            {
                "name": f"localhost/evolane/{name}",
                "newName": f"{options.registry}/{name}",
                "newTag": options.tag,
            }
            for name in SERVICES
        ]
        if options.prometheus_image:
            name, _, tag = options.prometheus_image.rpartition(":")
            self._images.append({"name": "prom/prometheus", "newName": name, "newTag": tag})

    def kubectl(self, *arguments):
        done = subprocess.run([*self._command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    def apply(self, *arguments, components=(), patches=(WITHOUT_GRAFANA,)):
        deploy = os.path.relpath(DEPLOY, self._scratch)
        overlay = {
            "namespace": NAMESPACE,
            "resources": [deploy],
            "components": [f"{deploy}/components/{name}" for name in components],
            "images": self._images,
            "patches": patches,
        }
        (self._scratch / "kustomization.yaml").write_text(json.dumps(overlay))
        return self.kubectl("apply", "-k", str(self._scratch), *arguments)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json").stdout)

    def secret(self, name, key):
        return base64.b64decode(self.get("secret", name)["data"][key]).decode()

    def wait_for(self, workload):
        self.kubectl("rollout", "status", workload, "--timeout", "300s")

    @contextmanager
    def forwarded(self, service, port=7100):
        command = [*self._command, "port-forward", f"statefulset/{service}", f":{port}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]
            finally:
                process.kill()

    def evolane(self, service, *arguments, **options):
        with self.forwarded(service) as address:
            return evolane(*arguments, "--server", address, **options)


@pytest.fixture(scope="session")
def compiled_engine():
    """Nothing is simulated on this side."""


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    cluster = Cluster(request.config.option, tmp_path_factory.mktemp("overlay"))
    cluster.kubectl("create", "namespace", NAMESPACE)  # fails if the name is someone else's
    try:
        cluster.apply()
        for workload in WORKLOADS:
            cluster.wait_for(workload)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EVOLANE_TOKEN", cluster.secret("evolane-token", "token"))
            yield cluster
    finally:
        print(cluster.kubectl("get", "pods,events").stdout)
        cluster.kubectl("delete", "namespace", NAMESPACE, "--wait=false")

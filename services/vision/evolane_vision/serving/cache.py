"""Models by content hash. The least recently used ones leave first."""

import hashlib
import threading
from collections import OrderedDict

from prometheus_client import Gauge

from evolane.errors import NotFoundError
from evolane_vision.serving.model import Model
from evolane_vision.serving.runtime import Runtime

MAX_MODELS = 8
MAX_BYTES = 256 * 2**20

_MODELS = Gauge("evolane_vision_models", "Models in the cache")
_PROVIDER = Gauge("evolane_vision_provider", "1 for the live ONNX Runtime provider", ["provider"])


class ModelCache:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._models: OrderedDict[str, Model] = OrderedDict()
        self._lock = threading.Lock()
        self._loading = threading.Lock()  # many callers send the same model after a restart
        _PROVIDER.labels(runtime.provider).set(1)

    def get(self, digest: str) -> Model:
        with self._lock:
            if digest not in self._models:
                raise NotFoundError(f"this replica has no model {digest[:64]}; send it along")
            self._models.move_to_end(digest)
            return self._models[digest]

    def add(self, content: bytes) -> Model:
        with self._loading:
            try:
                return self.get(hashlib.sha256(content).hexdigest())
            except NotFoundError:
                model = Model(content, self._runtime)
            with self._lock:
                models = self._models
                models[model.digest] = model
                while len(models) > MAX_MODELS or sum(m.size for m in models.values()) > MAX_BYTES:
                    models.popitem(last=False)
                _MODELS.set(len(models))
            return model

# One target for each service: env, vision, evolver and rl. `make images` builds them.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS service
ENV PATH=/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /venv && pip install 'pip>=25.1' && pip install --group service
# Pods have a read-only root, and an empty /tmp.
ENV HOME=/tmp

FROM service AS wheel
COPY README.md LICENSE ./
COPY evolane evolane
COPY services services
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM service AS trainer
RUN pip install --group trainer && install -d -o 10001 -g 10001 /runs

FROM trainer AS torch
# Empty takes PyPI's build, which brings CUDA with it.
ARG TORCH_FROM="--extra-index-url https://download.pytorch.org/whl/cpu"
RUN pip install ${TORCH_FROM} torch

FROM service AS env
RUN pip install --group env
COPY --from=wheel /wheel /wheel
ENV NUMBA_CACHE_DIR=/compiled
# The compiled engine is found again by its sources' times, of which a layer keeps whole seconds.
RUN pip install --no-deps /wheel/*.whl \
    && find /venv -path '*/evolane_env/kernels/*.py' -exec touch -d "@$(date +%s)" {} + \
    && python -m compileall -q /venv/lib/*/site-packages/evolane_env \
    && python -c 'from evolane_env.service import warm_up; warm_up()' \
    && chown -R 10001:10001 /compiled
USER 10001:10001
ENTRYPOINT ["python", "-P", "-m", "evolane_env"]

FROM trainer AS evolver
RUN pip install --group evolver
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
ENTRYPOINT ["python", "-P", "-m", "evolane_evolver", "--runs", "/runs"]

FROM torch AS vision
ARG ONNXRUNTIME=onnxruntime
RUN pip install --group vision ${ONNXRUNTIME}
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
ENTRYPOINT ["python", "-P", "-m", "evolane_vision", "--runs", "/runs"]

FROM torch AS rl
RUN pip install --group rl
COPY --from=wheel /wheel /wheel
RUN pip install --no-deps /wheel/*.whl
USER 10001:10001
ENTRYPOINT ["python", "-P", "-m", "evolane_rl", "--runs", "/runs"]

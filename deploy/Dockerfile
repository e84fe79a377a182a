FROM python:3.11-slim-bookworm

# Add `train` for training jobs. It brings torch, which is several gigabytes.
ARG EXTRAS=postgres
# Further packages. KubeRay needs `ray[default]`, which has the server that it sends jobs to.
ARG ALSO=
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[${EXTRAS}]" ${ALSO}

# A new volume takes its owner from these folders.
RUN useradd --uid 10001 maproom \
    && install --directory --owner maproom /var/lib/maproom/data /var/lib/maproom/kernels
USER 10001

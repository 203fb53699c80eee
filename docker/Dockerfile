# From the top of the clone:
#   docker build -f docker/Dockerfile --target cpu -t sumsift:cpu .
#   docker build -f docker/Dockerfile --target cuda -t sumsift:cuda .

FROM python:3.11-slim-bookworm AS base
RUN useradd --create-home --uid 1000 sumsift
WORKDIR /home/sumsift
# Prefect and MLflow start before sumsift here, so it cannot switch their telemetry off for them.
ENV DO_NOT_TRACK=true \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/src/constraints.txt \
    SUMSIFT_HOME=/home/sumsift/state \
    HF_HOME=/home/sumsift/state/huggingface
RUN install -d -o sumsift state
COPY constraints.txt /src/
COPY prefect.yaml ./

# PyTorch's default build brings CUDA's libraries. The host gives only the driver.
FROM base AS cuda
RUN pip install torch
COPY . /src
RUN pip install '/src[dask,postgres,s3]'
USER 1000
CMD ["sumsift", "--help"]

FROM base AS cpu
# The index of PyTorch's CPU builds, from its install page. Without it, CUDA comes along.
ARG TORCH_INDEX
RUN pip install ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
COPY . /src
RUN pip install '/src[dask,postgres,s3]'
USER 1000
CMD ["sumsift", "--help"]

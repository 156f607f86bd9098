# From the repository's root:
#   docker build -f deploy/Dockerfile -t demur .
#   docker build -f deploy/Dockerfile --target learner -t demur-learner .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY training training
COPY models/digits models/digits
COPY models/breast-cancer models/breast-cancer
RUN python -m venv --without-pip /opt/demur \
    && python -m pip --python /opt/demur/bin/python install --no-cache-dir -c constraints.txt ".[image,postgres,sso,text]"

FROM build AS build-learner
# PyPI's torch for Linux brings several gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m pip --python /opt/demur/bin/python install --no-cache-dir -c constraints.txt --no-deps --index-url "$TORCH_INDEX" torch \
    && python -m pip --python /opt/demur/bin/python install --no-cache-dir -c constraints.txt ".[postgres,train]"

FROM python:3.11-slim-bookworm AS base
RUN install -d -o 10001 -g 10001 /data
# Every model in the folder. A volume on /models takes their place.
COPY --chown=10001:10001 models /models
ENV PATH=/opt/demur/bin:$PATH \
    DEMUR_MODELS_DIR=/models \
    DEMUR_DATABASE=sqlite:////data/demur.db \
    DEMUR_CACHE_DIR=/data/cache
USER 10001:10001
WORKDIR /data

FROM base AS learner
COPY --from=build-learner /opt/demur /opt/demur
# Encoders and embeddings are cached under the home folder. torch asks for the user's name, and 10001 has none.
ENV HOME=/data USER=demur
CMD ["demur", "learn"]

# The last stage is the one that is built without --target. It has no torch.
FROM base AS service
COPY --from=build /opt/demur /opt/demur
ENV DEMUR_HOST=0.0.0.0 DEMUR_PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['DEMUR_PORT'], timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["demur", "serve"]

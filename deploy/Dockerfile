# From the repository's root: docker build -f deploy/Dockerfile -t demur .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY training training
COPY models/digits models/digits
COPY models/breast-cancer models/breast-cancer
RUN python -m venv --without-pip /opt/demur \
    && python -m pip --python /opt/demur/bin/python install --no-cache-dir -c constraints.txt ".[image,postgres,sso,text]"

FROM python:3.11-slim-bookworm
RUN install -d -o 10001 -g 10001 /data
COPY --from=build /opt/demur /opt/demur
# Every model in the folder. A volume on /models takes their place.
COPY --chown=10001:10001 models /models
ENV PATH=/opt/demur/bin:$PATH \
    DEMUR_MODELS_DIR=/models \
    DEMUR_DATABASE=sqlite:////data/demur.db \
    DEMUR_CACHE_DIR=/data/cache \
    DEMUR_HOST=0.0.0.0 \
    DEMUR_PORT=8000
USER 10001:10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['DEMUR_PORT'], timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["demur", "serve"]

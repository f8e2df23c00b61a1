# The game server. From the project's root: docker build --file deploy/Dockerfile --tag hexenv .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG EXTRAS=server
WORKDIR /src
COPY . .
RUN python -m venv /opt/hexenv \
    && /opt/hexenv/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"
# The kernels for this processor go beside their source, where the server can only read them.
RUN /opt/hexenv/bin/hexenv compile

FROM ${BASE}
COPY --from=build /opt/hexenv /opt/hexenv
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data hexenv \
    && install --directory --owner hexenv --group hexenv /data
# On another processor, the first start compiles its own kernels into the volume.
ENV PATH=/opt/hexenv/bin:$PATH XDG_CACHE_HOME=/data/cache
USER 10001:10001
VOLUME /data
EXPOSE 8770
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8770/capabilities.json')"]
ENTRYPOINT ["hexenv", "serve", "--host", "0.0.0.0", "--data", "/data"]

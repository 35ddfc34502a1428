# From the repository's root: docker build -f deploy/Dockerfile -t tapshift .
FROM python:3.11.13-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/tapshift \
    && /opt/tapshift/bin/pip install --no-cache-dir --constraint constraints.txt ".[fast,protoc]"

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data tapshift \
    && install -d -o tapshift -g tapshift -m 0700 /data /backups
COPY --from=build /opt/tapshift /opt/tapshift

# Listening beyond loopback, the service starts only once TAPSHIFT_TOKEN is set.
ENV PATH=/opt/tapshift/bin:$PATH \
    TAPSHIFT_DB=/data/tapshift.duckdb \
    TAPSHIFT_HOST=0.0.0.0 \
    TAPSHIFT_PORT=8470
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8470
HEALTHCHECK --interval=15s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['TAPSHIFT_PORT']), timeout=5); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tapshift"]
CMD ["serve"]

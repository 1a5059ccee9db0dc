# From the repository's root: docker build --file deploy/Dockerfile --tag ray-serve-exporter .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY exporter exporter
RUN python -m venv --without-pip /opt/exporter
RUN python -m pip --python /opt/exporter/bin/python install --no-cache-dir --constraint requirements.lock ".[kubernetes]"

FROM python:3.11-slim
COPY --from=build /opt/exporter /opt/exporter
ENV PATH=/opt/exporter/bin:$PATH
# Variables, not arguments, so that they hold whatever arguments are given.
ENV RAY_SERVE_EXPORTER_WEB_LISTEN_ADDRESS=:9265
# A container's host name leads nowhere from outside.
ENV RAY_SERVE_EXPORTER_WEB_EXTERNAL_URL=http://127.0.0.1:9265
# History goes under here. As a volume, it can be written to under --read-only too.
ENV XDG_STATE_HOME=/state
RUN install --directory --owner=65532 --group=65532 /state
VOLUME /state
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
EXPOSE 9265
ENTRYPOINT ["ray-serve-exporter"]
CMD ["run"]

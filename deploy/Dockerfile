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
# A variable, not an argument, so that it holds whatever arguments are given.
ENV RAY_SERVE_EXPORTER_WEB_LISTEN_ADDRESS=:9265
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
EXPOSE 9265
ENTRYPOINT ["ray-serve-exporter"]
CMD ["run"]

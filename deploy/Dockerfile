# From the repository's root:
#   docker build -f deploy/Dockerfile -t nextfix:0.1.0 .
#   docker build -f deploy/Dockerfile -t nextfix:0.1.0-gpu --build-arg EXTRAS='[gpu]' .
FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/nextfix \
    && /opt/nextfix/bin/pip install --no-cache-dir -c /source/constraints.txt "/source${EXTRAS}"

FROM base
COPY --from=build /opt/nextfix /opt/nextfix
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 nextfix && install -d -o nextfix -g nextfix /models /secrets
USER 10001
# Caches go under /tmp, so that the rest can be read-only.
ENV PATH=/opt/nextfix/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    PYTHONUNBUFFERED=1
WORKDIR /tmp
EXPOSE 6066
ENTRYPOINT ["nextfix"]
CMD ["run"]

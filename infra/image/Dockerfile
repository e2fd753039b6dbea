# From the root of the repository: docker build -f infra/image/Dockerfile -t spirula .
ARG NODE_IMAGE=docker.io/library/node:24.23.0-bookworm-slim
# Its librados and osdmaptool must be no older than any cluster that Spirula runs.
ARG CEPH_IMAGE=quay.io/ceph/ceph:v20.2.4
ARG RESTIC_IMAGE=docker.io/restic/restic:0.18.1

FROM ${RESTIC_IMAGE} AS restic

FROM ${NODE_IMAGE} AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && /usr/local/bin/node infra/image/src/tree.ts

FROM ${CEPH_IMAGE}
LABEL org.opencontainers.image.title="Spirula" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=restic /usr/bin/restic /usr/bin/restic
COPY --from=build /usr/local/bin/node /opt/spirula/node
COPY --from=build /source/dist/image /opt/spirula

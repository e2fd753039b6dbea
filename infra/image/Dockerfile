# From the root of the repository, this builds one image that holds every service, the agent and the backup Job:
#
#   docker build -f infra/image/Dockerfile -t spirula .
#
# "npx nx run-many -t image" builds an image for each of them. It picks one of the last three stages, and puts a folder
# that Nx has built in place of the stage "bundle".
ARG NODE_IMAGE=docker.io/library/node:24.23.0-bookworm-slim
# Its librados and osdmaptool must be no older than any cluster that Spirula runs.
ARG CEPH_IMAGE=quay.io/ceph/ceph:v20.2.4
ARG RESTIC_IMAGE=docker.io/restic/restic:0.18.1

FROM ${NODE_IMAGE} AS nodejs

FROM ${RESTIC_IMAGE} AS restic

FROM nodejs AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && /usr/local/bin/node infra/image/src/tree.ts

FROM scratch AS bundle
COPY --from=build /source/dist/image /

# Node is one program that needs only glibc 2.28 and libstdc++, which Ceph's image has.
FROM ${CEPH_IMAGE} AS ceph-with-node
COPY --from=nodejs /usr/local/bin/node /opt/spirula/node

FROM nodejs AS on-node
RUN mkdir /opt/spirula && ln -s /usr/local/bin/node /opt/spirula/node
COPY --from=bundle / /opt/spirula/
LABEL org.opencontainers.image.title="Spirula" org.opencontainers.image.licenses="Apache-2.0"

FROM ceph-with-node AS on-ceph
COPY --from=bundle / /opt/spirula/
LABEL org.opencontainers.image.title="Spirula" org.opencontainers.image.licenses="Apache-2.0"

FROM ceph-with-node AS with-restic
COPY --from=restic /usr/bin/restic /usr/bin/restic
COPY --from=bundle / /opt/spirula/
LABEL org.opencontainers.image.title="Spirula" org.opencontainers.image.licenses="Apache-2.0"

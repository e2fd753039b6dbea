apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: spirula
  namespace: flux-system
spec:
  url: https://git.example.com/spirula.git
  ref: { branch: main }
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: spirula
  namespace: flux-system
spec:
  interval: 10m
  releaseName: spirula
  targetNamespace: spirula-system
  chart:
    spec:
      chart: infra/chart
      reconcileStrategy: Revision
      sourceRef: { kind: GitRepository, name: spirula }
  install:
    createNamespace: true
    # If Ceph is to serve the default StorageClass, the audit log gets its volume only after the first OSDs are up.
    disableWait: true
  upgrade: { disableWait: true }
  driftDetection: { mode: enabled }
  values:
    image: registry.example.com/spirula:0.1.0
    clusterNamespaces: [rook-ceph]

# One of these two is required. A released chart has the second.
# One image that holds every service, built from infra/image/Dockerfile.
image: ''
# Without image, each service runs its own: IMAGE_REPOSITORY/SERVICE, at the version that was released with this chart.
imageRepository: ''
imagePullSecrets: []

agent:
  # Another image for the agent, which runs on the storage nodes. It is to the agent what services.NAME.image is to a service.
  image: ''

# The namespaces that hold OsdClusters. They must exist. Spirula can create pods in no other.
clusterNamespaces: [rook-ceph]

# The number of OSDs in all the Ceph clusters that it runs, up to 12000. Each service's CPU and memory follow from it.
# With 0, the requests are those for a small cluster, and there is no limit.
osds: 0

crds:
  # They are upgraded with the chart, and kept when it is uninstalled.
  install: true

# The user and group id of every pod of the chart. Any will do.
userId: 65534
# Leaves the ids to OpenShift, and adds the SecurityContextConstraints for the pods that work with disks.
# Helm and Argo CD find this out by themselves. "helm template" does not.
openShift: false

# The volumes of the audit log, and those of NATS if it has any: see nats.volumes.
storage:
  # Never one that this Ceph serves: Spirula must work while Ceph does not.
  # Without a name, the audit log uses the cluster's default class.
  className: ''
  # Allows a class of a Ceph driver, for one that another Ceph cluster serves.
  otherCeph: false
  # No volumes. Events and the audit log are lost with their pods.
  ephemeral: false

# What every service has, unless its entry under services says otherwise.
serviceDefaults:
  replicas: 1
  image: ''
  logLevel: info
  # tuning (memory or speed) is what Node is set to save. It and resources follow from osds, unless they are set here.
  probes:
    startup: { periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 90 }
    readiness: { periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3 }
    liveness: { periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6 }
  budget: { enabled: true, maxUnavailable: 1 }
  networkPolicy:
    enabled: true
    # Rules of a NetworkPolicy. With any, it can reach only those, DNS and the chart's NATS.
    egress: []
  # A KEDA ScaledObject on its backlog, in place of replicas. Not for the watcher, audit or credentials.
  autoscaling: { enabled: false, minReplicas: 1, maxReplicas: 4, backlog: 50 }
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
  podAnnotations: {}
  env: []

services:
  watcher: {}
  provisioner: {}
  health-monitor: {}
  remover: {}
  crypt-close:
    autoscaling: { minReplicas: 0 }
  rescheduler: {}
  rook-migrator: {}
  maintainer: {}
  canary-controller: {}
  audit: {}
  credentials: {}

audit:
  size: 10Gi
  # Segments of the log are deleted this many days after their last event. With 0, none is.
  retentionDays: 400
  # A Secret whose key.pem is an Ed25519 private key. By default one is made.
  keySecret: ''

cephKeys:
  # Each service gets a Ceph key that can run only its own commands. False gives them all the key of spec.ceph.
  perService: true

admissionPolicies:
  enabled: true

admissionWebhook:
  # Tells the audit trail who made each change. It refuses nothing, and a change goes through without it.
  enabled: true
  # A TLS Secret for spirula-webhook.NAMESPACE.svc, and its authority as PEM. By default they are made.
  tlsSecret: ''
  ca: ''

nats:
  # The address of your own NATS, in place of the chart's.
  url: ''
  # With your own: where KEDA reads its /jsz, as host:port, and the account.
  monitoringEndpoint: ''
  account: $G
  # 1 or 3 servers, and as many copies of each stream.
  replicas: 1
  # It must have sh.
  image: docker.io/library/nats:2.15.1-alpine
  # Whether the streams are kept on volumes of storage.className. With auto, three servers have them if a class is named,
  # and a single server only if it has one already, since a local volume would tie it to its node.
  volumes: auto
  size: 4Gi
  # A Secret with each user's password under its name. By default one is made.
  usersSecret: ''
  # A Secret with ca.crt and, for the chart's NATS, tls.crt and tls.key. By default one is made.
  tlsSecret: ''
  resources:
    requests: { cpu: 50m, memory: 128Mi }
  nodeSelector: {}
  tolerations: []
  priorityClassName: ''
  networkPolicy:
    enabled: true
    # Peers of a NetworkPolicy that may connect besides Spirula, such as your taps.
    clients: []
    # Those that may read its monitoring port, which has no password.
    monitors:
      - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: keda } }

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheusOperator: false
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Where docs/ is published. The alerts' runbook links begin with it.
  docsUrl: docs
  # An OTLP/HTTP collector for traces, such as http://collector.observability:4318.
  otlpEndpoint: ''

# A few objects, marked as Rook marks its release manifests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rook-ceph-operator
  namespace: rook-ceph # namespace:operator
spec:
  selector: { matchLabels: { app: operator } }
  template:
    metadata: { labels: { app: operator } }
    spec:
      tolerations: [{ key: own, operator: Exists }]
      containers:
        - name: operator
          image: operator:old
          env: [{ name: ROOK_HOSTPATH_REQUIRES_PRIVILEGED, value: 'false' }]
---
apiVersion: v1
kind: Namespace
metadata:
  name: rook-ceph # namespace:cluster
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rook-ceph-operator-config
  namespace: rook-ceph # namespace:operator
data:
  ROOK_LOG_LEVEL: INFO
  driver: rook-ceph.rbd.csi.ceph.com # csi-provisioner-name
  user: system:serviceaccount:rook-ceph:rook-ceph-system # serviceaccount:namespace:operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rook-ceph-mgr
  namespace: rook-ceph # namespace:cluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: managers
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: managers }
subjects:
  - kind: ServiceAccount
    name: rook-ceph-mgr
    namespace: rook-ceph # namespace:cluster

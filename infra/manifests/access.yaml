# Written by "npm run generate".
apiVersion: v1
kind: Namespace
metadata:
  name: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-watcher
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-watcher
rules:
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - workloadplacements
    verbs:
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - nodeevacuations
    verbs:
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - servicecanaries
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - daemonsets
    verbs:
      - list
      - watch
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - list
      - watch
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - list
      - watch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-watcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-watcher
subjects:
  - kind: ServiceAccount
    name: spirula-watcher
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-provisioner
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-provisioner
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
      - list
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters/status
    verbs:
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes/status
    verbs:
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - get
      - list
      - create
      - delete
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
      - create
  - apiGroups:
      - ""
    resources:
      - resourcequotas
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - serviceaccounts
    verbs:
      - list
  - apiGroups:
      - networking.k8s.io
    resources:
      - networkpolicies
    verbs:
      - get
      - list
      - create
      - update
      - delete
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - create
      - update
      - patch
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - get
      - list
      - create
      - delete
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - get
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - get
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
      - list
      - watch
      - create
      - patch
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
  - apiGroups:
      - apps
    resources:
      - daemonsets
    verbs:
      - get
      - create
      - update
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-provisioner
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-provisioner
subjects:
  - kind: ServiceAccount
    name: spirula-provisioner
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-health-monitor
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-health-monitor
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - create
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters/status
    verbs:
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - list
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
      - patch
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - list
      - watch
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - get
      - create
      - update
      - delete
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-health-monitor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-health-monitor
subjects:
  - kind: ServiceAccount
    name: spirula-health-monitor
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-remover
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-remover
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
      - list
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
      - create
      - delete
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - create
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes/status
    verbs:
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - get
      - list
      - create
      - patch
      - delete
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
      - list
      - patch
      - delete
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - watch
      - patch
      - delete
  - apiGroups:
      - apps
    resources:
      - daemonsets
    verbs:
      - get
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - get
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - get
      - create
      - delete
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-remover
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-remover
subjects:
  - kind: ServiceAccount
    name: spirula-remover
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-crypt-close
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-crypt-close
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - get
      - create
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-crypt-close
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-crypt-close
subjects:
  - kind: ServiceAccount
    name: spirula-crypt-close
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-rescheduler
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-rescheduler
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - apps
    resources:
      - statefulsets
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - apps
    resources:
      - daemonsets
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - hco.kubevirt.io
    resources:
      - hyperconvergeds
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - kubevirt.io
    resources:
      - kubevirts
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - cdi.kubevirt.io
    resources:
      - cdis
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ssp.kubevirt.io
    resources:
      - ssps
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - networkaddonsoperator.network.kubevirt.io
    resources:
      - networkaddonsconfigs
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - hostpathprovisioner.kubevirt.io
    resources:
      - hostpathprovisioners
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - operators.coreos.com
    resources:
      - subscriptions
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - operators.coreos.com
    resources:
      - clusterserviceversions
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - csi.ceph.io
    resources:
      - drivers
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephobjectstores
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephfilesystems
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephnfses
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephrbdmirrors
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephfilesystemmirrors
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephcosidrivers
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephnvmeofgateways
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - workloadplacements
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - workloadplacements/status
    verbs:
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - nodeevacuations
    verbs:
      - get
      - list
      - create
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - nodeevacuations/status
    verbs:
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - get
      - create
      - delete
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - delete
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments
    verbs:
      - list
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-rescheduler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-rescheduler
subjects:
  - kind: ServiceAccount
    name: spirula-rescheduler
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-rook-migrator
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-rook-migrator
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
      - create
  - apiGroups:
      - ""
    resources:
      - resourcequotas
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - serviceaccounts
    verbs:
      - list
  - apiGroups:
      - networking.k8s.io
    resources:
      - networkpolicies
    verbs:
      - get
      - list
      - create
      - update
      - delete
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - create
      - update
      - patch
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - get
      - list
      - create
      - delete
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - get
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
      - list
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-rook-migrator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-rook-migrator
subjects:
  - kind: ServiceAccount
    name: spirula-rook-migrator
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-maintainer
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-maintainer
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
      - create
  - apiGroups:
      - ""
    resources:
      - resourcequotas
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - serviceaccounts
    verbs:
      - list
  - apiGroups:
      - networking.k8s.io
    resources:
      - networkpolicies
    verbs:
      - get
      - list
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - create
      - patch
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - get
      - list
      - create
      - delete
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - get
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdclusters
    verbs:
      - get
      - list
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations
    verbs:
      - get
      - list
      - create
      - patch
  - apiGroups:
      - spirula.dev
    resources:
      - osdoperations/status
    verbs:
      - patch
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - watch
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-maintainer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-maintainer
subjects:
  - kind: ServiceAccount
    name: spirula-maintainer
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-canary-controller
  namespace: spirula-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spirula-canary-controller
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - spirula.dev
    resources:
      - servicecanaries
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - servicecanaries/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - create
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spirula-canary-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spirula-canary-controller
subjects:
  - kind: ServiceAccount
    name: spirula-canary-controller
    namespace: spirula-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-agent
  namespace: rook-ceph
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spirula-agent
  namespace: rook-ceph
rules:
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes
    verbs:
      - get
  - apiGroups:
      - spirula.dev
    resources:
      - osdnodes/status
    verbs:
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spirula-agent
  namespace: rook-ceph
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: spirula-agent
subjects:
  - kind: ServiceAccount
    name: spirula-agent
    namespace: rook-ceph

apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: spirula
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/spirula.git
    targetRevision: main
    path: infra/chart
    helm:
      valuesObject:
        image: registry.example.com/spirula:0.1.0
        clusterNamespaces: [rook-ceph]
  destination:
    server: https://kubernetes.default.svc
    namespace: spirula-system
  syncPolicy:
    automated: { prune: true, selfHeal: true }
    syncOptions: [CreateNamespace=true]
    managedNamespaceMetadata:
      labels: { pod-security.kubernetes.io/enforce: restricted }

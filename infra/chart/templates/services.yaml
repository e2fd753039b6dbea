{{- $names := list "watcher" "provisioner" "health-monitor" "remover" "crypt-close" "rescheduler" "rook-migrator" "maintainer" "canary-controller" "audit" }}
{{- if include "spirula.madeSecrets" . | fromJsonArray }}{{ $names = prepend $names "credentials" }}{{ end }}
{{- range $name := $names }}
{{- $s := include "spirula.settings" (list $ $name) | fromJson }}
{{- $scaled := and $s.autoscaling.enabled (not (has $name (list "watcher" "audit" "credentials"))) }}
{{- $metadata := dict "name" (print "spirula-" $name) "namespace" $.Release.Namespace "labels" (include "spirula.labels" $ | fromYaml) | toJson }}
{{- $stable := dict "spirula.dev/service" $name "spirula.dev/track" "stable" | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
---
apiVersion: apps/v1
kind: {{ eq $name "audit" | ternary "StatefulSet" "Deployment" }}
metadata: {{ $metadata }}
spec:
  {{- if not $scaled }}
  replicas: {{ int $s.replicas }}
  {{- end }}
  selector: { matchLabels: {{ $stable }} }
  {{- if eq $name "audit" }}
  serviceName: spirula-audit
  podManagementPolicy: Parallel
  {{- if not $.Values.storage.ephemeral }}
  {{- include "spirula.claims" (list $ $.Values.audit.size) | nindent 2 }}
  {{- end }}
  {{- else }}
  # An image that does not start replaces no pod that works.
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  {{- end }}
  template:
    {{- include "spirula.pod" (list $ $name) | nindent 4 }}
{{- if $s.budget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $metadata }}
spec:
  maxUnavailable: {{ toJson $s.budget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: {{ $stable }} }
{{- end }}
{{- if $s.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ $metadata }}
spec:
  podSelector: { matchLabels: { spirula.dev/service: {{ $name }} } }
  policyTypes: [Ingress{{ if $s.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: http }{{ if and (eq $name "watcher") $.Values.admissionWebhook.enabled }}, { port: webhook }{{ end }}]
  {{- with $s.networkPolicy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to: [{ podSelector: { matchLabels: { app.kubernetes.io/name: spirula-nats } } }]
      ports: [{ port: 4222 }]
    {{- range . }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $scaled }}
{{- if and (eq (int $s.autoscaling.minReplicas) 0) (ne $name "crypt-close") }}
{{- fail (printf "services.%s.autoscaling.minReplicas is 0, but only crypt-close is ever without work. Set it to 1 or more." $name) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{ $metadata }}
spec:
  scaleTargetRef: { name: spirula-{{ $name }} }
  minReplicaCount: {{ int $s.autoscaling.minReplicas }}
  maxReplicaCount: {{ int $s.autoscaling.maxReplicas }}
  pollingInterval: 5
  triggers:
    - type: nats-jetstream
      metadata:
        {{- if $.Values.nats.url }}
        natsServerMonitoringEndpoint: {{ required "With your own NATS, autoscaling needs nats.monitoringEndpoint." $.Values.nats.monitoringEndpoint | quote }}
        {{- else }}
        natsServerMonitoringEndpoint: spirula-nats-peers.{{ $.Release.Namespace }}.svc:8222
        {{- end }}
        account: {{ $.Values.nats.account | quote }}
        stream: SPIRULA_WORK
        consumer: {{ $name }}-stable
        lagThreshold: {{ int $s.autoscaling.backlog | quote }}
{{- end }}
{{- end }}

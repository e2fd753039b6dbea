{{- if not .Values.nats.url }}
{{- $nats := .Values.nats }}
{{- $metadata := dict "name" "spirula-nats" "namespace" .Release.Namespace "labels" (include "spirula.labels" . | fromYaml) }}
{{- $pods := dict "app.kubernetes.io/name" "spirula-nats" | toJson }}
{{- $config := include "spirula.natsConfig" . }}
{{- $single := eq (int $nats.replicas) 1 }}
{{- $durable := include "spirula.natsHasVolumes" . }}
{{- /* A single server without a volume needs no fixed name, so it can start on another node when its own is drained or lost. */}}
{{- $movable := and $single (not $durable) }}
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  nats.conf: |
    {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ $pods }}
  ports:
    - { name: client, port: 4222 }
---
apiVersion: v1
kind: Service
metadata: {{ merge (dict "name" "spirula-nats-peers") $metadata | toJson }}
spec:
  clusterIP: None
  # Servers must find each other to become ready.
  publishNotReadyAddresses: true
  selector: {{ $pods }}
  ports:
    - { name: cluster, port: 6222 }
    - { name: monitor, port: 8222 }
---
apiVersion: apps/v1
kind: {{ $movable | ternary "Deployment" "StatefulSet" }}
metadata: {{ toJson $metadata }}
spec:
  replicas: {{ int $nats.replicas }}
  selector: { matchLabels: {{ $pods }} }
  {{- if $movable }}
  # Two servers that are not a cluster would be two buses.
  strategy: { type: Recreate }
  {{- else }}
  serviceName: spirula-nats-peers
  podManagementPolicy: Parallel
  {{- end }}
  {{- if $durable }}
  {{- include "spirula.claims" (list . $nats.size) | nindent 2 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "spirula.labels" . | nindent 8 }}
        app.kubernetes.io/name: spirula-nats
      annotations:
        spirula.dev/config: {{ sha256sum $config | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ $nats.priorityClassName | quote }}
      nodeSelector: {{ toJson $nats.nodeSelector }}
      tolerations:
        {{- include "spirula.tolerations" $nats.tolerations | trim | nindent 8 }}
      {{- if not $single }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: { matchLabels: {{ $pods }} }
      {{- end }}
      securityContext:
        {{- include "spirula.podSecurity" . | nindent 8 }}
      containers:
        - name: nats
          image: {{ $nats.image | quote }}
          # NATS reads a renewed certificate only on a SIGHUP.
          command:
            - sh
            - -c
            - (while sleep 3600; do kill -HUP 1; done) & exec nats-server --config /etc/nats/config/nats.conf
          ports:
            - { name: client, containerPort: 4222 }
            - { name: cluster, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            {{- range $user, $_ := .Files.Get "files/nats-users.json" | fromJson }}
            - name: {{ include "spirula.passwordVariable" $user }}
              valueFrom: { secretKeyRef: { name: {{ include "spirula.usersSecret" $ | quote }}, key: {{ $user }} } }
            {{- end }}
          # A server that restarts must have caught up before the next one may.
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: '/healthz?js-server-only=true', port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: '/healthz?js-enabled-only=true', port: monitor }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson $nats.resources }}
          securityContext:
            {{- include "spirula.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - { name: config, mountPath: /etc/nats/config, readOnly: true }
            - { name: tls, mountPath: /etc/nats/tls, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, configMap: { name: spirula-nats } }
        - name: tls
          secret:
            secretName: {{ include "spirula.tlsSecret" . | quote }}
            items: [{ key: ca.crt, path: ca.crt }, { key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
        {{- if not $durable }}
        - { name: data, emptyDir: {} }
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ toJson $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: {{ $pods }} }
{{- if $nats.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ toJson $metadata }}
spec:
  podSelector: { matchLabels: {{ $pods }} }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: client }]
      from:
        - podSelector: { matchLabels: { app.kubernetes.io/part-of: spirula } }
        {{- range $nats.networkPolicy.clients }}
        - {{ toJson . }}
        {{- end }}
    - ports: [{ port: cluster }]
      from: [{ podSelector: { matchLabels: {{ $pods }} } }]
    {{- with $nats.networkPolicy.monitors }}
    - ports: [{ port: monitor }]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}

{{/* Given a list of the root and a service's name: its pod template. */}}
{{- define "spirula.pod" -}}
{{- $ := index . 0 -}}
{{- $name := index . 1 -}}
{{- $s := include "spirula.settings" . | fromJson -}}
{{- $audit := eq $name "audit" -}}
{{- $webhook := and (eq $name "watcher") $.Values.admissionWebhook.enabled -}}
{{- $frugal := ne (toString $s.tuning) "speed" -}}
{{- $credentials := eq $name "credentials" -}}
{{- $users := $credentials | ternary "" (include "spirula.usersSecret" $) -}}
{{- $tls := $credentials | ternary "" (include "spirula.tlsSecret" $) -}}
metadata:
  labels:
    {{- include "spirula.labels" $ | nindent 4 }}
    spirula.dev/service: {{ $name }}
    spirula.dev/track: stable
  annotations: {{ toJson $s.podAnnotations }}
spec:
  serviceAccountName: spirula-{{ $name }}
  automountServiceAccountToken: {{ not $audit }}
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
  priorityClassName: {{ $s.priorityClassName | quote }}
  nodeSelector: {{ toJson $s.nodeSelector }}
  affinity: {{ toJson $s.affinity }}
  tolerations:
    {{- include "spirula.tolerations" $s.tolerations | trim | nindent 4 }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector: { matchLabels: { spirula.dev/service: {{ $name }} } }
  securityContext:
    {{- include "spirula.podSecurity" $ | nindent 4 }}
  containers:
    - name: {{ $name }}
      image: {{ or $s.image (include "spirula.image" .) | quote }}
      {{- /* V8's default young generation grows to 48 MiB, and glibc would keep 25 MiB that its last compiler has freed. */}}
      {{- /* On a node with much memory, the heap would grow to four times what is in use. */}}
      command:
        - /opt/spirula/node
        {{- if $frugal }}
        - --max-semi-space-size=2
        - --max-opt=2
        - --liftoff-only
        {{- else }}
        - --max-semi-space-size=16
        {{- end }}
        - --heap-growing-percent=30
        - /opt/spirula/services/{{ $name }}/main.mjs
      ports:
        - { name: http, containerPort: 8080 }
        {{- if $webhook }}
        - { name: webhook, containerPort: 8443 }
        {{- end }}
      env:
        {{- /* glibc would otherwise keep the memory of large replies long after they have been parsed. */}}
        - { name: MALLOC_ARENA_MAX, value: '1' }
        - { name: MALLOC_MMAP_THRESHOLD_, value: '32768' }
        - { name: SPIRULA_PROBE_PORT, value: '8080' }
        - { name: SPIRULA_LOG_LEVEL, value: {{ $s.logLevel | quote }} }
        {{- if $credentials }}
        - { name: SPIRULA_NAMESPACE, value: {{ quote $.Release.Namespace }} }
        - { name: SPIRULA_SECRETS, value: {{ include "spirula.madeSecrets" $ | fromJsonArray | join "," | quote }} }
        {{- else }}
        - name: SPIRULA_NATS_URL
          value: {{ $.Values.nats.url | default (printf "tls://spirula-nats.%s.svc:4222" $.Release.Namespace) | quote }}
        {{- end }}
        {{- if $users }}
        - { name: SPIRULA_NATS_USER, value: {{ $name }} }
        - name: SPIRULA_NATS_PASSWORD
          valueFrom: { secretKeyRef: { name: {{ $users | quote }}, key: {{ $name }} } }
        {{- end }}
        {{- if $tls }}
        - { name: SPIRULA_NATS_CA, value: /etc/spirula/nats/ca.crt }
        {{- end }}
        {{- if $audit }}
        - { name: SPIRULA_AUDIT_FOLDER, value: /audit }
        - { name: SPIRULA_AUDIT_KEY, value: /etc/spirula/audit/key.pem }
        - { name: SPIRULA_AUDIT_RETENTION_DAYS, value: {{ int $.Values.audit.retentionDays | quote }} }
        {{- else if eq $name "watcher" }}
        - { name: SPIRULA_NATS_REPLICAS, value: {{ $.Values.nats.replicas | quote }} }
        {{- else if not (has $name (list "crypt-close" "canary-controller" "credentials")) }}
        - { name: SPIRULA_OWN_CEPH_KEY, value: {{ $.Values.cephKeys.perService | quote }} }
        {{- end }}
        {{- if $webhook }}
        - { name: SPIRULA_WEBHOOK_CERT, value: /etc/spirula/webhook/tls.crt }
        - { name: SPIRULA_WEBHOOK_KEY, value: /etc/spirula/webhook/tls.key }
        {{- end }}
        {{- if has $name (list "remover" "maintainer") }}
        # Each command to Ceph occupies a thread, and pg-upmap entries are sent many at a time.
        - { name: UV_THREADPOOL_SIZE, value: '33' }
        {{- end }}
        {{- if has $name (list "provisioner" "rook-migrator" "maintainer") }}
        - { name: SPIRULA_AGENT_IMAGE, value: {{ or $.Values.agent.image (include "spirula.image" (list $ "agent")) | quote }} }
        {{- end }}
        {{- with $.Values.monitoring.otlpEndpoint }}
        - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }} }
        {{- end }}
        {{- range $s.env }}
        - {{ toJson . }}
        {{- end }}
      {{- range $probe, $path := dict "startup" "/healthz" "readiness" "/readyz" "liveness" "/healthz" }}
      {{ $probe }}Probe: {{ merge (dict "httpGet" (dict "path" $path "port" "http")) (index $s.probes $probe) | toJson }}
      {{- end }}
      resources: {{ toJson $s.resources }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        {{- include "spirula.containerSecurity" $ | nindent 8 }}
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        {{- if $webhook }}
        - { name: webhook, mountPath: /etc/spirula/webhook, readOnly: true }
        {{- end }}
        {{- if $tls }}
        - { name: nats, mountPath: /etc/spirula/nats, readOnly: true }
        {{- end }}
        {{- if $audit }}
        - { name: data, mountPath: /audit }
        - { name: key, mountPath: /etc/spirula/audit, readOnly: true }
        {{- end }}
  volumes:
    - { name: tmp, emptyDir: {} }
    {{- if $webhook }}
    - name: webhook
      secret:
        secretName: {{ $.Values.admissionWebhook.tlsSecret | default "spirula-webhook" | quote }}
        items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
    {{- end }}
    {{- if $tls }}
    - name: nats
      secret: { secretName: {{ $tls | quote }}, items: [{ key: ca.crt, path: ca.crt }] }
    {{- end }}
    {{- if $audit }}
    - name: key
      secret: { secretName: {{ $.Values.audit.keySecret | default "spirula-audit-key" | quote }} }
    {{- if $.Values.storage.ephemeral }}
    - { name: data, emptyDir: {} }
    {{- end }}
    {{- end }}
{{- end }}

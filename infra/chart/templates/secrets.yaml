{{- /* Each is made once, and read back at every upgrade. Tools that only render the chart must bring their own. */}}
{{- $namespace := .Release.Namespace }}
{{- if not (or .Values.nats.url .Values.nats.usersSecret) }}
{{- $known := (lookup "v1" "Secret" $namespace "spirula-nats-users").data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: { name: spirula-nats-users, namespace: {{ quote $namespace }} }
data:
  {{- range $user, $_ := .Files.Get "files/nats-users.json" | fromJson }}
  {{- /* NATS would read one that begins with a digit as a number. */}}
  {{ $user }}: {{ get $known $user | default (print "p" (randAlphaNum 40) | b64enc) }}
  {{- end }}
{{- end }}

{{- if not (or .Values.nats.url .Values.nats.tlsSecret) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata: { name: spirula-nats-tls, namespace: {{ quote $namespace }} }
{{- with (lookup "v1" "Secret" $namespace "spirula-nats-tls").data }}
data: {{ toJson . }}
{{- else }}
{{- $ca := genCA "spirula-nats-ca" 3650 }}
{{- /* localhost is for kubectl port-forward. */}}
{{- $names := list (printf "spirula-nats.%s.svc" $namespace) (printf "*.spirula-nats-peers.%s.svc" $namespace) "localhost" }}
{{- $certificate := genSignedCert "spirula-nats" (list "127.0.0.1") $names 3650 $ca }}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}

{{- if not .Values.audit.keySecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: spirula-audit-key
  namespace: {{ quote $namespace }}
  # The log's volume outlives an uninstall, and only this key can continue it.
  annotations: { helm.sh/resource-policy: keep }
data:
  key.pem: {{ get ((lookup "v1" "Secret" $namespace "spirula-audit-key").data | default dict) "key.pem" | default (genPrivateKey "ed25519" | b64enc) }}
{{- end }}

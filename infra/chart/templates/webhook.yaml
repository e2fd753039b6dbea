{{- if .Values.admissionWebhook.enabled }}
{{- $namespace := .Release.Namespace }}
{{- $metadata := dict "name" "spirula-webhook" "namespace" $namespace "labels" (include "spirula.labels" . | fromYaml) }}
{{- $tls := (lookup "v1" "Secret" $namespace "spirula-webhook").data }}
{{- $own := .Values.admissionWebhook.tlsSecret }}
{{- if $own }}
{{- $tls = dict "ca.crt" (required "With admissionWebhook.tlsSecret, set admissionWebhook.ca too." .Values.admissionWebhook.ca | b64enc) }}
{{- else if not $tls }}
{{- $ca := genCA "spirula-webhook-ca" 3650 }}
{{- $certificate := genSignedCert "spirula-webhook" nil (list (printf "spirula-webhook.%s.svc" $namespace)) 3650 $ca }}
{{- $tls = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) }}
{{- end }}
{{- $service := dict "name" "spirula-webhook" "namespace" $namespace }}
{{- $webhook := .Files.Get "files/webhook.json" | replace "spirula-system" $namespace | fromJson }}
{{- if not $own }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata: {{ toJson $metadata }}
data: {{ toJson $tls }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: { spirula.dev/service: watcher, spirula.dev/track: stable }
  ports:
    - { name: https, port: 443, targetPort: webhook }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: spirula-authors
webhooks:
  - {{ set $webhook "clientConfig" (dict "service" $service "caBundle" (get $tls "ca.crt")) | toJson }}
{{- end }}

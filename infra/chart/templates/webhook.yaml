{{- if .Values.admissionWebhook.enabled }}
{{- $namespace := .Release.Namespace }}
{{- $metadata := dict "name" "spirula-webhook" "namespace" $namespace "labels" (include "spirula.labels" . | fromYaml) }}
{{- $service := dict "name" "spirula-webhook" "namespace" $namespace }}
{{- $webhook := .Files.Get "files/webhook.json" | replace "spirula-system" $namespace | fromJson }}
{{- $client := dict "service" $service }}
{{- /* Unless the certificate is the user's own, the credentials service adds its authority. */}}
{{- if .Values.admissionWebhook.tlsSecret }}
{{- $_ := set $client "caBundle" (required "With admissionWebhook.tlsSecret, set admissionWebhook.ca too." .Values.admissionWebhook.ca | b64enc) }}
{{- end }}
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
  - {{ set $webhook "clientConfig" $client | toJson }}
{{- end }}

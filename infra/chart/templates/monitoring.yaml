{{- $labels := merge (include "spirula.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.prometheusOperator }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: { name: spirula, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson $labels }} }
spec:
  selector:
    matchExpressions: [{ key: spirula.dev/service, operator: Exists }]
  podMetricsEndpoints: [{ port: http }]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: { name: spirula, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson $labels }} }
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "runbook_url: docs" (print "runbook_url: " (trimSuffix "/" .Values.monitoring.docsUrl)) | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: spirula-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  spirula.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}

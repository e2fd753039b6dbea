{{- if .Values.crds.install }}
{{- range .Files.Get "files/crds.json" | fromJsonArray }}
{{- /* Deleting a CRD would delete the records of every OSD and operation. */}}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}

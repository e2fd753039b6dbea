{{/* Given a list of the root, a name, a namespace (none for the whole cluster), rules, and an account's namespace. */}}
{{- define "spirula.role" }}
{{- $name := index . 1 }}
{{- $namespace := index . 2 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "spirula.labels" (index . 0) | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
{{- if index . 3 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{ index . 3 | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ index . 4 | quote }} }
{{- end }}
{{- end }}

{{- if has .Release.Namespace .Values.clusterNamespaces }}
{{- fail (printf "Install Spirula in a namespace of its own, such as spirula-system. In %s its services could read each other's passwords." .Release.Namespace) }}
{{- end }}
{{- $access := .Files.Get "files/access.json" | fromJson }}
{{- range $service, $rules := $access.services }}
{{- $account := print "spirula-" $service }}
{{- include "spirula.role" (list $ $account "" $rules.cluster $.Release.Namespace) }}
{{- /* The canary controller changes the Deployments of Spirula's services, and nothing beside Ceph. */}}
{{- range eq $service "canary-controller" | ternary (list $.Release.Namespace) $.Values.clusterNamespaces }}
{{- include "spirula.role" (list $ $account . ($.Values.cephKeys.perService | ternary $rules.withOwnKey $rules.namespaced) $.Release.Namespace) }}
{{- end }}
{{- end }}
{{- range .Values.clusterNamespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spirula-agent
  namespace: {{ quote . }}
  labels:
    {{- include "spirula.labels" $ | nindent 4 }}
{{- include "spirula.role" (list $ "spirula-agent" . $access.agent .) }}
{{- end }}

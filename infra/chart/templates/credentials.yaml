{{- /* The chart renders no password or key. The credentials service makes them in the cluster. */}}
{{- $secrets := include "spirula.madeSecrets" . | fromJsonArray }}
{{- $namespace := .Release.Namespace }}
{{- if $secrets }}
{{- $own := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" $secrets "verbs" (list "get" "patch") }}
{{- /* RBAC cannot limit a create to certain names. The admission policy spirula-credentials does. */}}
{{- $create := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "create") }}
{{- include "spirula.role" (list . "spirula-credentials" $namespace (list $own $create) $namespace) }}
{{- end }}
{{- if has "spirula-webhook" $secrets }}
{{- $trust := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "mutatingwebhookconfigurations") "resourceNames" (list "spirula-authors") "verbs" (list "get" "patch") }}
{{- include "spirula.role" (list . "spirula-credentials" "" (list $trust) $namespace) }}
{{- end }}

{{- /*
Release 0.1.0 rendered these Secrets, so Helm would delete them at the upgrade, under the pods that use them. They are
rendered once more as they are, with the annotation that makes Helm keep them.
*/}}
{{- range $secrets }}
{{- $secret := lookup "v1" "Secret" $namespace . }}
{{- $annotations := dig "metadata" "annotations" dict $secret }}
{{- if and (hasKey $annotations "meta.helm.sh/release-name") (not (hasKey $annotations "helm.sh/resource-policy")) }}
---
apiVersion: v1
kind: Secret
type: {{ $secret.type }}
metadata: { name: {{ . }}, namespace: {{ quote $namespace }}, annotations: { helm.sh/resource-policy: keep } }
data: {{ toJson $secret.data }}
{{- end }}
{{- end }}

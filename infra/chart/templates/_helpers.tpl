{{/* Objects have fixed names, because canaries and "spirula doctor" find them by name. A cluster has one Spirula. */}}

{{- define "spirula.labels" -}}
app.kubernetes.io/part-of: spirula
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Given a list of the root and a service's name: its settings, as JSON. */}}
{{- define "spirula.settings" -}}
{{- $root := index . 0 -}}
{{- $own := index $root.Values.services (index . 1) | default dict -}}
{{- $set := mergeOverwrite (deepCopy $root.Values.serviceDefaults) (deepCopy $own) -}}
{{- $sized := include "spirula.sized" . | fromJson -}}
{{- /* A limit from the size could lie below a request that is set by hand. */ -}}
{{- if $set.resources }}{{ $_ := unset $sized.resources "limits" }}{{ end -}}
{{- mergeOverwrite $sized $set | toJson -}}
{{- end }}

{{/*
Given a list of the root and a service's name: the settings that follow from the number of OSDs. The memory for each
thousand OSDs is from the scale benchmark. The limit also leaves room for two runs of osdmaptool.
*/}}
{{- define "spirula.sized" -}}
{{- $osds := int (index . 0).Values.osds -}}
{{- $perThousand := dict "provisioner" 35 "health-monitor" 35 "remover" 25 "maintainer" 25 "watcher" 15 -}}
{{- $miB := add 160 (div (mul $osds (get $perThousand (index . 1) | default 8)) 1000) -}}
{{- $resources := dict "requests" (dict "cpu" (printf "%dm" (add 50 (div $osds 50))) "memory" (printf "%dMi" $miB)) -}}
{{- if $osds }}{{ $_ := set $resources "limits" (dict "memory" (printf "%dMi" (add 256 (mul 2 $miB)))) }}{{ end -}}
{{- dict "tuning" (ternary "speed" "memory" (ge $osds 1000)) "resources" $resources | toJson -}}
{{- end }}

{{/* Given a list of the root and the name of a service or "agent": its image, unless its own settings name one. */}}
{{- define "spirula.image" -}}
{{- $root := index . 0 -}}
{{- if $root.Values.image -}}
{{- $root.Values.image -}}
{{- else -}}
{{- $repository := required "Set image to Spirula's image, which infra/image/Dockerfile builds, or imageRepository to where the services' own images are." $root.Values.imageRepository -}}
{{- printf "%s/%s:%s" $repository (index . 1) (get ($root.Files.Get "files/versions.json" | fromJson) (index . 1)) -}}
{{- end -}}
{{- end }}

{{- define "spirula.usersSecret" -}}
{{- if .Values.nats.url -}}
{{- .Values.nats.usersSecret -}}
{{- else -}}
{{- .Values.nats.usersSecret | default "spirula-nats-users" -}}
{{- end -}}
{{- end }}

{{- define "spirula.tlsSecret" -}}
{{- if .Values.nats.url -}}
{{- .Values.nats.tlsSecret -}}
{{- else -}}
{{- .Values.nats.tlsSecret | default "spirula-nats-tls" -}}
{{- end -}}
{{- end }}

{{/* The names of the Secrets that the credentials service makes, as JSON: those that are needed and that the user does not bring. */}}
{{- define "spirula.madeSecrets" -}}
{{- $names := list -}}
{{- if not (or .Values.nats.url .Values.nats.usersSecret) }}{{ $names = append $names "spirula-nats-users" }}{{ end -}}
{{- if not (or .Values.nats.url .Values.nats.tlsSecret) }}{{ $names = append $names "spirula-nats-tls" }}{{ end -}}
{{- if not .Values.audit.keySecret }}{{ $names = append $names "spirula-audit-key" }}{{ end -}}
{{- if and .Values.admissionWebhook.enabled (not .Values.admissionWebhook.tlsSecret) }}{{ $names = append $names "spirula-webhook" }}{{ end -}}
{{- toJson $names -}}
{{- end }}

{{- define "spirula.isOpenShift" -}}
{{- if or .Values.openShift (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}true{{ end -}}
{{- end }}

{{- define "spirula.podSecurity" -}}
runAsNonRoot: true
seccompProfile: { type: RuntimeDefault }
{{- /* OpenShift gives each namespace its own ids, and refuses any other. */}}
{{- if not (include "spirula.isOpenShift" .) }}
runAsUser: {{ int .Values.userId }}
runAsGroup: {{ int .Values.userId }}
fsGroup: {{ int .Values.userId }}
{{- end }}
{{- end }}

{{- define "spirula.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end }}

{{/* Given a list of the root and a size: the volumeClaimTemplates of a StatefulSet. */}}
{{- define "spirula.claims" -}}
{{- $storage := (index . 0).Values.storage -}}
{{- $name := $storage.className -}}
{{- if $name -}}
{{- $driver := (lookup "storage.k8s.io/v1" "StorageClass" "" $name).provisioner | default "" -}}
{{- if and (regexMatch "ceph|/rbd$" $driver) (not $storage.otherCeph) -}}
{{- fail (printf "The StorageClass %s is served by Ceph (%s), and Spirula must work while Ceph does not. Name another, or set storage.otherCeph if that is a different cluster." $name $driver) -}}
{{- end -}}
{{- end -}}
volumeClaimTemplates:
  - metadata: { name: data }
    spec:
      accessModes: [ReadWriteOnce]
      {{- with $name }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources: { requests: { storage: {{ index . 1 | quote }} } }
{{- end }}

{{/* Gives "true" or nothing. Unless nats.volumes says otherwise, a server that has a volume keeps it, with its events. */}}
{{- define "spirula.natsHasVolumes" -}}
{{- $wanted := .Values.nats.volumes -}}
{{- if eq (toString $wanted) "auto" -}}
{{- $claims := dig "spec" "volumeClaimTemplates" nil (lookup "apps/v1" "StatefulSet" .Release.Namespace "spirula-nats") -}}
{{- $wanted = or $claims (and .Values.storage.className (gt (int .Values.nats.replicas) 1)) -}}
{{- end -}}
{{- if and $wanted (not .Values.storage.ephemeral) }}true{{ end -}}
{{- end }}

{{/* The default of five minutes would keep NATS and the rescheduler on the very node that is to be evacuated. */}}
{{- define "spirula.tolerations" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- range list "not-ready" "unreachable" }}
- { key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 30 }
{{- end }}
{{- end }}

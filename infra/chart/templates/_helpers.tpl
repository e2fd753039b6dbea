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

{{- define "spirula.image" -}}
{{- required "Set image to Spirula's image. infra/image/Dockerfile builds it." .Values.image -}}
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

{{- define "spirula.podSecurity" -}}
runAsNonRoot: true
runAsUser: 65534
runAsGroup: 65534
fsGroup: 65534
seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "spirula.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end }}

{{/* Given a list of the root and a size: the volumeClaimTemplates of a StatefulSet. */}}
{{- define "spirula.claims" -}}
{{- $storage := (index . 0).Values.storage -}}
{{- if not $storage.ephemeral -}}
{{- $name := required "Set storage.className to a class that this Ceph does not serve, or set storage.ephemeral." $storage.className -}}
{{- $driver := (lookup "storage.k8s.io/v1" "StorageClass" "" $name).provisioner | default "" -}}
{{- if and (regexMatch "ceph|/rbd$" $driver) (not $storage.otherCeph) -}}
{{- fail (printf "The StorageClass %s is served by Ceph (%s), and Spirula must work while Ceph does not. Name another, or set storage.otherCeph if that is a different cluster." $name $driver) -}}
{{- end -}}
volumeClaimTemplates:
  - metadata: { name: data }
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: {{ $name | quote }}
      resources: { requests: { storage: {{ index . 1 | quote }} } }
{{- end -}}
{{- end }}

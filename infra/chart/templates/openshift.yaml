{{- if include "spirula.isOpenShift" . }}
# The pods that work with disks. The services themselves run under restricted-v2.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: spirula-disks
  labels:
    {{- include "spirula.labels" . | nindent 4 }}
priority: 0
allowPrivilegedContainer: true
allowPrivilegeEscalation: true
allowHostDirVolumePlugin: true
allowHostIPC: true
allowHostNetwork: true
allowHostPorts: true
allowHostPID: false
allowedCapabilities: [DAC_OVERRIDE, SETGID, SETUID]
defaultAddCapabilities: []
requiredDropCapabilities: []
readOnlyRootFilesystem: false
runAsUser: { type: RunAsAny }
fsGroup: { type: RunAsAny }
supplementalGroups: { type: RunAsAny }
# The agent and the relay are not privileged, and SELinux would keep a container_t away from the node's udev data and sockets.
seLinuxContext:
  type: MustRunAs
  seLinuxOptions: { type: spc_t, level: s0 }
volumes: [configMap, downwardAPI, emptyDir, hostPath, persistentVolumeClaim, projected, secret]
users:
  {{- range $namespace := .Values.clusterNamespaces }}
  {{- range list "spirula-agent" "rook-ceph-osd" "default" }}
  - system:serviceaccount:{{ $namespace }}:{{ . }}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "spirula.passwordVariable" }}PASSWORD_{{ . | upper | replace "-" "_" }}{{ end }}

{{- define "spirula.natsConfig" -}}
server_name: $POD_NAME
port: 4222
http_port: 8222
# A shadow gets a decision's facts in one message.
max_payload: 8MB
jetstream {
  store_dir: "/data"
  sync_interval: always
}
tls {
  cert_file: "/etc/nats/tls/tls.crt"
  key_file: "/etc/nats/tls/tls.key"
  timeout: 5
}
authorization {
  timeout: 5
  users: [
    {{- range $user, $may := .Files.Get "files/nats-users.json" | fromJson }}
    {
      user: {{ quote $user }}
      password: ${{ include "spirula.passwordVariable" $user }}
      permissions {
        publish: [{{ range $may.publish }}"{{ . }}", {{ end }}]
        subscribe: [{{ range $may.subscribe }}"{{ . }}", {{ end }}]
      }
    }
    {{- end }}
  ]
}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: spirula
  port: 6222
  no_advertise: true
  # Servers know each other by their certificate.
  tls {
    cert_file: "/etc/nats/tls/tls.crt"
    key_file: "/etc/nats/tls/tls.key"
    ca_file: "/etc/nats/tls/ca.crt"
    timeout: 5
  }
  routes: [
    {{- range until (int .Values.nats.replicas) }}
    "tls://spirula-nats-{{ . }}.spirula-nats-peers.{{ $.Release.Namespace }}.svc:6222"
    {{- end }}
  ]
}
{{- end }}
{{- end }}

groups:
  - name: spirula
    rules:
      - alert: SpirulaDown
        expr: absent(spirula_watcher_on_duty)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No watcher is the leader, so Spirula notices nothing.
          runbook_url: docs/runbooks/monitoring.md#spiruladown
      - alert: SpirulaBacklog
        expr: max by (consumer) (spirula_backlog) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.consumer }} is not keeping up with its work.
          runbook_url: docs/runbooks/monitoring.md#spirulabacklog
      - alert: SpirulaCephUnreachable
        expr: max by (object_namespace, name) (spirula_ceph_reachable) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The Ceph of {{ $labels.object_namespace }}/{{ $labels.name }} does not answer Spirula.
          runbook_url: docs/runbooks/monitoring.md#spirulacephunreachable
      - alert: SpirulaOsdTrouble
        expr: max by (object_namespace, name, trouble) (spirula_osd_trouble) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.object_namespace }}/{{ $labels.name }} has an OSD with the trouble {{ $labels.trouble }}.'
          runbook_url: docs/runbooks/monitoring.md#spirulaosdtrouble
      - alert: SpirulaStalled
        expr: max by (kind, object_namespace, name, reason) (spirula_stalled) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.name }} needs a person: {{ $labels.reason }}.'
          runbook_url: docs/runbooks/monitoring.md#spirulastalled
      - alert: SpirulaKeyParked
        expr: sum by (component) (increase(spirula_parked_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.component }} keeps failing on one object.
          runbook_url: docs/runbooks/monitoring.md#spirulakeyparked
      - alert: SpirulaAuditBehind
        expr: max(spirula_audit_lag) > 100 or absent(spirula_audit_lag)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The audit log is not being written.
          runbook_url: docs/runbooks/monitoring.md#spirulaauditbehind
      - alert: SpirulaAuditGap
        expr: sum(increase(spirula_audit_records_total{type="gap"}[1h])) > 0 or sum(increase(spirula_events_dropped_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events are missing from the audit log.
          runbook_url: docs/runbooks/monitoring.md#spirulaauditgap
      - alert: SpirulaBackupOld
        expr: max by (object_namespace, name) (spirula_backup_age_seconds) > 2 * 86400
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The claim {{ $labels.object_namespace }}/{{ $labels.name }} has no backup from the last two days.
          runbook_url: docs/runbooks/monitoring.md#spirulabackupold
      - alert: SpirulaBackupUnproven
        # One claim is drilled each night, so each has its turn within as many days as there are claims.
        expr: >-
          max by (object_namespace, name) (spirula_backup_proven_age_seconds)
          > (scalar(count(max by (object_namespace, name) (spirula_backup_proven_age_seconds))) + 7) * 86400
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A drill of the claim {{ $labels.object_namespace }}/{{ $labels.name }} has failed, or is overdue.
          runbook_url: docs/runbooks/monitoring.md#spirulabackupunproven

# Prometheus rules for the chart's backup job, from kube-state-metrics. The chart puts in its own namespace and name.
groups:
  - name: ffai-backup
    rules:
      - alert: FFAIBackupFailed
        expr: |
          max(kube_cronjob_status_last_schedule_time{namespace="ffai", cronjob="ffai-backup"})
            > (max(kube_cronjob_status_last_successful_time{namespace="ffai", cronjob="ffai-backup"}) or vector(0))
          unless max(kube_cronjob_status_active{namespace="ffai", cronjob="ffai-backup"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The last scheduled backup failed."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaibackupfailed
      - alert: FFAIBackupMissing
        expr: |
          absent(kube_cronjob_spec_suspend{namespace="ffai", cronjob="ffai-backup"} == 0)
          or max(kube_cronjob_next_schedule_time{namespace="ffai", cronjob="ffai-backup"}) < time()
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "Backups are not being started, or cannot be seen."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaibackupmissing

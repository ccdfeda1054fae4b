{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "ffai.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitoring.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # So every series has job="ffai".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: ffai, app.kubernetes.io/instance: {{ quote .Release.Name }}}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [nats, migrate, retain]}
  podMetricsEndpoints:
    - port: admin
      path: /metrics
      interval: 15s
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: component}
{{- end }}
{{- if $monitoring.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "ffai.metadata" (list . "alerts") | nindent 2 }}
    {{- with $monitoring.rules.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/alerts.yaml" | required "the chart lacks files/alerts.yaml" | nindent 2 }}
{{- if .Values.volumes.backups.enabled }}
{{- $job := printf "namespace=%q, cronjob=%q" .Release.Namespace (include "ffai.name" (list . "backup")) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "ffai.metadata" (list . "backup-alerts") | nindent 2 }}
    {{- with $monitoring.rules.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/backup-alerts.yaml" | replace `namespace="ffai", cronjob="ffai-backup"` $job | nindent 2 }}
{{- end }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ffai.metadata" (list . "dashboard") | nindent 2 }}
    {{- with $monitoring.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  ffai.json: {{ .Files.Get "files/dashboard.json" | required "the chart lacks files/dashboard.json" | toJson }}
{{- end }}

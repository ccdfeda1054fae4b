# Prometheus rules for targets with job="ffai".
groups:
  - name: ffai
    rules:
      - alert: FFAIServiceDown
        expr: |
          absent(ffai_service_info{job="ffai", service="gateway"})
          or absent(ffai_service_info{job="ffai", service="queryengine"})
          or absent(ffai_service_info{job="ffai", service="inbox"})
          or absent(ffai_service_info{job="ffai", service="orchestrator"})
          or absent(ffai_service_info{job="ffai", service="tooldispatch"})
          or absent(ffai_service_info{job="ffai", service="workspace"})
          or absent(ffai_service_info{job="ffai", service="storage"})
          or absent(ffai_service_info{job="ffai", service="modelrouter"})
          or absent(ffai_service_info{job="ffai", service="trajectory"})
          or absent(ffai_service_info{job="ffai", service="directory"})
          or (max by (service) (max_over_time(ffai_service_info{job="ffai", service="sandboxrunner"}[1h]))
            unless max by (service) (ffai_service_info{job="ffai"}))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} is running."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiservicedown
      - alert: FFAIReplicaRestarting
        expr: |
          changes(process_start_time_seconds{job="ffai"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaireplicarestarting
      - alert: FFAIDatabaseDown
        expr: |
          ffai_db_up{job="ffai"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Postgres."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaidatabasedown
      - alert: FFAIDatabaseSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (rate(ffai_db_statement_duration_seconds_bucket{job="ffai"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One short statement in a hundred takes over {{ $value | humanizeDuration }}."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaidatabaseslow
      - alert: FFAINATSDown
        expr: |
          ffai_nats_up{job="ffai"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach NATS."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffainatsdown
      - alert: FFAIRequestsFailing
        expr: |
          sum(rate(ffai_http_requests_total{job="ffai", api!="compatible", code=~"5.."}[5m]))
            / sum(rate(ffai_http_requests_total{job="ffai", api!="compatible"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffairequestsfailing
      - alert: FFAIRequestsRefused
        expr: |
          sum(rate(ffai_http_requests_total{job="ffai", code="429"}[5m]))
            / sum(rate(ffai_http_requests_total{job="ffai"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are refused with 429."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffairequestsrefused
      - alert: FFAITurnsNearCapacity
        expr: |
          sum(ffai_turns_running{job="ffai"}) / sum(ffai_turns_capacity{job="ffai"}) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The query engines are {{ $value | humanizePercentage }} full."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiturnsnearcapacity
      - alert: FFAITurnsFailing
        expr: |
          sum(rate(ffai_turns_total{job="ffai", outcome="error"}[5m]))
            / sum(rate(ffai_turns_total{job="ffai"}[5m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of turns end in an error."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiturnsfailing
      - alert: FFAIProviderFailing
        expr: |
          sum by (gen_ai_provider_name) (rate(gen_ai_client_operation_duration_seconds_count{job="ffai", error_type=~"unavailable|rate_limited|authentication|quota"}[5m]))
            / sum by (gen_ai_provider_name) (rate(gen_ai_client_operation_duration_seconds_count{job="ffai"}[5m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts at {{ $labels.gen_ai_provider_name }} fail."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiproviderfailing
      - alert: FFAIBudgetSpent
        expr: |
          sum(increase(ffai_model_refusals_total{job="ffai", reason="budget"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Model calls are refused for a spent budget."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaibudgetspent
      - alert: FFAIToolOutcomeUnknown
        expr: |
          sum(increase(ffai_tool_calls_total{job="ffai", status="unknown"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Tool calls are being cut off, and may or may not have taken effect."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaitooloutcomeunknown
      - alert: FFAIAuditStalled
        expr: |
          time() - min by (task) (ffai_audit_last_success_timestamp_seconds{job="ffai"}) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The audit trail's {{ $labels.task }} task has not succeeded for {{ $value | humanizeDuration }}."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiauditstalled
      - alert: FFAIAuditRetentionOverdue
        # It is measured daily, so a day may pass before a deletion shows.
        expr: |
          max(ffai_audit_overdue_chains{job="ffai"}) > 0
        for: 26h
        labels: {severity: warning}
        annotations:
          summary: "Expired audit records are not being deleted."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiauditretentionoverdue
      - alert: FFAICertificateExpiring
        expr: |
          min by (use) (ffai_certificate_expiry_timestamp_seconds{job="ffai"}) - time() < 7 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.use }} certificate expires in {{ $value | humanizeDuration }}."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaicertificateexpiring
      - alert: FFAIWritesPaused
        expr: |
          max(ffai_pauses{job="ffai", kind="writes"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "All writes have been paused for an hour, in one organisation or everywhere."
          runbook_url: https://github.com/ffai/ffai/blob/main/docs/runbook.md#ffaiwritespaused

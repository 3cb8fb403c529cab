groups:
  - name: evolane
    rules:
      - alert: EvolaneServiceDown
        # The second half is for a service that has no pods left to scrape.
        expr: |
          max by (service) (up{job="evolane"}) == 0
          or (max by (service) (max_over_time(up{job="evolane"}[1d])) * 0
              unless max by (service) (up{job="evolane"}))
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.service }} pod answers"}
      - alert: EvolaneRunFailed
        expr: sum by (service) (increase(evolane_runs_ended_total{status="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A run failed on {{ $labels.service }}"}
      - alert: EvolaneRunsStalled
        expr: |
          sum(evolane_runs_active{service!="vision"}) > 0
          unless sum(rate(evolane_env_steps_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Runs are in progress, but nothing is simulated"}
      - alert: EvolaneCallsFailing
        expr: |
          sum by (service) (rate(evolane_rpc_calls_total{status=~"INTERNAL|UNAVAILABLE|RESOURCE_EXHAUSTED"}[5m]))
          / sum by (service) (rate(evolane_rpc_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of the calls to {{ $labels.service }} fail"}
      - alert: EvolaneDiskNearlyFull
        expr: min by (service) (evolane_store_free_bytes) < 1e9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} has less than 1 GB left for runs"}

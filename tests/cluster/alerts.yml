# For `promtool test rules`. Each alert fires when it should, and not for its healthy neighbour.
rule_files: [../../deploy/base/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="evolane", service="env", pod="a"}', values: 0x20}
      - {series: 'up{job="evolane", service="env", pod="b"}', values: 1x20}
      - {series: 'up{job="evolane", service="rl", pod="rl-0"}', values: 1 1 0x18}
      - {series: 'up{job="evolane", service="vision", pod="vision-0"}', values: 1 1 stale}
    alert_rule_test:
      - {eval_time: 4m, alertname: EvolaneServiceDown, exp_alerts: []}
      - eval_time: 10m
        alertname: EvolaneServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, service: rl}
            exp_annotations: {summary: No rl pod answers}
          - exp_labels: {severity: critical, service: vision}
            exp_annotations: {summary: No vision pod answers}
  - interval: 1m
    input_series:
      - {series: 'evolane_runs_ended_total{service="rl", status="failed"}', values: 0 0 1x30}
      - {series: 'evolane_runs_ended_total{service="evolver", status="target"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: EvolaneRunFailed
        exp_alerts:
          - exp_labels: {severity: warning, service: rl}
            exp_annotations: {summary: A run failed on rl}
      - {eval_time: 25m, alertname: EvolaneRunFailed, exp_alerts: []}
  - interval: 1m
    input_series:
      - {series: 'evolane_runs_active{service="evolver"}', values: 1x40 0x10}
      - {series: 'evolane_env_steps_total{engine="lanes"}', values: 0+1000x20 20000x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: EvolaneRunsStalled, exp_alerts: []}
      - eval_time: 39m
        alertname: EvolaneRunsStalled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Runs are in progress, but nothing is simulated"}
      - {eval_time: 45m, alertname: EvolaneRunsStalled, exp_alerts: []}
  - interval: 1m
    input_series:
      - {series: 'evolane_rpc_calls_total{service="env", status="OK"}', values: 0+90x20}
      - {series: 'evolane_rpc_calls_total{service="env", status="INTERNAL"}', values: 0+10x20}
      - {series: 'evolane_rpc_calls_total{service="rl", status="OK"}', values: 0+99x20}
      - {series: 'evolane_rpc_calls_total{service="rl", status="INTERNAL"}', values: 0+1x20}
      - {series: 'evolane_rpc_calls_total{service="rl", status="INVALID_ARGUMENT"}', values: 0+50x20}
      - {series: 'evolane_store_free_bytes{service="rl"}', values: 5e8x20}
      - {series: 'evolane_store_free_bytes{service="evolver"}', values: 2e9x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: EvolaneCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, service: env}
            exp_annotations: {summary: Over 5% of the calls to env fail}
      - eval_time: 15m
        alertname: EvolaneDiskNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, service: rl}
            exp_annotations: {summary: rl has less than 1 GB left for runs}

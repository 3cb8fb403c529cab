global:
  scrape_interval: 10s
  evaluation_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: evolane
    authorization: {credentials_file: /token/token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {own_namespace: true}
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_role, __meta_kubernetes_pod_container_port_name]
        regex: (simulator|trainer);metrics
        action: keep
      - {source_labels: [__meta_kubernetes_pod_label_app], target_label: service}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}

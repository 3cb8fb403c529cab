apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [grafana.yaml]
configMapGenerator:
  - {name: grafana-datasources, files: [datasources.yml]}
  - {name: grafana-providers, files: [providers.yml]}
  - name: grafana-dashboards  # `make dashboards` writes them
    files:
      - dashboards/training.json
      - dashboards/throughput.json
      - dashboards/batching.json
      - dashboards/errors.json

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [prometheus.yaml]
configMapGenerator:
  - name: prometheus
    files: [prometheus.yml=config.yml, alerts.yml]

# Needs metrics-server.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [autoscaler.yaml]
patches:
  - target: {kind: Deployment, name: env}
    patch: |
      - {op: remove, path: /spec/replicas}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: "1"}

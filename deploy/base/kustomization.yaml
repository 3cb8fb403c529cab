apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: evolane
resources:
  - namespace.yaml
  - env.yaml
  - vision.yaml
  - evolver.yaml
  - rl.yaml
  - secrets.yaml
  - network.yaml
  - prometheus
  - grafana
patches:
  - {path: patches/restricted.yaml, target: {kind: Deployment|StatefulSet}}
  - {path: patches/service.yaml, target: {labelSelector: "role in (simulator, trainer)"}}
  - {path: patches/trainer.yaml, target: {labelSelector: role=trainer}}

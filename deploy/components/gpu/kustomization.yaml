# One GPU for vision, and one for rl. They refuse to start if they cannot use it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: localhost/evolane/vision, newName: localhost/evolane/vision-cuda}
  - {name: localhost/evolane/rl, newName: localhost/evolane/rl-cuda}
patches:
  - target: {kind: StatefulSet, name: vision|rl}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --device=cuda}
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]

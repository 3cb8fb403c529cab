apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: env, namespace: evolane}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: env}
  minReplicas: 1
  maxReplicas: 16
  metrics:
    # Replicas idle while a run breeds, so even a saturated one is well under its whole core.
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}

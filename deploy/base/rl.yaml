apiVersion: v1
kind: Service
metadata: {name: rl}
spec:
  clusterIP: None
  selector: {app: rl}
  ports:
    - {name: grpc, port: 7100}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rl
  labels: {role: trainer}
spec:
  serviceName: rl
  selector: {matchLabels: {app: rl}}
  template:
    metadata:
      labels: {app: rl, role: trainer}
    spec:
      containers:
        - name: main
          image: localhost/evolane/rl:dev
          args:
            - --listen=0.0.0.0:7100
            - --metrics-host=0.0.0.0
            - --metrics-port=7200
            - --env=env:7100
            - --threads=1
            - --max-runs=2
          resources:
            requests: {cpu: 200m, memory: 1Gi}
            limits: {memory: 8Gi}

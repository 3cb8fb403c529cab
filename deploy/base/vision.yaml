apiVersion: v1
kind: Service
metadata: {name: vision}
spec:
  clusterIP: None
  selector: {app: vision}
  ports:
    - {name: grpc, port: 7100}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: vision
  labels: {role: trainer}
spec:
  serviceName: vision
  selector: {matchLabels: {app: vision}}
  template:
    metadata:
      labels: {app: vision, role: trainer}
    spec:
      containers:
        - name: main
          image: localhost/evolane/vision:dev
          args:
            - --listen=0.0.0.0:7100
            - --metrics-host=0.0.0.0
            - --metrics-port=7200
            - --env=env:7100
            - --threads=2
            - --max-runs=1
          resources:
            requests: {cpu: 200m, memory: 256Mi}
            limits: {memory: 8Gi}

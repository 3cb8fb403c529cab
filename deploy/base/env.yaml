apiVersion: v1
kind: Service
metadata: {name: env}
spec:
  # Headless, so that callers see every replica and gRPC balances over them.
  clusterIP: None
  selector: {app: env}
  ports:
    - {name: grpc, port: 7100}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: env
  labels: {role: simulator}
spec:
  replicas: 2
  selector: {matchLabels: {app: env}}
  template:
    metadata:
      labels: {app: env, role: simulator}
    spec:
      initContainers:
        # Numba reads compiled code only from a folder that it can also write to.
        - name: copy-engine
          image: localhost/evolane/env:dev
          command: [sh, -c, cp -r /compiled/* /copy]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: compiled, mountPath: /copy}
      containers:
        - name: main
          image: localhost/evolane/env:dev
          args:
            - --listen=0.0.0.0:7100
            - --metrics-host=0.0.0.0
            - --metrics-port=7200
            - --vision=vision:7100
            - --threads=1
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: compiled, mountPath: /compiled}
      volumes:
        - {name: compiled, emptyDir: {}}

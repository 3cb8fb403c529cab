# evolane's four services. Inside its pod, each has the same two ports.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      containers:
        - name: main
          env:
            - name: EVOLANE_TOKEN
              valueFrom: {secretKeyRef: {name: evolane-token, key: token}}
            # A replacement pod may have to wait for a node, and to pull its image.
            - {name: EVOLANE_PATIENCE, value: "900"}
          ports:
            - {name: grpc, containerPort: 7100}
            - {name: metrics, containerPort: 7200}
          startupProbe: {grpc: {port: 7100}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 300}
          readinessProbe: {grpc: {port: 7100}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7100}, periodSeconds: 10, timeoutSeconds: 10}

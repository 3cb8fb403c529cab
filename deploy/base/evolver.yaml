apiVersion: v1
kind: Service
metadata: {name: evolver}
spec:
  clusterIP: None
  selector: {app: evolver}
  ports:
    - {name: grpc, port: 7100}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: evolver
  labels: {role: trainer}
spec:
  serviceName: evolver
  selector: {matchLabels: {app: evolver}}
  template:
    metadata:
      labels: {app: evolver, role: trainer}
    spec:
      serviceAccountName: secret-maker
      initContainers:
        # Not a Job, which could not be applied again with another image.
        - name: make-secrets
          image: localhost/evolane/evolver:dev
          command: [python, -m, evolane.cluster_secrets]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: api-access, mountPath: /api-access, readOnly: true}
      containers:
        - name: main
          image: localhost/evolane/evolver:dev
          args:
            - --listen=0.0.0.0:7100
            - --metrics-host=0.0.0.0
            - --metrics-port=7200
            - --env=env:7100
            - --max-runs=4
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 4Gi}
      volumes:
        - name: api-access
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}

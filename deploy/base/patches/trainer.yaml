# The three services that keep runs.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: any}
spec:
  # With the default, a pod that never got ready would block the update that mends it.
  podManagementPolicy: Parallel
  template:
    spec:
      containers:
        - name: main
          volumeMounts:
            - {name: runs, mountPath: /runs}
  volumeClaimTemplates:
    - metadata: {name: runs}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}

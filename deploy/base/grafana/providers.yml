apiVersion: 1
providers:
  - name: evolane
    type: file
    options: {path: /dashboards}

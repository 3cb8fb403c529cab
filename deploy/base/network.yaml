# Nothing comes in or goes out, except what the later policies allow. A port-forward is not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-this-namespace}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{podSelector: {}}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api-server}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [evolver, prometheus]}]}
  policyTypes: [Egress]
  # A policy cannot name the API server, only its usual ports.
  egress:
    - ports: [{port: 443}, {port: 6443}, {port: 8443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: env}
spec:
  podSelector: {matchLabels: {app: env}}
  ingress:
    - from: [{podSelector: {matchLabels: {role: trainer}}}]
      ports: [{port: 7100}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: vision}
spec:
  podSelector: {matchLabels: {app: vision}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: env}}}]
      ports: [{port: 7100}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: metrics}
spec:
  podSelector: {matchExpressions: [{key: role, operator: Exists}]}
  ingress:
    - from: [{podSelector: {matchLabels: {app: prometheus}}}]
      ports: [{port: 7200}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: prometheus}
spec:
  podSelector: {matchLabels: {app: prometheus}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: grafana}}}]
      ports: [{port: 9090}]

# Lets the evolver's init container create the two secrets. It can neither read nor change one.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secret-maker}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secret-maker}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secret-maker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secret-maker}
subjects:
  - {kind: ServiceAccount, name: secret-maker}

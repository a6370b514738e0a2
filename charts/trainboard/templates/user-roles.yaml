{{- define "trainboard.viewRules" -}}
- apiGroups: [kubeflow.org]
  resources: [tfjobs, tfjobs/status, viewers, viewers/status]
  verbs: [get, list, watch]
- apiGroups: [trainboard.dev]
  resources: [trainings, trainings/status, viewertypes]
  verbs: [get, list, watch]
# For `describe` and `logs`.
- apiGroups: [""]
  resources: [pods, events, services, persistentvolumeclaims]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}

{{- if and .Values.rbac.aggregate .Values.rbac.clusterRoles }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "trainboard.clusterName" . }}-view
  labels:
    {{- include "trainboard.labels" (list . "user-roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-view: "true"
rules:
  {{- include "trainboard.viewRules" . | nindent 2 }}
---
# Whoever may create a job or a viewer may run any pod in that namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "trainboard.clusterName" . }}-edit
  labels:
    {{- include "trainboard.labels" (list . "user-roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-edit: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-admin: "true"
rules:
  {{- include "trainboard.viewRules" . | nindent 2 }}
  - apiGroups: [kubeflow.org]
    resources: [tfjobs, viewers]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [trainboard.dev]
    resources: [trainings]
    verbs: [create, update, patch, delete, deletecollection]
  # For `run`, which ships code in a ConfigMap and creates the claims in a file.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create]
  # For `open` and `cp`. A WebSocket is opened with GET.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
{{- end }}

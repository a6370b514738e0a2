{{- if not (or .Values.rbac.clusterRoles .Values.watchNamespace) }}
{{- fail "Watching all namespaces takes a ClusterRole. Set watchNamespace, or leave rbac.clusterRoles true." }}
{{- end }}
{{- $account := printf "%s-operator" (include "trainboard.name" .) }}
{{- $name := printf "%s-operator" (include "trainboard.clusterName" .) }}

{{- define "trainboard.operator.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ list "trainboard-operator" .Values.watchNamespace | compact | join "-" }}]
  verbs: [get, update]
{{- end }}

{{- $roles := list (dict "name" (printf "%s-lease" $account) "namespace" .Release.Namespace "rules" (list "leaseRules")) }}
{{- if .Values.watchNamespace }}
{{- $roles = append $roles (dict "name" $name "namespace" .Values.watchNamespace "rules" (list "namespacedRules")) }}
{{- if .Values.rbac.clusterRoles }}
{{- $roles = append $roles (dict "name" $name "rules" (list "clusterRules")) }}
{{- end }}
{{- else }}
{{- $roles = append $roles (dict "name" $name "rules" (list "clusterRules" "namespacedRules")) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "trainboard.labels" (list . "operator") | nindent 4 }}
{{- range $role := $roles }}
{{- $kind := empty $role.namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $role.name }}
  {{- with $role.namespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "trainboard.labels" (list $ "operator") | nindent 4 }}
rules:
  {{- range $role.rules }}
  {{- include (print "trainboard.operator." .) $ | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $role.name }}
  {{- with $role.namespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "trainboard.labels" (list $ "operator") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $role.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ $.Release.Namespace }}
{{- end }}

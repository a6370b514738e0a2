{{- if not (or .Values.rbac.clusterRoles .Values.watchNamespace) }}
{{- fail "Watching all namespaces takes a ClusterRole. Set watchNamespace, or leave rbac.clusterRoles true." }}
{{- end }}

{{- define "trainboard.operator.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ list "trainboard-operator" .Values.watchNamespace | compact | join "-" }}]
  verbs: [get, update]
{{- end }}

{{- $lease := printf "%s-operator-lease" (include "trainboard.name" .) }}
{{- $further := list (dict "name" $lease "namespace" .Release.Namespace "rules" (list "leaseRules")) }}
{{- include "trainboard.account" (list . "operator" $further) }}

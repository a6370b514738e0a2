{{/* What the names of the release's objects start with. It leaves room for a component's name. */}}
{{- define "trainboard.name" -}}
{{- ternary .Release.Name (printf "%s-trainboard" .Release.Name) (contains "trainboard" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* The same for cluster-scoped objects, which releases for different namespaces must not share. */}}
{{- define "trainboard.clusterName" -}}
{{- list (include "trainboard.name" .) .Values.watchNamespace | compact | join "-" -}}
{{- end }}

{{/* Takes (list $ COMPONENT). `trainboard doctor` finds the operator by these. */}}
{{- define "trainboard.selector" -}}
app.kubernetes.io/name: trainboard
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "trainboard.labels" -}}
{{ include "trainboard.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "trainboard.image" -}}
{{- required "Name Trainboard's image with --set image=REGISTRY/trainboard:TAG. `make image` builds it." .Values.image -}}
{{- end }}

{{- define "trainboard.keySecret" -}}
{{- .Values.viewers.keySecret | default (printf "%s-key" (include "trainboard.name" .)) -}}
{{- end }}

{{- define "trainboard.containerSecurityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

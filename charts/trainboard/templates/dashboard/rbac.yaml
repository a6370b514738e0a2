{{- if .Values.dashboard.enabled }}
{{- include "trainboard.account" (list . "dashboard" list) }}
{{- end }}

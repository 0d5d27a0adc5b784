{{- with .Values.labels }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    app: web
    {{- toYaml . | nindent 4 }}
{{- end }}

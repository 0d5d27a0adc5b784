apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: web
          image: example.com/web:1.0
          env:
            - name: LOG_LEVEL
              value: info
            - name: LOG_LEVEL
              value: {{ .Values.logLevel | quote }}

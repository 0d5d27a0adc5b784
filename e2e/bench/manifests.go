//go:build unix

package main

// Formats that take a name and, in deployment, an apiVersion.
const (
	metadata = `metadata:
  name: %[1]s
  labels:
    app.kubernetes.io/name: %[1]s
    app.kubernetes.io/managed-by: Helm
    team: platform
`
	deployment = `---
# Source: %[1]s/templates/deployment.yaml
apiVersion: %[2]s
kind: Deployment
` + metadata + `spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: %[1]s
  template:
    metadata:
      labels:
        app.kubernetes.io/name: %[1]s
        team: platform
    spec:
      containers:
        - name: main
          image: "example.com/%[1]s:1.4.2"
          args: ["--config", "/etc/app/app.ini"]
          env:
            - name: LOG_LEVEL
              value: info
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: ADVERTISE
              value: "http://$(POD_IP):8080"
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources: {}
          volumeMounts:
            - name: config
              mountPath: /etc/app
      volumes:
        - name: config
          configMap:
            name: %[1]s
`
	support = `---
apiVersion: v1
kind: Service
` + metadata + `spec:
  selector:
    app.kubernetes.io/name: %[1]s
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: v1
kind: ConfigMap
` + metadata + `data:
  app.ini: |
    # Settings of %[1]s, read once at start.
    [server]
    listen = 0.0.0.0:8080
    read_timeout = 30s

    [database]
    url = postgres://db.example.com/%[1]s?sslmode=require
`
	oldIngress = `---
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
` + metadata + `spec:
  rules:
    - host: %[1]s.example.com
      http:
        paths:
          - path: /
            backend:
              serviceName: %[1]s
              servicePort: http
`
)

// Formats that take a number and, in widget, a version.
const (
	widget  = "apiVersion: g%d.example.com/%s\nkind: Widget\nmetadata:\n  name: web\nfield0:\n  seconds: 1\n"
	crdHead = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.g%[1]d.example.com
spec:
  group: g%[1]d.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
`
	crdField = `          field%d:
            description: |-
              How long the widget waits for its peers before it gives up and starts
              again. Where this is left out, the operator's own setting is used.
            properties:
              seconds:
                description: 'The time: whole seconds, from the moment at which the widget
                  has started'
                format: int32
                type: integer
            type: object
`
)

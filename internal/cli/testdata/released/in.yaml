# Source: web/templates/widget.yaml
apiVersion: example.com/v1beta1
kind: Widget
metadata: {name: web, namespace: shop}
spec: {pod: {containers: [{name: web, env: [{name: A, value: first}, {name: A, value: last}]}]}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, labels: {a: x, a: z}}
stray: true

apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: main
    path: charts/web
    plugin:
      name: chartshim
      parameters:
        - name: values-files
          array: [../../values/prod.yaml]
        - name: values
          string: |
            replicas: 3
        - name: set
          map:
            image.tag: 1.4.2

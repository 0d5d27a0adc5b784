logLevel: debug
# Renames the Deployment.
fullnameOverride: ""
# Adds a CronJob in an API that Kubernetes 1.25 removed.
backup: false
# This is the container's, which has no fields such as fsGroup.
securityContext: {}

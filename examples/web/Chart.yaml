apiVersion: v2
name: web
description: The chart of the guides, with faults that Helm 3 and Kubernetes 1.24 let pass
version: 1.0.0

apiVersion: v2
name: old-chart
description: A chart as it was written for Kubernetes 1.15, which no current cluster accepts
version: 1.0.0

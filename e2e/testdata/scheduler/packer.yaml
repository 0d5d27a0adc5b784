# A packing scheduler as a chart wrote it for 1.19, with a newer image.
# The test fills in NAMESPACE, RELEASE and PORT.
apiVersion: v1
kind: ServiceAccount
metadata: {name: packer}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: packer}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1beta1
    kind: KubeSchedulerConfiguration
    healthzBindAddress: 0.0.0.0:10251
    leaderElection:
      resourceLock: configmaps
      resourceName: packer-lock
      resourceNamespace: NAMESPACE
    profiles:
      - schedulerName: spreader
      - schedulerName: packer
        plugins:
          filter:
            enabled:
              - name: CinderLimits
          score:
            disabled:
              - name: NodeResourcesLeastAllocated
              - name: NodeResourcesBalancedAllocation
            enabled:
              - name: NodeResourcesMostAllocated
                weight: 10
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: packer}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps, policy, storage.k8s.io]
    resources: [replicasets, statefulsets, poddisruptionbudgets, storageclasses, csinodes]
    verbs: [get, list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [pods/binding, pods/status, events]
    verbs: [create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: packer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: packer}
subjects:
  - {kind: ServiceAccount, name: packer, namespace: NAMESPACE}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: packer-lock}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: packer-lock}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: packer-lock}
subjects:
  - {kind: ServiceAccount, name: packer, namespace: NAMESPACE}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: packer}
spec:
  selector:
    matchLabels: {app: packer}
  template:
    metadata:
      labels: {app: packer}
    spec:
      serviceAccountName: packer
      containers:
        - name: scheduler
          image: registry.k8s.io/kube-scheduler:vRELEASE.0
          command: [kube-scheduler]
          args:
            - --config=/etc/packer/config.yaml
            - --address
            - 127.0.0.1
            - --logtostderr
            - --feature-gates=EvenPodsSpread=true
            - --secure-port=PORT
          livenessProbe:
            httpGet: {path: /healthz, port: 10251}
          volumeMounts:
            - {name: config, mountPath: /etc/packer}
      volumes:
        - name: config
          configMap: {name: packer}

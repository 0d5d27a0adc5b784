# Adds the plugin's sidecar to Argo CD's repo-server. The image is the one that
# this project's Dockerfile builds: push it to your registry, and name it here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: chartshim
          image: registry.example.com/chartshim:0.1.0
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            # Argo CD 3.5 and later render with Helm 4. For an older one, set "3".
            - name: CHARTSHIM_HELM_VERSION
              value: "4"
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: var-files
              mountPath: /var/run/argocd
            - name: plugins
              mountPath: /home/argocd/cmp-server/plugins
            - name: chartshim-tmp
              mountPath: /tmp
      volumes:
        # Not the repo-server's own /tmp, which holds every repository.
        - name: chartshim-tmp
          emptyDir: {}

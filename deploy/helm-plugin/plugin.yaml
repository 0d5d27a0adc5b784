# Helm 4 only: Helm 3 takes the binary's path, and cannot load this file.
apiVersion: v1
type: postrenderer/v1
name: chartshim
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/chartshim
    - os: windows
      command: ${HELM_PLUGIN_DIR}\chartshim.exe

name: diff
version: 3.15.11
usage: A stand-in for helm-diff, which no package source serves
command: $HELM_PLUGIN_DIR/diff.sh

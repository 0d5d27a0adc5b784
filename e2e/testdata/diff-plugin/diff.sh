#!/bin/bash
# Calls Helm as helm-diff's `diff upgrade` does, hides its stderr as that does, and compares the texts.
set -u
[ "$1" = version ] && { echo 3.15.11; exit; }
shift
operands=() values=() changed=0
while [ $# -gt 0 ]; do
  case $1 in
    --values | --set) values+=("$1" "$2"); shift ;;
    --include-crds) values+=("$1") ;;
    --kube-version | --context) shift ;;
    --detailed-exitcode) changed=2 ;;
    -*) ;;
    *) operands+=("$1") ;;
  esac
  shift
done
release=${operands[0]} scope=(--namespace "$HELM_NAMESPACE")
stored=$("$HELM_BIN" get manifest "$release" "${scope[@]}" 2>/dev/null)
next=$("$HELM_BIN" template "$release" "${operands[1]}" "${scope[@]}" "${values[@]}" --validate --is-upgrade --dry-run=client 2>/dev/null) || exit 1
diff <(echo "$stored") <(echo "$next") || exit $changed

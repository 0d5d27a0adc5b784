# Both hooks need a target: kubeVersion in .chartshim.yaml, or
# `args: [--kube-version, "1.34"]`. See docs/check.md.
- id: chartshim
  name: chartshim check
  description: Report removed APIs and duplicates in Kubernetes manifests and Helm charts.
  entry: chartshim check
  language: golang
  # Terraform has .tpl files too, but only Helm's start with an underscore.
  files: \.(ya?ml|json)$|(^|/)_[^/]*\.tpl$
  # Many files lead to one chart, which is then rendered once.
  require_serial: true

- id: chartshim-fix
  name: chartshim check --fix
  description: Repair Kubernetes manifests in place, and report on Helm charts.
  entry: chartshim check --fix
  language: golang
  files: \.(ya?ml|json)$|(^|/)_[^/]*\.tpl$
  require_serial: true

# There is no `discover` rule: one on Chart.yaml would take over every Helm app.
# An Application opts in with `plugin: {name: chartshim}`.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: chartshim
spec:
  generate:
    command: [chartshim, argocd, generate]
  parameters:
    static:
      - name: values-files
        title: Values files
        tooltip: Paths or globs from the chart's folder, or from the repository's root if they start with /. Later files win.
        collectionType: array
      - name: ignore-missing-value-files
        title: Ignore missing values files
        tooltip: Pass over a values file that does not exist, or a glob that matches none.
        collectionType: string
        itemType: boolean
      - name: values
        title: Values
        tooltip: YAML that overrides the values files.
        collectionType: string
      - name: set
        title: Single values
        tooltip: As Helm's --set, such as image.tag = 1.2. They override the files and the YAML.
        collectionType: map
      - name: set-string
        title: Single strings
        tooltip: As Helm's --set-string.
        collectionType: map
      - name: set-file
        title: Values from files
        tooltip: As Helm's --set-file, with paths as for values files.
        collectionType: map
      - name: release-name
        title: Release name
        tooltip: By default, the Application's name.
        collectionType: string
      - name: namespace
        title: Namespace
        tooltip: The namespace that the chart sees. By default, the destination's.
        collectionType: string
      - name: kube-version
        title: Kubernetes version
        tooltip: The version that the chart sees. Repairs are still for the destination.
        collectionType: string
      - name: api-versions
        title: API versions
        tooltip: Further APIs that the chart sees.
        collectionType: array
      - name: lookup
        title: Objects for lookup
        tooltip: Files or folders of this repository, whose objects the chart can look up.
        collectionType: array
      - name: skip-tests
        title: Skip tests
        tooltip: Leave out the chart's test hooks.
        collectionType: string
        itemType: boolean
      - name: skip-crds
        title: Skip CRDs
        tooltip: Leave out the chart's crds/ folder.
        collectionType: string
        itemType: boolean
      - name: skip-schema-validation
        title: Skip schema validation
        tooltip: Do not check the values against values.schema.json.
        collectionType: string
        itemType: boolean
      - name: recurse
        title: Recurse
        tooltip: In a folder of plain manifests, take subfolders too.
        collectionType: string
        itemType: boolean
      - name: helm-version
        title: Helm version
        tooltip: 3 or 4, the Helm to render as. By default, the sidecar's CHARTSHIM_HELM_VERSION, or else 3.
        collectionType: string
      - name: dedupe-sync
        title: Sync of deduped objects
        tooltip: auto, the default, replaces an object where that harms nothing. none is for a new or migrated Application. server-side is for Argo CD 3.6 and later.
        collectionType: string
      - name: config
        title: Config
        tooltip: The text of a .chartshim.yaml. It overrides the one beside the chart.
        collectionType: string
      - name: enable
        title: Rules to run
        tooltip: Rules that are off by default, or that "all" under disable switched off.
        collectionType: array
      - name: disable
        title: Rules to skip
        tooltip: Names of rules, or "all".
        collectionType: array

apiVersion: chartshim/v1
kind: Config
capabilities: capabilities.yaml
apiVersions: [example.com/v1/Gadget]
keepKubeVersion: true
enable: [undeclared-field]
disable: [duplicate-key]
components: {kube-scheduler: "1.27.3"}
failOn: unfixed
keepFirstEnv: [A]
renames: [{kind: Widget, from: example.com/v1beta1, to: example.com/v1}]
podSpecs: [{group: example.com, kind: Widget, path: spec.pod}]

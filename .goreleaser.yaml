# `make dist` runs this through .ci/dist, which sets the variables and stages
# the files that are made for a release.
version: 2
project_name: chartshim
dist: .cache/goreleaser

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    mod_timestamp: "{{ .Env.RELEASE_SECONDS }}"
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X github.com/chartshim/chartshim/internal/cli.version=v{{ .Version }}"]

archives:
  # With its plugin.yaml, the unpacked folder is also Helm 4's plugin.
  - id: chartshim
    name_template: "chartshim_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info: &program
      owner: root
      group: root
      mode: 0755
    files: &files
      - src: .cache/staged/*
        strip_parent: true
        info: &text
          <<: *program
          mode: 0644
          mtime: "{{ .Env.RELEASE_DATE }}"
      - src: docs
        info: *text
  # What `helm plugin install` takes without unpacking, on every system.
  - id: helm-plugin
    name_template: "chartshim-helm-plugin_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true # Helm looks in a folder named after the file
    builds_info: *program
    files: *files

checksum:
  name_template: checksums.txt

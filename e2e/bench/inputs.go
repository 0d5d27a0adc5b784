//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

func (b *bench) write(name, text string, more ...string) string {
	path := filepath.Join(b.work, name)
	check(os.MkdirAll(filepath.Dir(path), 0o750))
	file := must(os.Create(path))
	for _, part := range append([]string{text}, more...) {
		must(file.WriteString(part))
	}
	check(file.Close())
	return path
}

// repeat writes the streams over and over, up to a size.
func (b *bench) repeat(name string, size int, streams []string) string {
	var parts []string
	for i := 0; size > 0; i++ {
		parts = append(parts, streams[i%len(streams)])
		size -= len(parts[i])
	}
	return b.write(name, "", parts...)
}

// streams reads the YAML files of a folder, or without one makes streams up.
func (b *bench) streams() []string {
	folder := b.streamFolder
	if folder == "" {
		return generateStreams(900)
	}
	var streams []string
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.yaml"))) {
		streams = append(streams, "---\n"+string(must(os.ReadFile(path)))+"\n")
	}
	if streams == nil {
		log.Fatalf("%s holds no .yaml file", folder)
	}
	return streams
}

// generateStreams makes small apps, every other one with removed APIs.
func generateStreams(count int) []string {
	streams := make([]string, count)
	for i := range streams {
		streams[i] = app(fmt.Sprintf("app-%d", i), i%2 == 0)
	}
	return streams
}

func app(name string, old bool) string {
	if old {
		return fmt.Sprintf(deployment, name, "extensions/v1beta1") + fmt.Sprintf(support+oldIngress, name)
	}
	return fmt.Sprintf(deployment, name, "apps/v1") + fmt.Sprintf(support, name)
}

// asList makes the streams' documents the items of one List, over and over, up to a size.
func asList(streams []string, size int) string {
	var list strings.Builder
	list.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	separator, object := regexp.MustCompile(`(?m)^---.*\n`), regexp.MustCompile(`(?m)^apiVersion:`)
	for i := 0; list.Len() < size; i++ {
		for _, document := range separator.Split(streams[i%len(streams)], -1) {
			if object.MatchString(document) {
				list.WriteString("-\n  " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n")
			}
		}
	}
	return list.String()
}

// generateChart makes a chart of 60 apps, 1 MB of CRDs and two custom resources. Its helpers merge
// values through tpl, as those of large real charts do, so that it takes about as long to render.
// One app in oldEvery has removed APIs. The value "stamped" changes a label of every app at each upgrade.
func (b *bench) generateChart(folder string, oldEvery int) string {
	b.write(folder+"/values.yaml", "labels:\n  team: '{{ .Release.Name }}-team{{ if .Values.stamped }}-{{ .Release.Revision }}{{ end }}'\n"+
		"podLabels: {tier: web}\nglobal:\n  labels: {stage: prod}\ncommonLabels: {team: platform, chart: '{{ .Chart.Name }}'}\nresources:\n  limits: {cpu: 500m, memory: 256Mi}\n")
	b.write(folder+"/crds/all.yaml", generateCRDs(megabyte))
	for i := range 2 {
		b.write(fmt.Sprintf("%s/templates/widget-%d.yaml", folder, i), fmt.Sprintf(widget, i, "v1"))
	}
	b.write(folder+"/templates/_helpers.tpl", `{{- define "team" }}{{ $all := dict }}{{ range list .Values.labels .Values.podLabels .Values.global.labels .Values.commonLabels }}`+
		`{{ $all = tpl (toYaml .) $ | fromYaml | merge $all }}{{ end }}{{ $all.team | trunc 63 | quote }}{{ end }}`)
	templated := strings.NewReplacer(
		"team: platform", `team: {{ include "team" . }}`,
		"resources: {}", "resources: {{- toYaml .Values.resources | nindent 12 }}")
	for i := range 60 {
		name := fmt.Sprintf("app-%d", i)
		b.write(folder+"/templates/"+name+".yaml", templated.Replace(app(name, oldEvery > 0 && i%oldEvery == 0)))
	}
	return filepath.Dir(b.write(folder+"/Chart.yaml", "apiVersion: v2\nname: bench\nversion: 1.0.0\n"))
}

func generateCRDs(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, crdHead, i)
		for field := range 600 {
			fmt.Fprintf(&text, crdField, field)
		}
	}
	return text.String()
}

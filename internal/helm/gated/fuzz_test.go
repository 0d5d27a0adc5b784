package gated

import (
	"slices"
	"strings"
	"testing"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/chartshim/chartshim/capabilities"
)

// The scanners miss nothing that Go's own parser finds in a template.
func FuzzScanners(f *testing.F) {
	for _, seed := range []string{
		`{{- if .Capabilities.APIVersions.Has "policy/v1beta1/PodDisruptionBudget" }}a{{ else if $.Capabilities.APIVersions.Has ` + "`batch/v1beta1`" + ` }}{{ end }}`,
		`{{/* it's a comment */}}{{ $old := (lookup "v1" "Secret" "" "a").data | default dict }}`,
		`{{- define "a" -}}{{ .Release.Revision }}{{- end }}{{ range .Values.list }}{{ template "a" $ }}{{ end }}`,
		`{{ default "{}" (lookup "v1" "Secret" "" "a") }}`,
		`{{ if or (contains "}}" .a) (eq '"' 1) (.Capabilities.APIVersions.Has "batch/v1beta1") }}{{ end }}`,
	} {
		f.Add(seed)
	}
	target, err := capabilities.ForVersion("1.34")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const name = "templates/a.yaml"
		root := &chart.Chart{Templates: []*chart.File{{Name: name, Data: []byte(text)}}}
		gone, readsCluster := GoneAPIs(Templates(root), target), ReadsCluster(root, "c/"+name)
		trees := map[string]*parse.Tree{}
		if _, err := (&parse.Tree{Mode: parse.SkipFuncCheck}).Parse(text, "", "", trees); err != nil {
			return
		}
		for _, parsed := range trees {
			eachCommand(parsed.Root, func(command *parse.CommandNode) {
				called := command.Args[0].String()
				if (called == "lookup" && len(command.Args) > 1 || strings.HasSuffix(called, ".Release.Revision")) && !readsCluster {
					t.Errorf("%s was missed", command)
				}
				if asked, ok := command.Args[len(command.Args)-1].(*parse.StringNode); ok && strings.HasSuffix(called, ".APIVersions.Has") &&
					entryPattern().FindString(asked.Quoted) == asked.Quoted && isGone(asked.Text, target) && !slices.Contains(gone, asked.Text) {
					t.Errorf("%s was missed", command)
				}
			})
		}
	})
}

func eachCommand(node parse.Node, visit func(*parse.CommandNode)) {
	var below []parse.Node
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			below = n.Nodes
		}
	case *parse.PipeNode:
		for i := 0; n != nil && i < len(n.Cmds); i++ {
			visit(n.Cmds[i])
			below = append(below, n.Cmds[i].Args...)
		}
	case *parse.ActionNode:
		below = []parse.Node{n.Pipe}
	case *parse.TemplateNode:
		below = []parse.Node{n.Pipe}
	case *parse.ChainNode:
		below = []parse.Node{n.Node}
	case *parse.IfNode:
		below = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		below = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		below = []parse.Node{n.Pipe, n.List, n.ElseList}
	}
	for _, n := range below {
		eachCommand(n, visit)
	}
}

package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
)

// typeHistory is an object type over all releases.
type typeHistory struct {
	// kind is set for the type of a whole object.
	kind        string
	first, last int
	// fields holds more than one era for a field that changed its type, or came back.
	fields map[string][]fieldEra
}

type fieldEra struct {
	span
	fieldType string
}

func typeHistories(releases []*release) map[string]*typeHistory {
	histories := map[string]*typeHistory{}
	for _, r := range releases {
		for name, fields := range r.types {
			if histories[name] == nil {
				histories[name] = &typeHistory{first: r.minor, fields: map[string][]fieldEra{}}
			}
			h := histories[name]
			for field, fieldType := range fields {
				eras := h.fields[field]
				if n := len(eras) - 1; n >= 0 && eras[n].fieldType == fieldType && eras[n].last == h.last {
					eras[n].last = r.minor
				} else {
					h.fields[field] = append(eras, fieldEra{span{r.minor, r.minor}, fieldType})
				}
			}
			h.last = r.minor
		}
		for kind, name := range r.roots {
			histories[name].kind = kind.String()
		}
	}
	return histories
}

const fieldsHeader = `# %s
# Format 1. Each block is an object type, with its apiVersion/kind if it has one,
# then a line for each field: its name, its type, and the releases that declare it
# where those are fewer than have the type. internal/kube/lifecycle/apis.go says where
# each release's data comes from.
`

func formatFields(releases []*release) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, fieldsHeader, generatedBy)
	histories := typeHistories(releases)
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		out.WriteString("\n" + name)
		if h.kind != "" {
			out.WriteString(" " + h.kind)
		}
		for _, field := range slices.Sorted(maps.Keys(h.fields)) {
			for _, era := range h.fields[field] {
				fmt.Fprintf(&out, "\n\t%s %s", field, era.fieldType)
				if era.span != (span{h.first, h.last}) {
					fmt.Fprintf(&out, " %d-%d", era.first, era.last)
				}
			}
		}
		out.WriteString("\n")
	}
	return out.Bytes()
}

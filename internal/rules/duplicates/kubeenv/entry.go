package kubeenv

import "github.com/chartshim/chartshim/internal/manifest/tree"

// EntryOf reads an item of a container's env.
func EntryOf(item *tree.Node) Entry {
	entry := Entry{Name: item.Get("name").Text(), Value: item.Get("value").Text()}
	if from := item.Get("valueFrom").Clone(); from != nil && entry.Value == "" {
		for _, source := range from.Fields() {
			entry.Optional = source.Take("optional").Value().IsTrue() || entry.Optional
			if divisor := source.Get("divisor").Text(); divisor == "0" || divisor == "1" {
				source.Delete("divisor")
			} else {
				source.Get("divisor").SetText(divisor)
			}
		}
		entry.Source = from.Essence(tree.Defaults{"apiVersion": tree.String("v1"), "containerName": tree.String("")})
	}
	return entry
}

package object

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// ClaimTemplates returns the names of a StatefulSet's volumeClaimTemplates.
func ClaimTemplates(statefulSet *tree.Node) (names []string) {
	for _, name := range statefulSet.All("spec.volumeClaimTemplates[].metadata.name") {
		names = append(names, name.Text())
	}
	return names
}

// DeletesPVCs reports whether a StatefulSet's retention policy for whenDeleted or whenScaled is Delete.
func DeletesPVCs(statefulSet *tree.Node, when string) bool {
	return statefulSet.Get("spec", "persistentVolumeClaimRetentionPolicy", when).Text() == "Delete"
}

// WantsOrdinal reports whether a StatefulSet has a pod of that number.
func WantsOrdinal(statefulSet *tree.Node, ordinal int) bool {
	start, _ := statefulSet.Get("spec", "ordinals", "start").Int()
	return ordinal >= int(start) && ordinal < int(start)+Replicas(statefulSet)
}

// Ordinal returns the number at the end of the name of a StatefulSet's pod or PVC, and the name before it.
func Ordinal(name string) (prefix string, ordinal int) {
	cut := strings.LastIndex(name, "-")
	ordinal, err := strconv.Atoi(name[cut+1:])
	if cut < 0 || err != nil {
		return "", -1
	}
	return name[:cut], ordinal
}

// Claims reports whether a StatefulSet's pods take a PVC of that name.
func Claims(statefulSet *tree.Node, pvc string) bool {
	prefix, _ := Ordinal(pvc)
	template, isOfSet := strings.CutSuffix(prefix, "-"+statefulSet.Get("metadata", "name").Text())
	return isOfSet && slices.Contains(ClaimTemplates(statefulSet), template)
}

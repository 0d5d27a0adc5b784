package upgrade

// Snapshot is what is known of a cluster: its answers, and what takes long to work out from
// them. Plans that share one ask no question twice, so none may follow a write.
type Snapshot struct {
	answers map[Question]Answer
	parsed  map[Question]*live
	patches map[patchSides]helmPatch
	// crds holds those of a chart beside the cluster's, by their text. One operator's can be megabytes.
	crds map[string]chartCRD
}

// NewSnapshot returns a snapshot that knows nothing yet.
func NewSnapshot() *Snapshot {
	return &Snapshot{answers: map[Question]Answer{}, parsed: map[Question]*live{}, patches: map[patchSides]helmPatch{}, crds: map[string]chartCRD{}}
}

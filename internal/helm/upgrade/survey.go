package upgrade

// Survey is what is known of a cluster: its answers, and what takes long to work out from
// them. Plans that share one ask no question twice, so none may follow a write.
type Survey struct {
	answers map[Question]Answer
	parsed  map[Question]*live
	patches map[patchSides]helmPatch
	// crds holds those of a chart beside the cluster's, by their text. One operator's can be megabytes.
	crds map[string]chartCRD
}

// NewSurvey returns a survey that knows nothing yet.
func NewSurvey() *Survey {
	return &Survey{answers: map[Question]Answer{}, parsed: map[Question]*live{}, patches: map[patchSides]helmPatch{}, crds: map[string]chartCRD{}}
}

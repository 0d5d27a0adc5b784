package transforms

// Patch is an entry of kustomize's patches.
type Patch struct {
	// Patch is the text of strategic merge patches, or of a JSON patch.
	Patch string
	// Target may be nil for strategic merge patches, which then name their own objects.
	Target                           *PatchTarget
	AllowNameChange, AllowKindChange bool
	// Optional lets it match nothing, or fail to apply. Otherwise either is [Unfixed].
	Optional bool
}

// PatchTarget selects objects. The first five are regular expressions for a whole value.
type PatchTarget struct {
	Group, Version, Kind, Name, Namespace string
	LabelSelector, AnnotationSelector     string
}

// Image is an entry of kustomize's images, or else a move of all images under a prefix.
type Image struct {
	Name, NewName, NewTag, TagSuffix, Digest string
	// Prefix is a registry, with or without whole steps of a path.
	Prefix, NewPrefix string
	// Optional is as for a Patch.
	Optional bool
}

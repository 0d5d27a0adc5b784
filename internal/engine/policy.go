package engine

// Policy is what the caller knows of the files' place in a deployment.
type Policy struct {
	// MayEmpty lets rules drop every object. Otherwise the last ones stay: given
	// an empty stream, helm upgrade and Argo CD delete everything.
	MayEmpty bool
	// Partial says that other files are deployed with these, so an object that is
	// absent here may still exist.
	Partial bool
	// Matched is Result.Matched of those other files, where they were repaired first.
	Matched []string
	// Except, if set, is asked once about each object, from several goroutines.
	Except func(Ref) Exception
}

// Exception is how one object is treated otherwise than the rules alone would.
type Exception struct {
	// Withheld names rules that may not change it. Instead words each repair that
	// they would have made, as unfixed.
	Withheld []string
	Instead  Rewording
	// MustMove, if set, is why it has to leave its apiVersion, though the target serves that.
	MustMove string
}

// Rewording turns the message of a repair into that of the fault left in place.
type Rewording func(repair string) string

package migrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/engine"
	"github.com/chartshim/chartshim/internal/kube/object"
	"github.com/chartshim/chartshim/internal/manifest/tree"
	"github.com/chartshim/chartshim/internal/plan/snapshot"
)

// liveObjects reads those of an Application's objects that may need a repair, or may scale one that does.
func (a *application) liveObjects(d *Destination) ([]*object.Live, error) {
	listed := a.Root.Get("status", "resources").Items()
	if len(listed) == 0 {
		return a.markedWorkloads(d.Snapshot)
	}
	var refs []engine.Ref
	var hasSynced bool
	for _, entry := range listed {
		ref := refOf(entry)
		// These have no list that is patched by key, and a user may not be allowed to read them.
		if !object.IDOf(ref, "").Is("Secret", "ConfigMap", object.CRD) {
			refs, hasSynced = append(refs, ref), hasSynced || entry.Get("status").Text() != "OutOfSync"
		}
	}
	snapshot.Map(refs, func(ref engine.Ref) *object.Live { live, _ := d.Snapshot.Get(ref); return live })
	var lives []*object.Live
	for _, ref := range refs {
		switch live, failure := d.Snapshot.Get(ref); {
		case live != nil:
			lives = append(lives, live)
		case failure != nil && object.IDOf(ref, "").Group == "": // a custom resource's lists are replaced whole
			return nil, fmt.Errorf("cannot read %s/%s, so its repairs are unknown: %w", ref.Kind, ref.Name, failure.Err())
		}
	}
	if a.destination() != "" && len(refs) > 0 && len(lives) == 0 && (hasSynced || a.Root.Get("status", "history").Len() > 0) {
		return nil, errors.New("none of its objects is in the cluster of --destination-context; name the context of " + a.destination())
	}
	return lives, nil
}

func refOf(entry *tree.Node) engine.Ref {
	return engine.Ref{
		APIVersion: strings.TrimPrefix(entry.Get("group").Text()+"/"+entry.Get("version").Text(), "/"),
		Kind:       entry.Get("kind").Text(), Namespace: entry.Get("namespace").Text(), Name: entry.Get("name").Text(),
	}
}

// markedWorkloads is for an Application that lists no objects: it may be new, or only not compared yet.
func (a *application) markedWorkloads(cluster *snapshot.Snapshot) ([]*object.Live, error) {
	var lives []*object.Live
	for _, kind := range [][2]string{{"apps/v1", "Deployment"}, {"apps/v1", "StatefulSet"}, {"apps/v1", "DaemonSet"}, {"batch/v1", "CronJob"}, {"batch/v1", "Job"}} {
		found, failure := cluster.List(kind[0], kind[1], a.Root.Get("spec", "destination", "namespace").Text())
		if failure != nil {
			return nil, fmt.Errorf("its status lists no objects, and its %ss cannot be listed: %w", kind[1], failure.Err())
		}
		lives = append(lives, found...)
	}
	return slices.DeleteFunc(lives, func(live *object.Live) bool { return !a.tracks(live) || live.Controller() != "" }), nil
}

package release

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
)

// CheckQuota fails where the backups of some records, and a new revision if one
// follows, would not all fit. A dry run shows only that one more object does.
func (r *Release) CheckQuota(ctx context.Context, records []*Record, addsRevision bool) error {
	quotas, err := r.store.client.List(ctx, "/api/v1/namespaces/"+r.store.namespace+"/resourcequotas", "")
	if err != nil || len(quotas) == 0 {
		return nil //nolint:nilerr // a user who may not read quotas is left with the dry run
	}
	var backups, needed int64
	for _, record := range records {
		if original, err := r.original(ctx, record); err == nil && original == nil {
			backups++
		}
	}
	if needed = backups; addsRevision {
		needed++
	}
	resource := corev1.ResourceName(path.Base(r.store.path))
	for _, text := range quotas {
		var quota corev1.ResourceQuota
		_ = json.Unmarshal(text, &quota) // one that cannot be read limits nothing here
		for _, name := range []corev1.ResourceName{resource, "count/" + resource} {
			hard, limited := quota.Status.Hard[name]
			if used := quota.Status.Used[name]; limited && backups > 0 && used.Value()+needed > hard.Value() {
				return fmt.Errorf("nothing was changed: release %s needs a repair, and ResourceQuota %s has no room for its backup: raise %s to %d",
					r.Name, quota.Name, name, used.Value()+needed)
			}
		}
	}
	return nil
}

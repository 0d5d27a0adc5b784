package release

import (
	"cmp"
	"slices"
)

// History is a release's revisions, oldest first. Its methods choose among them
// as Helm does, and return nil where there is none.
type History []*Record

// Last is the newest revision: what a rollback and an uninstall start from.
func (h History) Last() *Record {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1]
}

// Get returns a revision by its number.
func (h History) Get(revision int) *Record {
	if i := slices.IndexFunc(h, func(r *Record) bool { return r.Revision == revision }); i >= 0 {
		return h[i]
	}
	return nil
}

// Installed is false where `helm upgrade --install` would install.
func (h History) Installed() bool { return len(h) > 0 && h.Last().Status != "uninstalled" }

// UpgradeBase is the revision that an upgrade is compared against.
func (h History) UpgradeBase() *Record {
	if deployed := h.newest("deployed"); deployed != nil {
		return deployed
	}
	if last := h.Last(); last != nil && (last.Status == "failed" || last.Status == "superseded") {
		return last
	}
	return nil
}

// Fallback is the revision to which a failed atomic upgrade rolls back.
func (h History) Fallback() *Record { return h.newest("deployed", "superseded") }

// Unblocking is the revision to roll back to, to free a release whose last operation never ended. An uninstall would delete its PVCs.
func (h History) Unblocking() int { return cmp.Or(h.Fallback(), h.Last()).Revision }

// MaybeLive returns the revisions of which something may be in the cluster: the
// deployed one, and the failures since.
func (h History) MaybeLive() History { return h[max(0, slices.Index(h, h.newest("deployed"))):] }

func (h History) newest(statuses ...string) *Record {
	for _, record := range slices.Backward(h) {
		if slices.Contains(statuses, record.Status) {
			return record
		}
	}
	return nil
}

// Pending reports whether Helm is working on the release, or was when it died.
func (h History) Pending() bool { return len(h) > 0 && h.Last().pending() }

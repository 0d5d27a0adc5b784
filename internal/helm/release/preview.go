package release

import (
	"encoding/json"

	"github.com/chartshim/chartshim/internal/kube/cluster"
)

// Preview returns rewrites for a proxy, through which Helm sees a record as if it
// had been rewritten. It lets a dry run get past the record with no write.
func (r *Release) Preview(record *Record, content Content) (func(path string) cluster.Rewrite, error) {
	preview, err := record.withContent(content)
	if err != nil {
		return nil, err
	}
	name := record.storage.Metadata.Name
	one := func(body []byte) ([]byte, error) {
		h, err := parseStorage(r.store.kind, body)
		if err != nil || h.Metadata.Name != name {
			return body, err
		}
		return json.Marshal(with(h.fields, "data", preview["data"]))
	}
	all := func(body []byte) ([]byte, error) {
		var list fields
		var items []json.RawMessage
		if err := json.Unmarshal(body, &list); err != nil {
			return nil, err
		}
		err := json.Unmarshal(list["items"], &items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = one(items[i])
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(with(list, "items", items))
	}
	rewrites := map[string]cluster.Rewrite{r.store.path: all, r.store.path + "/" + name: one}
	return func(path string) cluster.Rewrite { return rewrites[path] }, nil
}

package cluster

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Coming are resources that discovery is to list before their CRDs exist. Each names its group and version.
type Coming []metav1.APIResource

// rewriteOf returns nil for a path that lists none of them.
func (c Coming) rewriteOf(path string) Rewrite {
	if path == "/apis" && len(c) > 0 {
		return c.addGroups
	}
	if listed := c.at(path); len(listed) > 0 {
		return listed.addResources
	}
	return nil
}

func (c Coming) at(path string) Coming {
	return slices.DeleteFunc(slices.Clone(c), func(r metav1.APIResource) bool { return path != "/apis/"+r.Group+"/"+r.Version })
}

func (c Coming) addGroups(body []byte) ([]byte, error) {
	var list metav1.APIGroupList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	for _, r := range c {
		version := metav1.GroupVersionForDiscovery{GroupVersion: r.Group + "/" + r.Version, Version: r.Version}
		switch i := slices.IndexFunc(list.Groups, func(group metav1.APIGroup) bool { return group.Name == r.Group }); {
		case i < 0:
			list.Groups = append(list.Groups, metav1.APIGroup{Name: r.Group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version})
		case !slices.Contains(list.Groups[i].Versions, version):
			list.Groups[i].Versions = append(list.Groups[i].Versions, version)
		}
	}
	return json.Marshal(list)
}

// addResources is for those of one version. body is nil where the server lacks that.
func (c Coming) addResources(body []byte) ([]byte, error) {
	list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: c[0].Group + "/" + c[0].Version}
	if body != nil {
		if err := json.Unmarshal(body, &list); err != nil {
			return nil, err
		}
	}
	list.APIResources = append(list.APIResources, c...)
	return json.Marshal(list)
}

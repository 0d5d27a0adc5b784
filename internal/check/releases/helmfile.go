package releases

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

const viaHelmfile = "pipe `helmfile template` into `chartshim check -`"

// IsHelmfile goes by the names that helmfile looks for.
func IsHelmfile(path string) bool {
	name := strings.TrimSuffix(filepath.Base(path), ".gotmpl")
	stem := strings.TrimSuffix(strings.TrimSuffix(name, ".yaml"), ".yml")
	return stem != name && (stem == "helmfile" || filepath.Base(filepath.Dir(path)) == "helmfile.d")
}

// IsTemplated reports whether a helmfile has template code outside its comment lines.
func IsTemplated(text []byte) bool {
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte("{{")) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return true
		}
	}
	return false
}

// OfHelmfile returns the releases of a helmfile in dir, given as text and as documents.
func OfHelmfile(dir string, text []byte, documents []*tree.Node) []*Release {
	if IsTemplated(text) {
		return []*Release{{Label: "the helmfile", Unchecked: errors.New("it is a template; " + viaHelmfile)}}
	}
	var found []*Release
	all := tree.List(documents...)
	for _, field := range []string{"bases", "helmfiles"} {
		if len(all.All("[]."+field+"[]")) > 0 {
			found = append(found, &Release{Label: "what it names in " + field, Unchecked: errors.New("that is not followed; " + viaHelmfile)})
		}
	}
	for _, entry := range all.All("[].releases[]") {
		if installed, given := entry.Get("installed").Bool(); installed || !given {
			found = append(found, declare("release "+entry.Get("name").Text(), func(r *Release) error {
				return r.readHelmfile(entry, dir, all.All("[].repositories[]"))
			}))
		}
	}
	return found
}

func (r *Release) readHelmfile(entry *tree.Node, dir string, repositories []*tree.Node) error {
	r.Name, r.Namespace = entry.Get("name").Text(), entry.Get("namespace").Text()
	r.SkipSchema = entry.Get("skipSchemaValidation").IsTrue()
	chart, version := entry.Get("chart").Text(), entry.Get("version").Text()
	alias, name, _ := strings.Cut(chart, "/")
	switch i := slices.IndexFunc(repositories, func(n *tree.Node) bool { return n.Get("name").Text() == alias }); {
	case IsChart(from(dir, chart)):
		r.Chart.Path = from(dir, chart)
	case strings.HasPrefix(chart, "oci://"):
		r.Chart = Chart{Name: chart, Version: version}
	case i < 0:
		return errors.New("its chart is neither a chart here nor in one of the file's repositories; " + viaHelmfile)
	default:
		r.Chart = Chart{Repository: repositories[i].Get("url").Text(), Name: name, Version: version}
		if repositories[i].Get("oci").IsTrue() {
			r.Chart.Repository = "oci://" + strings.TrimPrefix(r.Chart.Repository, "oci://")
		}
	}
	for _, field := range []string{"secrets", "inherit", "condition", "dependencies", "jsonPatches", "strategicMergePatches", "transformers", "postRenderer"} {
		if entry.Get(field) != nil {
			return fmt.Errorf("only helmfile can work out its %s; %s", field, viaHelmfile)
		}
	}
	for _, values := range entry.Get("values").Items() {
		if values.IsMap() {
			merge(r.Values, values)
		} else if strings.HasSuffix(values.Text(), ".gotmpl") {
			return fmt.Errorf("%s is a template; %s", values.Text(), viaHelmfile)
		} else if err := r.addFile(dir, values.Text()); err != nil {
			return err
		}
	}
	for field, into := range map[string]*[]string{"set": &r.Set.Set, "setString": &r.Set.SetString} {
		for _, set := range entry.Get(field).Items() {
			name, value := set.Get("name").Text(), set.Get("value").Text()
			if list := set.Get("values"); list != nil {
				value = "{" + strings.Join(list.Texts(), ",") + "}"
			}
			if file := set.Get("file").Text(); file != "" {
				r.Set.SetFile = append(r.Set.SetFile, setArgument(name, from(dir, file)))
			} else {
				*into = append(*into, setArgument(name, value))
			}
		}
	}
	return nil
}

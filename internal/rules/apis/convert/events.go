package convert

import (
	"strings"
	"time"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// eventFromV1beta1 moves the fields kept from core events to their successors, as
// v1 refuses them in a new event.
func eventFromV1beta1(c *Changes, root *tree.Node) {
	if at := firstKey(root, "deprecatedSource", "deprecatedFirstTimestamp", "deprecatedLastTimestamp", "deprecatedCount"); at != nil {
		source := root.Take("deprecatedSource").Value()
		first := microTime(root.Take("deprecatedFirstTimestamp").Value())
		last := microTime(root.Take("deprecatedLastTimestamp").Value())
		count, _ := root.Take("deprecatedCount").Value().Int()

		root.Default("reportingController", source.Get("component"))
		root.Default("reportingInstance", source.Get("host"))
		root.Default("eventTime", first)
		if count > 1 && last != nil {
			root.Default("series", tree.Map(tree.F("count", tree.Int(count)), tree.F("lastObservedTime", last)))
		}
		if isUnset(source) && first == nil && last == nil && count == 0 {
			c.did(at, "dropped the empty deprecated fields")
		} else {
			c.lost(at, "the deprecated source, timestamps and count are gone, and fill reportingController, reportingInstance, eventTime and series where those were empty")
		}
	}
	c.drop(root.Get("series"), "state")

	var missing []string
	for _, key := range []string{"eventTime", "reportingController", "reportingInstance", "action", "reason", "type"} {
		if isUnset(root.Get(key)) {
			missing = append(missing, key)
		}
	}
	if missing != nil {
		c.fail("v1 demands %s, which cannot be derived: add that", strings.Join(missing, ", "))
	} else if kind := root.Get("type").Text(); kind != "Normal" && kind != "Warning" {
		c.fail("v1 refuses the type %q: make it Normal or Warning", kind)
	}
}

func microTime(timestamp *tree.Node) *tree.Node {
	parsed, err := time.Parse(time.RFC3339, timestamp.Text())
	if err != nil {
		return nil
	}
	return tree.String(parsed.Format("2006-01-02T15:04:05.000000Z07:00"))
}

package cluster

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/chartshim/chartshim/capabilities"
)

// VersionRewrite returns what makes the server's version read as target's, which
// semver takes for a release, with a numeric minor. It is nil where that is so already.
// The cluster has to have been discovered.
func (c *Client) VersionRewrite(target *capabilities.Target) Rewrite {
	minor := strconv.Itoa(target.Minor())
	if c.version.GitVersion == target.KubeVersion() && c.version.Major == "1" && c.version.Minor == minor {
		return nil
	}
	return func(body []byte) ([]byte, error) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(body, &fields) != nil || fields == nil {
			return nil, errors.New("the cluster's version is not a JSON object")
		}
		for key, value := range map[string]string{"gitVersion": target.KubeVersion(), "major": "1", "minor": minor} {
			fields[key] = json.RawMessage(strconv.Quote(value))
		}
		return json.Marshal(fields)
	}
}

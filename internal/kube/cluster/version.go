package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/chartshim/chartshim/capabilities"
)

// VersionPath is where a server tells its version.
const VersionPath = "/version"

// VersionRewrite returns what makes the server's version read as target's, which
// semver takes for a release, with a numeric minor. It is nil where that is so already.
func (c *Client) VersionRewrite(ctx context.Context, target *capabilities.Target) (Rewrite, error) {
	answer, err := c.Get(ctx, VersionPath)
	if err != nil {
		return nil, fmt.Errorf("ask the cluster for its version: %w", err)
	}
	var said struct{ GitVersion, Major, Minor string }
	if err := json.Unmarshal(answer, &said); err != nil {
		return nil, fmt.Errorf("the cluster's version: %w", err)
	}
	minor := strconv.Itoa(target.Minor())
	if said.GitVersion == target.KubeVersion() && said.Major == "1" && said.Minor == minor {
		return nil, nil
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
	}, nil
}

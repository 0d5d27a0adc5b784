package convert

import (
	"slices"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// exactFields moved from a device request to its field exactly.
var exactFields = []string{
	"deviceClassName", "selectors", "allocationMode", "count", "adminAccess", "tolerations", "capacity", "derivedAttributes",
}

func devicesFromV1alpha3(c *Changes, root *tree.Node) {
	for _, path := range []string{"spec.controller", "spec.spec.controller", "spec.suitableNodes"} {
		if slices.ContainsFunc(root.All(path), func(value *tree.Node) bool { return !isUnset(value) }) {
			c.fail("%s needs allocation by a driver's own controller, which 1.32 removed: use a driver that publishes ResourceSlices", path)
		}
	}
	for _, quantity := range root.All("spec.devices[].basic.capacity.*") {
		if quantity.IsScalar() {
			value := quantity.Clone()
			*quantity = *tree.Map(tree.F("value", value))
			c.did(value, "moved each capacity under value")
		}
	}
}

func devicesFromV1beta1(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	switch c.kind {
	case "ResourceClaim":
		nestExactRequests(c, spec)
	case "ResourceClaimTemplate":
		nestExactRequests(c, spec.Get("spec"))
	case "ResourceSlice":
		flattenDevices(c, spec)
	}
}

func nestExactRequests(c *Changes, claim *tree.Node) {
	for _, request := range claim.All("devices.requests[]") {
		at := firstKey(request, exactFields...)
		if at == nil {
			continue
		}
		c.did(at, "moved each request's device class and count under exactly")
		for _, key := range exactFields {
			field := takeSet(request, key)
			// Beside firstAvailable, a zero value stood for an absent field.
			if value := field.Value(); isUnset(value) || value.Canonical() == "0" {
				continue
			}
			switch current := request.Get("exactly", key); {
			case c.bumped && !isUnset(request.Get("firstAvailable")):
				c.disagree(at, key, "firstAvailable")
			case c.bumped && current != nil:
				c.overrule(field.Value(), current, key, "exactly."+key)
			default:
				request.Ensure("exactly").Put(field)
			}
		}
	}
}

func flattenDevices(c *Changes, slice *tree.Node) {
	for _, device := range slice.All("devices[]") {
		if at := device.Key("basic"); at != nil {
			c.hoistUnlessGiven(device, "basic")
			c.did(at, "moved each device's fields out of basic")
		}
	}
	// These became pointers, whose zero values are refused.
	for _, key := range []string{"nodeName", "allNodes"} {
		if value := slice.Get(key); value != nil && (isUnset(value) || value.Canonical() == "false" && !value.IsString()) {
			slice.Delete(key)
			c.did(value, "dropped the empty %s", key)
		}
	}
}

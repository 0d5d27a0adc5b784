package capabilities

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// version is a Kubernetes version, in the parts that semver gives it.
type version struct {
	minor, patch      int
	prerelease, build string
}

// noBuild stands in for the build metadata of a version that had none, so that
// its pre-release part keeps the hyphen that charts look for, as in "-eks".
const noBuild = "build"

// longestVersion is the most that the semver library, and so Helm, reads.
const longestVersion = 256

var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		number = `(0|[1-9]\d{0,5})`
		word   = `[0-9A-Za-z_-]+`
		words  = word + `(?:\.` + word + `)*`
	)
	// The last choice is build metadata that lost its "+", as in 1.30.11IKS.
	return regexp.MustCompile(`^[vV]?` + number + `\.` + number + `(?:\.` + number + `)?` +
		`(?:(?:-(` + words + `))?(?:\+(` + words + `)?)?|(_` + words + `|[A-Za-z]` + words + `))$`)
})

func parseVersion(text string) (version, error) {
	const examples = "give one such as 1.34, v1.34.3 or v1.34.3-eks-a5565ad"
	text = strings.TrimSpace(text)
	match := versionPattern().FindStringSubmatch(text)
	// Letters straight after the minor are a typo, as in 1.3o, unless they name a vendor.
	if match == nil || match[3] == "" && match[6] != "" && vendorOf(match[6]) == "" {
		return version{}, fmt.Errorf("%.60q is not a Kubernetes version; %s", text, examples)
	}
	if match[1] != "1" {
		return version{}, fmt.Errorf("%.60q is not a Kubernetes version, which starts with 1 (`kubectl version` prints your server's); %s", text, examples)
	}

	var v version
	v.minor, _ = strconv.Atoi(match[2])
	v.patch, _ = strconv.Atoi(match[3]) // an absent patch is 0
	// Semver has no underscore.
	v.prerelease = strings.ReplaceAll(match[4], "_", "-")
	v.build = strings.ReplaceAll(match[5]+strings.TrimPrefix(match[6], "_"), "_", "-")
	if moved, ok := strings.CutPrefix(v.build, noBuild+"-"); ok && v.prerelease == "" && moved != "" && moved[0] != '.' {
		v.prerelease, v.build = moved, "" // it was normalized before
	}
	if len(v.normalized()) > longestVersion {
		return version{}, fmt.Errorf("%.60q is too long for a Kubernetes version; %s", text, examples)
	}
	return v, nil
}

func (v version) release() string { return fmt.Sprintf("v1.%d.%d", v.minor, v.patch) }

// reported is the version as its server says it.
func (v version) reported() string {
	return v.release() + prefixed("-", v.prerelease) + prefixed("+", v.build)
}

// normalized moves the pre-release part behind the build metadata. Semver
// constraints such as ">=1.25.0" then pass, and charts still find their vendor:
// https://github.com/helm/helm/issues/31423
func (v version) normalized() string {
	if v.prerelease != "" && v.build == "" {
		v.build = noBuild
	}
	return v.release() + prefixed("+", v.build) + prefixed("-", v.prerelease)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// vendors are the names that distributions put in their versions.
var vendors = []string{
	"aks", "aliyun", "cce", "do", "eks", "gke", "iks", "k0s", "k3s", "mirantis", "oke", "rancher", "rke2", "tke", "vke", "vmware",
}

// vendorOf finds a vendor's name in a version, alone or before its own
// numbering, as in k3s1 and rke2r1.
func vendorOf(text string) string {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("-+._", r) }) {
		if isCommit := len(word) >= 7 && strings.Trim(word, "0123456789abcdef") == ""; isCommit {
			continue
		}
		for _, vendor := range vendors {
			if rest, ok := strings.CutPrefix(word, vendor); ok && strings.Trim(rest, "r0123456789") == "" {
				return vendor
			}
		}
	}
	return ""
}

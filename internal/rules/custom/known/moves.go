package known

import (
	"slices"
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// Each move was checked against its project's CRDs of both versions, and its
// changes against that project's conversion code, where it had any.
var moves = slices.Concat(externalSecrets, traefik, gatewayAPI, certManager, flux, istio, karpenter)

// step is a move within a group. kinds are parted by spaces.
func step(group, from, to, kinds, link string, changes ...change) move {
	return move{from: group + "/" + from, to: group + "/" + to, kinds: strings.Fields(kinds), link: link, changes: changes}
}

const (
	secretsGroup   = "external-secrets.io"
	secretsV1beta1 = "https://external-secrets.io/latest/guides/v1beta1/"
	secretsV1      = "https://github.com/external-secrets/external-secrets/releases/tag/v0.17.0"
)

var oldTemplateEngine = when("target.template.engineVersion", "^v1$", refuse("engineVersion v1 of the template is gone: rewrite the template for v2"))

var externalSecrets = []move{
	step(secretsGroup, "v1alpha1", "v1beta1", "ExternalSecret", secretsV1beta1, in("spec",
		in("dataFrom[]",
			rename("key", "extract.key"), rename("property", "extract.property"), rename("version", "extract.version"),
			drop("conversionStrategy", "the project's own conversion dropped too")),
		oldTemplateEngine,
		unless("target.template.engineVersion", suspect("target.template", "was run by engine v1, and is now run by v2, which has other functions")))),
	step(secretsGroup, "v1alpha1", "v1beta1", "SecretStore ClusterSecretStore", secretsV1beta1,
		gone("spec.provider.kubernetes.auth.serviceAccount.serviceAccount", "put its fields one level up")),
	step(secretsGroup, "v1beta1", "v1", "ExternalSecret", secretsV1, in("spec", oldTemplateEngine)),
	step(secretsGroup, "v1beta1", "v1", "ClusterExternalSecret", secretsV1, in("spec.externalSecretSpec", oldTemplateEngine)),
	step(secretsGroup, "v1beta1", "v1", "SecretStore ClusterSecretStore", secretsV1,
		suspect("spec.provider.alibaba", "is gone from later releases"), suspect("spec.provider.device42", "is gone from later releases")),
}

func traefikMove(kinds string, changes ...change) move {
	return move{
		from: "traefik.containo.us/v1alpha1", to: "traefik.io/v1alpha1", kinds: strings.Fields(kinds),
		link: "https://doc.traefik.io/traefik/migrate/v2-to-v3-details/", changes: changes,
	}
}

// traefikV2Syntax matches a rule that Traefik 3 reads otherwise, or not at all: one with
// a matcher that is gone, a placeholder, several values for one matcher, or key=value.
const traefikV2Syntax = `(?i)\b(Headers|HeadersRegexp|HostHeader|HostRegexp|HostSNIRegexp)\s*\(|\{|` +
	"[`\"]\\s*,|" + `\bQuery\s*\([^)]*=`

const removedInTraefik3 = "was removed from Traefik 3"

// The old group went with Traefik 3, so a move is also one to that release.
var traefik = []move{
	traefikMove("IngressRoute IngressRouteTCP", in("spec.routes[]", when("match", traefikV2Syntax, fill("syntax", tree.String("v2"))))),
	traefikMove("Middleware", in("spec",
		suspect("headers.sslRedirect", removedInTraefik3), suspect("headers.sslTemporaryRedirect", removedInTraefik3),
		suspect("headers.sslHost", removedInTraefik3), suspect("headers.sslForceHost", removedInTraefik3),
		suspect("headers.featurePolicy", removedInTraefik3), suspect("forwardAuth.tls.caOptional", removedInTraefik3),
		suspect("stripPrefix.forceSlash", removedInTraefik3), suspect("contentType", "now only switches detection on"))),
	traefikMove("TLSOption", suspect("spec.preferServerCipherSuites", removedInTraefik3)),
	traefikMove("IngressRouteUDP MiddlewareTCP ServersTransport TLSStore TraefikService"),
}

const (
	gatewayGroup    = "gateway.networking.k8s.io"
	gatewayVersions = "https://gateway-api.sigs.k8s.io/concepts/versioning/"
)

var gatewayAPI = []move{
	step(gatewayGroup, "v1alpha2", "v1beta1", "GatewayClass Gateway HTTPRoute ReferenceGrant", gatewayVersions),
	step(gatewayGroup, "v1beta1", "v1", "GatewayClass Gateway HTTPRoute ReferenceGrant", gatewayVersions),
	step(gatewayGroup, "v1alpha2", "v1", "GRPCRoute TCPRoute UDPRoute", gatewayVersions),
	step(gatewayGroup, "v1alpha2", "v1alpha3", "TLSRoute", gatewayVersions, unless("spec.hostnames[]", refuse("spec.hostnames is now required"))),
	step(gatewayGroup, "v1alpha2", "v1alpha3", "BackendTLSPolicy", "https://github.com/kubernetes-sigs/gateway-api/releases/tag/v1.1.0", in("spec",
		gone("targetRef.namespace", "put the policy in its target's namespace"),
		prepend("targetRef", "targetRefs"), rename("tls", "validation"),
		in("validation", rename("caCertRefs", "caCertificateRefs"), rename("wellKnownCACerts", "wellKnownCACertificates")))),
	step(gatewayGroup, "v1alpha3", "v1", "BackendTLSPolicy TLSRoute", gatewayVersions),
}

const (
	certGroup    = "cert-manager.io"
	certVersions = "https://cert-manager.io/docs/releases/upgrading/remove-deprecated-apis/"
)

var certManager = []move{
	{
		from: "certmanager.k8s.io/v1alpha1", to: certGroup + "/v1alpha2", kinds: []string{"Certificate", "Issuer", "ClusterIssuer"},
		link: "https://cert-manager.io/docs/releases/upgrading/upgrading-0.10-0.11/",
		changes: []change{
			gone("spec.acme.config", "give the issuer solvers"), gone("spec.acme.http01", "use solvers"), gone("spec.acme.dns01", "use solvers"),
			doubt("cert-manager had no conversion between these groups, and annotations of the old one no longer work"),
		},
	},
	step(certGroup, "v1alpha2", "v1alpha3", "Certificate", certVersions, in("spec", rename("organization", "subject.organizations"))),
	step(certGroup, "v1alpha3", "v1beta1", "Certificate", certVersions, in("spec",
		respell("keyAlgorithm", "^rsa$", "RSA"), respell("keyAlgorithm", "^ecdsa$", "ECDSA"), respell("keyEncoding", "^pkcs", "PKCS"),
		rename("keyAlgorithm", "privateKey.algorithm"), rename("keyEncoding", "privateKey.encoding"), rename("keySize", "privateKey.size"))),
	step(certGroup, "v1beta1", "v1", "Certificate", certVersions, in("spec", rename("emailSANs", "emailAddresses"), rename("uriSANs", "uris"))),

	step(certGroup, "v1alpha2", "v1alpha3", "CertificateRequest Issuer ClusterIssuer", certVersions),
	step(certGroup, "v1alpha3", "v1beta1", "CertificateRequest", certVersions, in("spec", rename("csr", "request"))),
	step(certGroup, "v1alpha3", "v1beta1", "Issuer ClusterIssuer", certVersions,
		in("spec.acme.solvers[].dns01", rename("acmedns", "acmeDNS"), rename("azuredns", "azureDNS"), rename("clouddns", "cloudDNS"))),
	step(certGroup, "v1beta1", "v1", "CertificateRequest Issuer ClusterIssuer", certVersions),
}

// fluxStep is a move of the API of one of Flux's controllers, whose changelog tells of it.
func fluxStep(controller, from, to, kinds string, changes ...change) move {
	group, _, _ := strings.Cut(controller, "-")
	return step(group+".toolkit.fluxcd.io", from, to, kinds, "https://github.com/fluxcd/"+controller+"-controller/blob/main/CHANGELOG.md", changes...)
}

var (
	dropAccessFrom = drop("spec.accessFrom", "was never implemented")
	oldPatches     = []change{gone("patchesStrategicMerge[]", "use patches"), gone("patchesJson6902[]", "use patches"),
		drop("patchesStrategicMerge", "was empty"), drop("patchesJson6902", "was empty")}
)

var flux = []move{
	fluxStep("source", "v1beta1", "v1beta2", "GitRepository HelmRepository HelmChart Bucket"),
	fluxStep("source", "v1beta2", "v1", "GitRepository", dropAccessFrom, drop("spec.gitImplementation", "has no choice left but go-git")),
	fluxStep("source", "v1beta2", "v1", "HelmChart", dropAccessFrom, in("spec", prepend("valuesFile", "valuesFiles"))),
	fluxStep("source", "v1beta2", "v1", "Bucket", dropAccessFrom),
	fluxStep("source", "v1beta2", "v1", "HelmRepository OCIRepository"),

	fluxStep("kustomize", "v1beta1", "v1beta2", "Kustomization"),
	fluxStep("kustomize", "v1beta2", "v1", "Kustomization", in("spec", oldPatches...), drop("spec.validation", "has been unused since v1beta2")),

	fluxStep("helm", "v2beta1", "v2beta2", "HelmRelease"),
	fluxStep("helm", "v2beta2", "v2", "HelmRelease",
		in("spec.chart.spec", prepend("valuesFile", "valuesFiles")), in("spec.postRenderers[].kustomize", oldPatches...)),

	fluxStep("notification", "v1beta1", "v1beta2", "Alert Provider Receiver"),
	fluxStep("notification", "v1beta2", "v1beta3", "Alert Provider"),
	fluxStep("notification", "v1beta2", "v1", "Receiver"),

	fluxStep("image-reflector", "v1beta1", "v1beta2", "ImagePolicy"),
	fluxStep("image-reflector", "v1beta1", "v1beta2", "ImageRepository",
		unless("spec.provider", unless("spec.secretRef", when("spec.image", `\.amazonaws\.com/|\.azurecr\.io/|gcr\.io/|\.pkg\.dev/`,
			doubt("a login to a cloud's registry now needs spec.provider, not a flag of the controller"))))),
	fluxStep("image-reflector", "v1beta2", "v1", "ImagePolicy ImageRepository"),
	fluxStep("image-automation", "v1beta1", "v1beta2", "ImageUpdateAutomation"),
	fluxStep("image-automation", "v1beta2", "v1", "ImageUpdateAutomation",
		when("spec.git.commit.messageTemplate", `\.Updated\b|\.Changed\.ImageResult\b`,
			doubt("spec.git.commit.messageTemplate uses a field that is gone, so commits fail until it uses .Changed"))),
}

const (
	istioV1         = "https://istio.io/latest/blog/2024/v1-apis/"
	istioNetworking = "DestinationRule Gateway ServiceEntry Sidecar VirtualService WorkloadEntry WorkloadGroup"
)

var istio = []move{
	step("networking.istio.io", "v1alpha3", "v1beta1", istioNetworking, istioV1),
	step("networking.istio.io", "v1beta1", "v1", istioNetworking, istioV1),
	step("security.istio.io", "v1beta1", "v1", "AuthorizationPolicy PeerAuthentication RequestAuthentication", istioV1),
	step("telemetry.istio.io", "v1alpha1", "v1", "Telemetry", istioV1),
}

const (
	karpenterV1beta1 = "https://karpenter.sh/v1.0/upgrading/v1beta1-migration/"
	karpenterV1      = "https://karpenter.sh/v1.0/upgrading/v1-migration/"
)

var karpenter = []move{
	{from: "karpenter.sh/v1alpha5", to: "karpenter.sh/v1beta1", kinds: []string{"Provisioner"}, successor: "NodePool", link: karpenterV1beta1},
	{from: "karpenter.k8s.aws/v1alpha1", to: "karpenter.k8s.aws/v1beta1", kinds: []string{"AWSNodeTemplate"}, successor: "EC2NodeClass", link: karpenterV1beta1},
	step("karpenter.sh", "v1beta1", "v1", "NodePool", karpenterV1, in("spec",
		gone("template.spec.kubelet", "it belongs to the node class now"),
		in("template.spec.nodeClassRef",
			respell("apiVersion", "/.*", ""), rename("apiVersion", "group"),
			when("kind", "^EC2NodeClass$", fill("group", tree.String("karpenter.k8s.aws"))),
			when("group", `^karpenter\.k8s\.aws$`, fill("kind", tree.String("EC2NodeClass")))),
		unless("template.spec.nodeClassRef.group", refuse("spec.template.spec.nodeClassRef now needs a group")),
		unless("template.spec.nodeClassRef.kind", refuse("spec.template.spec.nodeClassRef now needs a kind")),
		rename("disruption.expireAfter", "template.spec.expireAfter"),
		in("disruption",
			respell("consolidationPolicy", "^WhenUnderutilized$", "WhenEmptyOrUnderutilized"), fill("consolidateAfter", tree.String("0s"))),
		doubt("a node that expires is now drained at once, with no wait for its replacement"))),
	step("karpenter.k8s.aws", "v1beta1", "v1", "EC2NodeClass", karpenterV1, in("spec",
		when("amiFamily", "^Ubuntu$", refuse("spec.amiFamily Ubuntu is gone: use AL2 or Custom, and select the images")),
		unless("amiSelectorTerms[]", latestAMI("AL2"), latestAMI("AL2023"), latestAMI("Bottlerocket"), latestAMI("Windows2019"), latestAMI("Windows2022")),
		unless("amiSelectorTerms[]", refuse("spec.amiSelectorTerms is now required")),
		fill("metadataOptions.httpPutResponseHopLimit", tree.Int(2)))),
}

// latestAMI writes out the images that a family stood for.
func latestAMI(family string) change {
	alias := tree.Map(tree.F("alias", tree.String(strings.ToLower(family)+"@latest")))
	return when("amiFamily", "^"+family+"$", fill("amiSelectorTerms", tree.List(alias)))
}

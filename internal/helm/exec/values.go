package exec

import (
	"bytes"
	"context"
	"io"
)

const valuesFlags = "values set set-file set-json set-literal set-string"

// TakesStoredValues reports whether an upgrade starts from the values of the release.
func (l Line) TakesStoredValues() bool {
	return l.Command == "upgrade" && !l.On("reset-values") && (l.On("reuse-values", "reset-then-reuse-values") || len(l.Only(valuesFlags)) == 0)
}

// RenderUnparsed returns the output of a line's templates, also where that is no YAML. It is empty if they fail.
func (h *Helm) RenderUnparsed(ctx context.Context, line Line, isUpgrade bool, flags ...Argument) []byte {
	operands := append([]string{"release-name"}, line.Operands()...)
	name := Operand(operands[len(operands)-2])
	template := Line{Command: "template", arguments: line.Only(valuesFlags + " namespace kubeconfig kube-context kube-version api-versions skip-schema-validation")}
	if isUpgrade {
		template = template.With(Flag("is-upgrade", "true"))
	}
	if isUpgrade && line.TakesStoredValues() {
		get := Line{Command: "get", arguments: line.Only(clusterFlags + " namespace " + insecureFlag)}
		if stored, err := h.Ask(ctx, get.With(Operand("values"), name, Flag("output", "json")).Words()...); err == nil {
			if file, err := h.TempFile("values.json", stored); err == nil {
				template = template.With(Flag("values", file))
			}
		}
	}
	var output bytes.Buffer
	_ = h.Run(ctx, template.With(flags...).With(Flag("debug", "true"), name, Operand(line.Chart())).Words(), &output, io.Discard) // it is known to fail
	return output.Bytes()
}

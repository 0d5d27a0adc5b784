package cluster

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The refusals are worded by the server's own code, and as policies word theirs.
func FuzzRefusalHoldsNoValue(f *testing.F) {
	f.Add("", "")
	f.Add(`a": b`, `\`)
	f.Add("-----BEGIN KEY-----\n", "\n-----END KEY-----\n")
	f.Add("{[(", "<&>é")
	f.Fuzz(func(t *testing.T, before, after string) {
		const mark = "Kq7Z"
		secret := before + mark + after
		if !utf8.ValidString(secret) {
			return // JSON cannot send it
		}
		encoded, env := base64.StdEncoding.EncodeToString([]byte(secret)), corev1.EnvVar{Name: "A", Value: secret}
		told := func(refusal error, sent []byte) string {
			status, _ := errors.AsType[*apierrors.StatusError](withoutValues(refusal, sent))
			return string(must(json.Marshal(status.ErrStatus)))
		}

		// Validation may quote what the request does not hold, such as a live value.
		at := field.NewPath("spec", "env")
		invalid := told(apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "web", field.ErrorList{
			field.Invalid(at, secret, "first reason"), field.Invalid(at, []corev1.EnvVar{env}, "second reason"),
			field.NotSupported(at, secret, []string{"third reason"}), field.Duplicate(at, env), field.NotFound(at, secret),
			field.TypeInvalid(at, secret, "fourth reason"), field.Forbidden(at, "fifth reason\n"+secret),
		}), nil)
		if strings.Contains(invalid, mark) || strings.Count(invalid, " reason") != 5 {
			t.Errorf("a value stayed, or a reason went: %s", invalid)
		}

		for _, sent := range [][]byte{
			must(json.Marshal(corev1.Secret{Data: map[string][]byte{"a": []byte(secret)}})),
			must(json.Marshal(corev1.Secret{StringData: map[string]string{"a": secret}})),
			must(json.Marshal(corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{env}}}}})),
		} {
			denial := fmt.Errorf("denied: %[1]s %[1]s is weak, as are %[1]q, '%[1]s' and %s", secret, must(json.Marshal(env)))
			if !strings.Contains(string(sent), `"env":`) {
				denial = fmt.Errorf("%w, or %s", denial, encoded)
			}
			if text := told(apierrors.NewBadRequest(denial.Error()), sent); strings.Contains(text, mark) || strings.Contains(text, encoded) {
				t.Errorf("a value of %s stayed: %s", sent, text)
			}
		}
	})
}

package render

import (
	"reflect"
	"testing"
)

func TestEachSwitchReachesItsNamesake(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Options]()) {
		if field.Type.Kind() != reflect.Bool || field.Name == "FetchSchemas" {
			continue
		}
		var options Options
		reflect.ValueOf(&options).Elem().FieldByIndex(field.Index).SetBool(true)
		if got := options.internal(); !reflect.ValueOf(got).FieldByName(field.Name).Bool() || got.Ungate {
			t.Errorf("%s gives %+v", field.Name, got)
		}
	}
}

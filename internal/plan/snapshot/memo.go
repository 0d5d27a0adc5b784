package snapshot

import "sync"

// memo keeps one value for each key. Goroutines that want the same one wait for the first.
type memo struct{ values sync.Map }

func once[Key comparable, Value any](m *memo, key Key, work func() Value) Value {
	stored, _ := m.values.LoadOrStore(key, sync.OnceValue(work))
	get, _ := stored.(func() Value)
	return get()
}

// both is once for two results.
func both[Key comparable, A, B any](m *memo, key Key, work func() (A, B)) (A, B) {
	stored, _ := m.values.LoadOrStore(key, sync.OnceValues(work))
	get, _ := stored.(func() (A, B))
	return get()
}

package kubeenv

// state is a variable after some entry has run.
type state struct {
	// value is what a reference to it gives.
	value *value
	// maybeUnset is true while only optional sources have set it.
	maybeUnset bool
}

// variable is one name of the list.
type variable struct {
	first, last int
	final       state
}

// evaluation is a list as the kubelet runs it (makeEnvironmentVariables in
// pkg/kubelet/kubelet_pods.go), with unknown values as symbols.
type evaluation struct {
	entries []Entry
	values  values
	// after is the state that each entry left, and read what its references gave.
	after []state
	read  [][]*value

	variables map[string]*variable
	// sources has, for the value of each required source, an entry that names it.
	sources map[*value]int
}

func evaluate(entries []Entry) *evaluation {
	e := &evaluation{
		entries:   entries,
		values:    make(values, len(entries)),
		after:     make([]state, len(entries)),
		read:      make([][]*value, len(entries)),
		variables: make(map[string]*variable, len(entries)),
		sources:   map[*value]int{},
	}
	for i, entry := range entries {
		if entry.Source == "" {
			e.after[i] = state{value: e.expand(i)}
		} else if e.after[i] = e.fetch(entry, e.current(entry.Name)); !entry.Optional {
			e.sources[e.after[i].value] = i
		}
		v := e.variables[entry.Name]
		if v == nil {
			v = &variable{first: i}
			e.variables[entry.Name] = v
		}
		v.last, v.final = i, e.after[i]
	}
	return e
}

func (e *evaluation) current(name string) state {
	if v := e.variables[name]; v != nil {
		return v.final
	}
	return e.unset(name)
}

func (e *evaluation) unset(name string) state {
	return state{value: e.values.leaf(outer, name), maybeUnset: true}
}

// fetch runs a valueFrom entry. A missing optional source leaves what was there.
func (e *evaluation) fetch(entry Entry, before state) state {
	if entry.Optional {
		return state{e.values.source(entry.Source, before.value), before.maybeUnset}
	}
	return state{value: e.values.source(entry.Source, nil)}
}

func (e *evaluation) expand(i int) *value {
	var parts []*value
	for t := range tokens(e.entries[i].Value) {
		switch t.kind {
		case plainToken:
			parts = append(parts, e.values.leaf(literal, t.text))
		case fragileToken:
			parts = append(parts, e.values.leaf(fragile, t.text))
		case referenceToken:
			seen := e.current(t.text).value
			e.read[i] = append(e.read[i], seen)
			parts = append(parts, seen)
		}
	}
	return e.values.join(parts)
}

// suffices reports whether entry i gives its variable's final state with no
// other entry of that name before it, provided that its references hold.
func (e *evaluation) suffices(i int) bool {
	entry := e.entries[i]
	alone := e.after[i]
	if entry.Source != "" {
		alone = e.fetch(entry, e.unset(entry.Name))
	}
	return alone == e.variables[entry.Name].final
}

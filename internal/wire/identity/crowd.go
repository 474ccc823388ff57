package identity

import "fmt"

// Crowd makes n callers with no lease, for requests that disturb nothing: new principals, or a pool's in turn.
func (r *Roster) Crowd(name string, n int) ([]*Caller, error) {
	if !r.Has(name) {
		return nil, fmt.Errorf("needs identities.%s in conform.yaml", name)
	}
	entries := r.identities[name].Entries
	callers := make([]*Caller, max(n, len(entries)))
	for i := range callers {
		var err error
		if callers[i], err = r.caller(name, entries[i%len(entries)], Unique()); err != nil {
			return nil, err
		}
	}
	return callers, nil
}

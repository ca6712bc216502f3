package fabric

// WithoutAggregators is the fabric in which hosts and their pairs are counted. It is f itself if that has none.
func (f *Fabric) WithoutAggregators() *Fabric {
	rest := f
	for i, n := range f.Present() {
		if !n.IsAggregator() {
			continue
		}
		if rest == f {
			rest = f.Clone()
		}
		rest.Remove(i)
	}
	return rest
}

package reconcile

// AwaitEven is AwaitRest, and also waits for the evening of load that follows a change.
func (g Goals) AwaitEven(done func(error)) {
	g.await(done, func(m *master) (bool, error) {
		return m.rested && !m.router.uneven && m.router.long == nil, m.router.err
	})
}

package config

// A Summary is what a site asked for without effect.
type Summary struct{}

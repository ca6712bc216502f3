package config

import (
	"fmt"
	"slices"
	"strings"
)

// Template returns the options as a file that both heddle and OpenSM read.
// It holds the site's keys; see [Options.Redacted].
func (o *Options) Template() string { return o.template(false) }

// Redacted is Template without the value of any key that is not the well-known default.
func (o *Options) Redacted() string { return o.template(true) }

// HasSecrets reports whether Template holds a key that the site chose.
func (o *Options) HasSecrets() bool { return o.Template() != o.Redacted() }

func (o *Options) template(redact bool) string {
	const hidden = "(hidden)"
	var b strings.Builder
	section := ""
	for _, opt := range Declared() {
		if len(opt.Keys) == 0 {
			continue
		}
		if opt.Section != section {
			section = opt.Section
			fmt.Fprintf(&b, "#\n# %s\n#\n\n", strings.ToUpper(section))
		}
		key, value := opt.Keys[0], opt.text(o)
		switch isDefault := opt.isDefault(o); {
		case isDefault && (opt.Is("own") || opt.Is("nvidia")):
			key = "#" + key // OpenSM would warn of it
		case !isDefault && redact && opt.isSecret():
			value = hidden
		}
		fmt.Fprintf(&b, "# %s\n%s %s\n\n", opt.Help, key, strings.ReplaceAll(value, "\n", "\n"+key+" "))
	}
	b.WriteString("#\n# WITHOUT EFFECT IN HEDDLE\n#\n\n")
	for _, k := range foreignKeys() {
		if k.openSM && !slices.ContainsFunc(o.foreign, func(given foreignValue) bool { return given.key == k.pattern }) {
			fmt.Fprintf(&b, "%s %s\n", k.pattern, k.off)
		}
	}
	for _, given := range o.foreign {
		secret := strings.HasSuffix(given.key, "_key") || given.key == "key_mgr_seed"
		if redact && secret && !given.of.isOff(given.value) {
			given.value = hidden
		}
		fmt.Fprintf(&b, "%s %s\n", given.key, given.value)
	}
	return b.String()
}

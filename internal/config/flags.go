package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A flag is one option of the command line.
type flag struct {
	names    []string // a letter, if it has one, and then the long names
	argument string   // what help calls it, or "" for a switch
	help     string
	own      bool
	hidden   bool
	apply    func(o *Options, argument string) error
	source   *Source
}

// Set records a use of the flag. Flags apply later, on top of the options file.
func (f *flag) Set(argument string) error {
	if f.argument == "" && argument != "true" {
		return errors.New("the flag takes no value")
	}
	scratch := Default()
	if err := f.apply(&scratch, argument); err != nil {
		return err
	}
	f.source.flags = append(f.source.flags, func(o *Options) error { return f.apply(o, argument) })
	return nil
}

func (f *flag) String() string { return "" }
func (f *flag) Type() string   { return cmp.Or(f.argument, "bool") }

func (opt *Option) flag() *flag {
	f := &flag{names: opt.Flags, help: cmp.Or(opt.tag.Get("usage"), opt.Help), own: opt.Is("own"), argument: opt.argument()}
	onByDefault := opt.tag.Get("default") == "TRUE"
	if text := opt.tag.Get("default"); text != "" && !onByDefault {
		f.help += " (default " + text + ")"
	}
	f.apply = func(o *Options, text string) error {
		switch {
		case f.argument == "":
			text = fmt.Sprint(!onByDefault)
		case f.argument == "HEX" && !strings.HasPrefix(strings.ToLower(text), "0x"):
			text = "0x" + text
		case text == "" && opt.Is("file"):
			return errors.New("the path is empty")
		}
		if !slices.Contains(o.flagged, opt) {
			o.flagged = append(slices.Clip(o.flagged), opt)
		}
		return opt.set(o, text)
	}
	return f
}

func (opt *Option) argument() string {
	switch kind := opt.typ.Kind(); {
	case kind == reflect.Bool:
		return ""
	case opt.Is("file"):
		return "PATH"
	case kind == reflect.String:
		return cmp.Or(strings.ReplaceAll(opt.tag.Get("range"), ",", "|"), "TEXT")
	case kind == reflect.Uint64:
		return "HEX" // OpenSM reads GUIDs, keys and prefixes on its command line so, with or without 0x
	}
	return cmp.Or(strings.ToUpper(opt.tag.Get("unit")), "N")
}

func (k foreignKey) flag() *flag {
	f := &flag{names: k.flags, argument: "VALUE", hidden: true}
	if k.off == "FALSE" {
		f.argument = ""
	}
	f.apply = func(o *Options, value string) error {
		if f.argument == "" {
			value = "TRUE"
		}
		o.foreign = append(slices.Clip(o.foreign), foreignValue{k.pattern, value, dashed(k.flags[len(k.flags)-1]), k})
		return nil
	}
	return f
}

// shorthands are OpenSM's flags that stand for other options.
func shorthands() []*flag {
	return []*flag{
		{names: []string{"v", "verbose"}, help: "Log more; it may be repeated.", apply: func(o *Options, _ string) error {
			o.LogFlags = o.LogFlags<<1 | 1
			return nil
		}},
		{names: []string{"V"}, help: "Log everything.", apply: func(o *Options, _ string) error {
			o.LogFlags = 0xff
			return nil
		}},
		{names: []string{"d", "debug"}, argument: "N", help: "0 sets ignore_other_sm and 3 disable_multicast. 1 and 2 have no effect.", apply: func(o *Options, level string) error {
			switch level {
			case "0":
				o.IgnoreOtherSM = true
			case "3":
				o.DisableMulticast = true
			case "1", "2":
			default:
				return errors.New("expected 0, 1, 2 or 3")
			}
			return nil
		}},
	}
}

func allFlags() (flags []*flag) {
	for _, opt := range Declared() {
		if len(opt.Flags) > 0 {
			flags = append(flags, opt.flag())
		}
	}
	flags = append(flags, shorthands()...)
	for _, k := range foreignKeys() {
		if len(k.flags) > 0 {
			flags = append(flags, k.flag())
		}
	}
	return flags
}

// long returns the flag's long names. As with OpenSM, a letter alone is its own.
func (f *flag) long() []string {
	if len(f.names) > 1 && len(f.names[0]) == 1 {
		return f.names[1:]
	}
	return f.names
}

// Register adds the flags to set, after any that the caller has of its own, and
// makes it take abbreviations as getopt_long does.
func (src *Source) Register(set *pflag.FlagSet) {
	src.known = []*flag{{names: []string{"help"}}, {names: []string{"version"}}}
	set.VisitAll(func(f *pflag.Flag) { src.known = append(src.known, &flag{names: []string{f.Name}, own: true}) })
	exact := map[string]string{}
	flags := allFlags()
	src.known = append(src.known, flags...)
	for _, f := range src.known {
		for _, name := range f.long() {
			exact[name] = f.long()[0]
		}
	}
	set.SortFlags = false
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if full, ok := exact[name]; ok {
			return pflag.NormalizedName(full)
		}
		if matches := src.abbreviated(name); len(matches) == 1 {
			name = matches[0]
		}
		return pflag.NormalizedName(name)
	})
	for _, f := range flags {
		f.source = src
		added := &pflag.Flag{Name: f.long()[0], Usage: f.help, Value: f, Hidden: f.hidden}
		if len(f.names[0]) == 1 {
			added.Shorthand = f.names[0]
		}
		if f.argument == "" {
			added.NoOptDefVal = "true"
		}
		set.AddFlag(added)
	}
}

// abbreviated lists the flags that start with prefix, taking "-" and "_" alike.
// OpenSM's come first, so that an abbreviation which worked there works here.
func (src *Source) abbreviated(prefix string) (matches []string) {
	plain := func(name string) string { return strings.ReplaceAll(name, "_", "-") }
	for _, own := range []bool{false, true} {
		for _, f := range src.known {
			if slices.ContainsFunc(f.long(), func(name string) bool { return plain(name) == plain(prefix) }) {
				return f.long()[:1]
			}
			if f.own == own && slices.ContainsFunc(f.long(), func(name string) bool { return strings.HasPrefix(plain(name), plain(prefix)) }) {
				matches = append(matches, f.long()[0])
			}
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}

// ExplainFlagError adds the candidates to pflag's complaint about an unknown flag,
// and takes the value, which may be a key, out of its complaint about a bad one.
func (src *Source) ExplainFlagError(err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("%s: %w", dashed(bad.GetFlag().Name), bad.Unwrap())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	name := unknown.GetSpecifiedName()
	if matches := src.abbreviated(name); len(matches) > 1 {
		return fmt.Errorf("--%s is ambiguous: --%s", name, strings.Join(matches, ", --"))
	}
	var names []string
	for _, f := range src.known {
		names = append(names, "--"+f.long()[0])
	}
	return fmt.Errorf("%w%s", err, suggestion(closest("--"+name, names)))
}

package config

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// unsetText is how the options file writes a value that is not there.
const unsetText = "(null)"

// An Option is the declaration of one field of [Options].
type Option struct {
	Section string
	Keys    []string // the first is the usual one; none for an option of the command line alone
	Flags   []string
	Help    string

	index  []int
	typ    reflect.Type
	tag    reflect.StructTag
	traits []string
}

// Declared lists the options in the order of their fields.
var Declared = sync.OnceValue(func() (all []*Option) {
	sections := reflect.TypeFor[Options]()
	for section := range sections.Fields() {
		if !section.Anonymous {
			continue
		}
		for field := range section.Type.Fields() {
			prefix, isClass := field.Tag.Lookup("prefix")
			if !isClass {
				all = append(all, declare(section, field))
				continue
			}
			for inner := range field.Type.Fields() {
				inner.Index = slices.Concat(field.Index, inner.Index)
				opt := declare(section, inner)
				opt.Keys[0] = prefix + opt.Keys[0]
				opt.Help += ", for " + field.Tag.Get("of") + "."
				all = append(all, opt)
			}
		}
	}
	return all
})

func declare(section, field reflect.StructField) *Option {
	list := func(name string) []string {
		return strings.FieldsFunc(field.Tag.Get(name), func(r rune) bool { return r == ',' })
	}
	return &Option{
		Section: section.Tag.Get("section"), Keys: list("key"), Flags: list("flag"), Help: field.Tag.Get("help"),
		index: slices.Concat(section.Index, field.Index), typ: field.Type, tag: field.Tag, traits: list("is"),
	}
}

var defaults = sync.OnceValue(func() *Options {
	o := &Options{}
	for _, opt := range Declared() {
		if text, ok := opt.tag.Lookup("default"); ok {
			if err := opt.set(o, text); err != nil {
				panic(fmt.Sprintf("default of %s: %v", opt.Name(), err))
			}
		}
	}
	return o
})

// Default returns the options of a site that has set none. They name no cache folder.
func Default() Options { return *defaults() }

// IsSet reports whether the site chose the value of a field of o, given as a
// pointer: by a flag, or by a value other than the default. A default in the
// options file does not count, because generated files spell out every one.
func (o *Options) IsSet(field any) bool {
	for _, opt := range Declared() {
		if opt.field(o).Addr().Interface() == field {
			return slices.Contains(o.flagged, opt) || !opt.isDefault(o)
		}
	}
	panic("config: IsSet needs a pointer to a field of its receiver")
}

// Name is what messages call the option.
func (opt *Option) Name() string {
	if len(opt.Keys) > 0 {
		return opt.Keys[0]
	}
	return dashed(opt.Flags[len(opt.Flags)-1])
}

// Is reports whether the option has a trait; see [Options].
func (opt *Option) Is(trait string) bool { return slices.Contains(opt.traits, trait) }

// mustBeRight reports whether falling back on the default could drop protection,
// or put the manager on another subnet. No other manager starts with heddle's own.
func (opt *Option) mustBeRight() bool {
	section := reflect.TypeFor[Options]().Field(opt.index[0]).Type
	return section == reflect.TypeFor[KeyOptions]() || section == reflect.TypeFor[PartitionOptions]() ||
		opt.typ == reflect.TypeFor[iba.GUID]() || opt.Is("own")
}

func (opt *Option) field(o *Options) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByIndex(opt.index)
}

func (opt *Option) isDefault(o *Options) bool { return opt.same(o, defaults()) }

func (opt *Option) same(a, b *Options) bool {
	return reflect.DeepEqual(opt.field(a).Interface(), opt.field(b).Interface())
}

func (opt *Option) isSecret() bool { return opt.typ == reflect.TypeFor[iba.Key]() }

// unit is what one step of the number in the file is worth.
func (opt *Option) unit() int64 {
	switch opt.tag.Get("unit") {
	case "s":
		return int64(time.Second)
	case "ms":
		return int64(time.Millisecond)
	}
	return 1
}

// bounds are those of the tag, or else of the type.
func (opt *Option) bounds() (low int64, high uint64) {
	if _, err := fmt.Sscanf(opt.tag.Get("range"), "%d-%d", &low, &high); err == nil {
		return low, high
	}
	if kind := opt.typ.Kind(); kind == reflect.Int || kind == reflect.Int64 {
		return 0, math.MaxUint32
	}
	return 0, math.MaxUint64 >> (64 - opt.typ.Bits())
}

// set parses text, as the options file writes it, into the option's field.
func (opt *Option) set(o *Options, text string) error {
	field := opt.field(o)
	switch kind := field.Kind(); {
	case (text == unsetText || text == "") && (kind == reflect.Slice || kind == reflect.String):
		field.SetZero()
		if kind == reflect.String {
			field.SetString(opt.tag.Get("default"))
		}
	case kind == reflect.Slice:
		list := reflect.New(opt.typ) // so that a bad list leaves no part of itself
		if err := list.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
			return err
		}
		field.Set(list.Elem())
	case kind == reflect.Array || kind == reflect.Struct:
		return field.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case kind == reflect.String:
		if words := opt.tag.Get("range"); words != "" {
			text = strings.ToLower(text)
			if !slices.Contains(strings.Split(words, ","), text) {
				return fmt.Errorf("%.40q is not one of %s", text, strings.ReplaceAll(words, ",", ", "))
			}
		}
		field.SetString(text)
	case kind == reflect.Bool:
		on := strings.EqualFold(text, "TRUE")
		if !on && !strings.EqualFold(text, "FALSE") {
			return fmt.Errorf("%.40q is neither TRUE nor FALSE", text)
		}
		field.SetBool(on)
	default:
		return opt.setNumber(field, text)
	}
	return nil
}

func (opt *Option) setNumber(field reflect.Value, text string) error {
	low, high := opt.bounds()
	if low < 0 && text == strconv.FormatInt(low, 10) {
		field.SetInt(low)
		return nil
	}
	n, err := textfile.Number(text, uint64(max(low, 0)), high)
	switch {
	case err != nil && opt.isSecret():
		return fmt.Errorf("the value is not a number of at most 64 bits")
	case err != nil:
		return err
	case field.CanInt():
		field.SetInt(int64(n) * opt.unit())
	default:
		field.SetUint(n)
	}
	return nil
}

// text is the option's value as the options file writes it. One that takes several lines has a line for each.
func (opt *Option) text(o *Options) string {
	switch field := opt.field(o); {
	case field.Kind() == reflect.Bool:
		return strings.ToUpper(strconv.FormatBool(field.Bool()))
	case field.CanInt():
		return strconv.FormatInt(field.Int()/opt.unit(), 10)
	case field.CanUint() && opt.Is("hex"):
		return fmt.Sprintf("0x%0*x", opt.typ.Bits()/4, field.Uint())
	case field.CanUint():
		return strconv.FormatUint(field.Uint(), 10)
	default:
		return cmp.Or(fmt.Sprint(field.Interface()), unsetText)
	}
}

func dashed(flag string) string {
	if len(flag) == 1 {
		return "-" + flag
	}
	return "--" + flag
}

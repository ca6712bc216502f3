package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A layout is a struct whose fields have iba tags.
type layout struct {
	name, file string
	record     bool // marked //iba:record: it has a component mask
	bits       int
	fields     []field
}

// A field's tag is "offset,width" in bits, then optionally "components=N" for
// the number of component-mask bits that it takes, if not one. A nested layout
// otherwise takes those of its fields.
type field struct {
	name, typ     string // of an array, typ is the element's
	count         int    // the length of an array, else 0
	offset, width int
	components    int // -1 where the tag does not say
}

func (f field) isReserved() bool { return f.name == "_" }
func (f field) isHidden() bool   { return !token.IsExported(f.name) }
func (f field) isBytes() bool {
	return f.typ == "GID" && f.count == 0 || f.typ == "byte" && f.count > 0
}

// readLayouts returns the layouts of a file in order.
func readLayouts(path string) ([]*layout, error) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	var found []*layout
	for _, decl := range file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.TYPE {
			continue
		}
		spec := group.Specs[0].(*ast.TypeSpec)
		body, ok := spec.Type.(*ast.StructType)
		if !ok || len(body.Fields.List) == 0 || body.Fields.List[0].Tag == nil {
			continue
		}
		l := &layout{name: spec.Name.Name, file: path}
		l.record = group.Doc != nil && slices.ContainsFunc(group.Doc.List, func(c *ast.Comment) bool { return c.Text == "//iba:record" })
		for _, declared := range body.Fields.List {
			f, err := readField(declared)
			if err == nil && f.offset != l.bits {
				err = fmt.Errorf("starts at bit %d, but the field before it ends at %d", f.offset, l.bits)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %s.%s: %w", path, l.name, f.name, err)
			}
			l.fields, l.bits = append(l.fields, f), l.bits+f.width
		}
		if l.bits%8 != 0 {
			return nil, fmt.Errorf("%s: %s ends inside a byte", path, l.name)
		}
		found = append(found, l)
	}
	return found, nil
}

func readField(declared *ast.Field) (f field, err error) {
	f = field{typ: types.ExprString(declared.Type), components: -1}
	f.name = f.typ
	if len(declared.Names) > 0 {
		f.name = declared.Names[0].Name
	}
	if array, ok := declared.Type.(*ast.ArrayType); ok {
		f.typ = types.ExprString(array.Elt)
		f.count, err = strconv.Atoi(types.ExprString(array.Len))
		if err != nil {
			return f, err
		}
	}
	if declared.Tag == nil {
		return f, fmt.Errorf("no tag")
	}
	tag := reflect.StructTag(strings.Trim(declared.Tag.Value, "`")).Get("iba")
	if n, _ := fmt.Sscanf(tag, "%d,%d,components=%d", &f.offset, &f.width, &f.components); n != strings.Count(tag, ",")+1 || n < 2 {
		return f, fmt.Errorf("bad tag %q", tag)
	}
	if f.count > 0 && f.width%f.count != 0 {
		return f, fmt.Errorf("%d bits do not divide among %d elements", f.width, f.count)
	}
	return f, nil
}

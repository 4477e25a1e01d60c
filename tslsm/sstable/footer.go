package sstable

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"freshet/internal/types"
	"freshet/internal/vfs"
	"freshet/proto/catalogpb"
	"freshet/proto/storepb"
	"freshet/tslsm/part"
)

// appendFooter ends a file.
func appendFooter(dst []byte, footer *storepb.Footer) ([]byte, error) {
	start := len(dst)
	dst, err := proto.MarshalOptions{}.MarshalAppend(dst, footer)
	if err != nil {
		return nil, err
	}
	return appendChecksum(binary.LittleEndian.AppendUint32(dst, uint32(len(dst)-start)), start), nil
}

// sectionsOf lists a column's sections, with nil for those that it lacks.
func sectionsOf(c *storepb.StoredColumn) []*storepb.Section {
	return []*storepb.Section{c.Blocks, c.Zones, c.Lengths, c.Fields, c.Total, c.Lasts}
}

// allSections lists those that a file has.
func allSections(f *storepb.Footer) []*storepb.Section {
	sections := []*storepb.Section{f.Firsts, f.Series, f.Directory, f.Bloom, f.Nodes, f.Outline.GetStretches()}
	for _, column := range f.Columns {
		sections = append(sections, sectionsOf(column)...)
	}
	return slices.DeleteFunc(sections, func(s *storepb.Section) bool { return s == nil })
}

var errFooter = errors.New("the footer does not describe an SSTable")

// checkFooter vouches for what readers take on trust: that the sections lie before end, and have
// the columns and the rows that their roles call for.
func checkFooter(f *storepb.Footer, end int64) error {
	if f.Rows == 0 || !areBlockStarts(f.BlockStarts, f.Rows) {
		return errFooter
	}
	for _, s := range allSections(f) {
		if !liesWithin(s, uint64(end)) {
			return errFooter
		}
	}
	blocks := uint32((&part.Info{Rows: int(f.Rows), Starts: f.BlockStarts}).Blocks())
	narrow, wide := types.Int32, types.Int64
	whole := len(f.Columns) > 0 && f.Firsts.GetRows() == blocks && len(f.Firsts.Types) == 1 &&
		(has(f.Bloom, 0, wide) || f.Bloom == nil && has(f.Series, 0, wide) && has(f.Directory, 0, narrow, wide, wide)) &&
		(f.Nodes == nil || has(f.Nodes, 0, narrow, narrow, wide, wide)) &&
		(f.Outline == nil || has(f.Outline.Stretches, 0, narrow, wide))
	for _, c := range f.Columns {
		whole = whole && len(c.Zones.GetTypes()) > 0 && has(c.Zones, blocks, typeOf(c), typeOf(c), narrow) &&
			(c.Id != catalogpb.SeqColumn || typeOf(c) == wide) &&
			(c.Blocks == nil && f.Outline != nil || has(c.Blocks, blocks, wide, wide)) &&
			(c.Lengths == nil || has(c.Lengths, blocks, narrow, narrow)) &&
			(c.Total == nil || c.Total.Rows == 1) &&
			(c.Lasts == nil || has(c.Lasts, f.Directory.GetRows(), typeOf(c)))
	}
	if !whole {
		return errFooter
	}
	return nil
}

func typeOf(c *storepb.StoredColumn) types.Type { return c.Zones.Types[0].Value() }

func areBlockStarts(starts []uint32, rows uint32) bool {
	for i := 1; i < len(starts); i++ {
		if starts[i] <= starts[i-1] || starts[i]-starts[i-1] > part.BlockRows {
			return false
		}
	}
	return starts == nil || starts[0] == 0 && starts[len(starts)-1] == rows
}

// liesWithin also bounds a section's rows by its size, since each block of them takes a byte.
func liesWithin(s *storepb.Section, end uint64) bool {
	return s.Size <= end && s.Offset <= end-s.Size && s.Rows > 0 && uint64(part.Blocks(int(s.Rows))*len(s.Types)) <= s.Size &&
		!slices.ContainsFunc(s.Types, func(t *catalogpb.Type) bool { return !t.Value().IsKnown() })
}

// has reports whether a section is there, with some columns and, unless that is 0, so many rows.
func has(s *storepb.Section, rows uint32, columns ...types.Type) bool {
	return s != nil && (rows == 0 || s.Rows == rows) &&
		slices.EqualFunc(s.Types, columns, func(stored *catalogpb.Type, t types.Type) bool { return stored.Value() == t })
}

// Repoint makes an outline name another file of the lake, and leaves any other SSTable alone. It
// writes in place, and so is only for a copy that nothing rests on yet.
func Repoint(fs vfs.FS, name string, rename func(string) string) error {
	f, err := Open(fs, name, 0, nil)
	if err != nil {
		return err
	}
	if err := f.Close(); err != nil || f.Outline() == nil {
		return err
	}
	f.Outline().Name = rename(f.Outline().Name)
	footer, err := appendFooter(nil, f.footer)
	if err != nil {
		return err
	}
	file, err := fs.OpenWrite(name)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(footer, f.footerStart)
	return errors.Join(err, file.Truncate(f.footerStart+int64(len(footer))), file.Sync(), file.Close())
}

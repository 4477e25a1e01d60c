package lakehouse

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"strconv"

	"google.golang.org/protobuf/encoding/protojson"

	"freshet/internal/scan"
	"freshet/internal/sqlerr"
	"freshet/internal/types"
	"freshet/internal/vector"
	"freshet/lakehouse/filestore"
	"freshet/lakehouse/outside"
	"freshet/lakehouse/parquetscan"
	"freshet/proto/catalogpb"
)

// Sequence is a sequence that a table's defaults draw on, and a place that it has reached.
type Sequence struct {
	Object *catalogpb.Object
	Value  int64
	Used   bool
}

type sequenceJSON struct {
	Object json.RawMessage `json:"object"`
	Value  int64           `json:"value"`
	Used   bool            `json:"used"`
}

// MarshalJSON leaves out who may use the sequence, which is no business of the table's readers.
func (s Sequence) MarshalJSON() ([]byte, error) {
	object, err := protojson.Marshal(&catalogpb.Object{Schema: s.Object.Schema, Name: s.Object.Name, Definition: s.Object.Definition})
	if err != nil {
		return nil, err
	}
	return json.Marshal(sequenceJSON{object, s.Value, s.Used})
}

// UnmarshalJSON undoes MarshalJSON.
func (s *Sequence) UnmarshalJSON(text []byte) error {
	var stored sequenceJSON
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*s = Sequence{new(catalogpb.Object), stored.Value, stored.Used}
	return protojson.Unmarshal(stored.Object, s.Object)
}

// Copy is what a lake has of a table, for making it again in another data folder.
type Copy struct {
	Def       *catalogpb.Table
	Producers map[string]int64
	Positions map[string]string
	Sequences []Sequence
	// Fields has a column for each Iceberg field, of which the last is the row's old _seq.
	Fields scan.Source
	shape  *shape
}

// OpenCopy opens a table's folder. A bare name is that of a folder in this lake.
func (l *Lake) OpenCopy(ctx context.Context, reach outside.Reach, location string) (*Copy, error) {
	if path.Base(location) == location && folderName.MatchString(location) {
		if location = l.options.Dir + "/" + location; !l.options.Store.Remote() {
			reach.Folders = []filestore.Confined{filestore.Confined(location)}
		}
	}
	t, err := reach.Open(ctx, &catalogpb.Attachment{Location: location})
	if err != nil {
		return nil, err
	}
	c, properties := &Copy{Def: new(catalogpb.Table)}, t.Properties()
	if !isOurs(t.CurrentSnapshot()) || errors.Join(
		protojson.Unmarshal([]byte(properties[definitionProperty]), c.Def),
		json.Unmarshal([]byte(properties[producersProperty]), &c.Producers),
		json.Unmarshal([]byte(properties[positionsProperty]), &c.Positions),
		json.Unmarshal([]byte(properties[sequencesProperty]), &c.Sequences),
	) != nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "the Iceberg table in %s was not last written by Freshet", location).
			WithHint("attach it with CREATE FOREIGN TABLE, and copy it with CREATE TABLE AS")
	}
	c.shape = shapeOf(c.Def)
	var columns []types.Field
	fields := map[uint32]parquetscan.Field{}
	for i, f := range c.shape.fields {
		as := f.sourceType
		if hasNanos(as) {
			as = types.Int64
		}
		columns = append(columns, types.Field{Name: "field" + strconv.Itoa(f.id), Type: as})
		fields[uint32(i+1)] = parquetscan.Field{ID: f.id, Type: as}
	}
	def := catalogpb.Unstored(c.Def.Schema, c.Def.Name, columns...)
	def.Attachment = &catalogpb.Attachment{Rows: t.Rows()}
	c.Fields = t.SourceAs(def, fields)
	return c, nil
}

// Rows turns a batch of Fields into one of Def's columns.
func (c *Copy) Rows(fields *vector.Batch) *vector.Batch {
	rows := &vector.Batch{Len: fields.Len, Cols: make([]*vector.Vector, len(c.Def.Columns))}
	for i, f := range c.shape.fields[:len(c.shape.fields)-1] {
		if !f.remainder {
			rows.Cols[f.source] = fields.Cols[i]
			continue
		}
		times := vector.New(types.Int64)
		times.AppendRange(rows.Cols[f.source], 0, fields.Len)
		remainders := vector.Values[int64](fields.Cols[i].Flat(new(vector.Vector)))
		for row, micros := range vector.Values[int64](times) {
			vector.Values[int64](times)[row] = 1000*micros + remainders[row]
		}
		times.Type, rows.Cols[f.source] = f.sourceType, times
	}
	return rows
}

package lakehouse

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// The table properties that Freshet sets. They change in the same commit as the files.
const (
	// seqProperty is the commit as of which the table holds its source's rows.
	seqProperty = "freshet.seq"
	// producersProperty is each producer's committed offset at that point, as a JSON object.
	producersProperty = "freshet.producers"
	namespaceProperty = "freshet.schema"
	nameProperty      = "freshet.table"
)

// version is a table as one metadata file describes it. It never changes.
type version struct {
	home     folder
	number   int
	metadata table.Metadata
	// text is the metadata file's contents.
	text            []byte
	namespace, name string
	seq             uint64
	manifests       []manifest
	files           []dataFile
	// full holds the paths of files that are known to be near the most that the writer can sort at once.
	full map[string]bool
}

// manifest is a manifest file of the current snapshot, with the entries that are not deleted.
type manifest struct {
	iceberg.ManifestFile
	entries []iceberg.ManifestEntry
}

// dataFile is a file of rows, with the one file that lists its deleted positions, or nil.
type dataFile struct {
	iceberg.DataFile
	deletes iceberg.DataFile
}

func (f dataFile) liveRows() int64 {
	if f.deletes == nil {
		return f.Count()
	}
	return f.Count() - f.deletes.Count()
}

// errNoTable is what a folder holds after a crash in a table's first export or in its removal, or
// after it was moved or copied: its metadata then names files that are not its own.
var errNoTable = errors.New("the folder holds no table")

func loadVersion(home folder) (*version, error) {
	hint, err := read(home, home.hintPath(), readAll)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoTable
	}
	if err != nil {
		return nil, err
	}
	v := &version{home: home}
	if v.number, err = strconv.Atoi(string(hint)); err != nil {
		return nil, fmt.Errorf("reading %s: %w", home.hintPath(), err)
	}
	if v.text, err = read(home, home.versionPath(v.number), readAll); err != nil {
		return nil, err
	}
	if v.metadata, err = table.ParseMetadataBytes(v.text); err != nil {
		return nil, fmt.Errorf("reading %s: %w", home.versionPath(v.number), err)
	}
	if v.metadata.Location() != home.path {
		return nil, errNoTable
	}
	listed, err := readManifestList(home, v.metadata.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	for _, file := range listed {
		entries, err := readManifest(home, file)
		if err != nil {
			return nil, err
		}
		v.manifests = append(v.manifests, manifest{file, entries})
	}
	// The process that made this version may have died before it was durable.
	if err := home.fs.SyncDir(home.metadataDir()); err != nil {
		return nil, err
	}
	return v, v.index()
}

func readManifestList(home folder, snapshot *table.Snapshot) ([]iceberg.ManifestFile, error) {
	if snapshot == nil {
		return nil, errors.New("it has no current snapshot")
	}
	return read(home, snapshot.ManifestList, func(in *io.SectionReader) ([]iceberg.ManifestFile, error) {
		return iceberg.ReadManifestList(in)
	})
}

func readManifest(home folder, file iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	return read(home, file.FilePath(), func(in *io.SectionReader) ([]iceberg.ManifestEntry, error) {
		return iceberg.ReadManifest(file, in, true)
	})
}

// index fills in what follows from the metadata and the manifests.
func (v *version) index() (err error) {
	deletes := map[string]iceberg.DataFile{}
	for _, m := range v.manifests {
		for _, entry := range m.entries {
			if file := entry.DataFile(); file.ContentType() == iceberg.EntryContentData {
				v.files = append(v.files, dataFile{DataFile: file})
			} else if target := targetOf(file); target != "" {
				deletes[target] = file
			} else {
				return fmt.Errorf("%s was not written by Freshet", file.FilePath())
			}
		}
	}
	for i, file := range v.files {
		v.files[i].deletes = deletes[file.FilePath()]
	}
	properties := v.metadata.Properties()
	v.namespace, v.name = properties[namespaceProperty], properties[nameProperty]
	v.seq, err = strconv.ParseUint(properties[seqProperty], 10, 64)
	return err
}

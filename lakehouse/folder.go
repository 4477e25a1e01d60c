package lakehouse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"freshet/lakehouse/filestore"
	"freshet/lakehouse/tablefiles"
)

// folder is the home of one table, laid out as Iceberg's file-system tables are:
//
//	data/*.parquet                rows, and lists of deleted positions
//	metadata/*.avro               manifests and manifest lists
//	metadata/vN.metadata.json     version N of the table; creating this file is the commit
//	metadata/version-hint.text    N, for readers that do not list the folder
type folder struct {
	store filestore.Store
	path  string
}

func (f folder) dataDir() string     { return f.path + "/data" }
func (f folder) metadataDir() string { return f.path + "/metadata" }
func (f folder) hintPath() string    { return f.metadataDir() + "/" + tablefiles.HintName }

func (f folder) isMetadata(path string) bool { return strings.HasPrefix(path, f.metadataDir()+"/") }

func (f folder) versionPath(number int) string {
	return fmt.Sprintf("%s/v%d.metadata.json", f.metadataDir(), number)
}

func uniquePath(dir, suffix string) string { return dir + "/" + uuid.NewString() + suffix }

func (f folder) create() error {
	return errors.Join(f.store.MakeDir(f.dataDir()), f.store.MakeDir(f.metadataDir()))
}

// announce makes a version's file durable, and then points the hint at it.
func (f folder) announce(ctx context.Context, number int) error {
	if err := f.store.SyncDir(f.metadataDir()); err != nil {
		return err
	}
	if err := f.store.Replace(ctx, f.hintPath(), []byte(strconv.Itoa(number))); err != nil {
		return err
	}
	return f.store.SyncDir(f.metadataDir())
}

// isWrittenHere knows the kinds of file that Freshet writes. Anything else may be a folder, such as
// Spark leaves when its write is refused.
func isWrittenHere(name string) bool {
	return slices.Contains([]string{".parquet", ".avro", ".json", ".text"}, path.Ext(name))
}

// remove spares a listing where it can.
func (f folder) remove(ctx context.Context, name string) error {
	if isWrittenHere(name) {
		return f.store.Remove(ctx, name)
	}
	return f.store.RemoveAll(ctx, name)
}

// removeFrom removes the files of dir that are not to be kept, and returns the others' paths.
func (f folder) removeFrom(ctx context.Context, dir string, keep func(path string) bool) (kept []string, err error) {
	names, err := f.store.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if file := dir + "/" + name; keep(file) {
			kept = append(kept, file)
		} else if err := f.remove(ctx, file); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// removeMetadata takes the newest version away after the older ones and before what it names, so
// that a crash leaves the whole table or none.
func (f folder) removeMetadata(ctx context.Context) error {
	names, err := f.store.List(ctx, f.metadataDir())
	if err != nil || len(names) == 0 {
		return err
	}
	newest := tablefiles.NewestVersion(names)
	for _, goes := range []func(string) bool{
		func(name string) bool {
			return name == tablefiles.HintName || tablefiles.VersionNumber(name) > 0 && name != newest
		},
		func(name string) bool { return name == newest },
		func(string) bool { return true },
	} {
		for _, name := range names {
			if !goes(name) {
				continue
			}
			if err := f.remove(ctx, f.metadataDir()+"/"+name); err != nil {
				return err
			}
		}
		names = slices.DeleteFunc(names, goes)
		if err := f.store.SyncDir(f.metadataDir()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

package filestore

import (
	"context"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Objects reads objects in S3 that others write, and so may change.
type Objects struct{ client *s3.Client }

// NewObjects returns the objects of every bucket that the configuration reaches.
func NewObjects(config S3Config) Objects { return Objects{S3(config).(*s3Store).client} }

// Object is one version of an object.
type Object struct {
	Path, ETag string
	Size       int64
}

// List returns the objects whose paths start with a prefix, at any depth.
func (o Objects) List(ctx context.Context, prefix string) (found []Object, err error) {
	err = eachPage(ctx, o.client, prefix, nil, func(bucket, _ string, page *s3.ListObjectsV2Output) {
		for _, object := range page.Contents {
			found = append(found, Object{s3Scheme + bucket + "/" + aws.ToString(object.Key), aws.ToString(object.ETag), aws.ToInt64(object.Size)})
		}
	})
	return found, err
}

// Copy writes out an object, and fails if it is no longer that version.
func (o Objects) Copy(ctx context.Context, object Object, to io.Writer) error {
	return call(ctx, "read", object.Path, int(object.Size), func(ctx context.Context, bucket, key *string) error {
		got, err := o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key, IfMatch: &object.ETag})
		if err != nil {
			return err
		}
		defer got.Body.Close()
		_, err = io.CopyN(to, got.Body, object.Size)
		return err
	})
}

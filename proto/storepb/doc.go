// Package storepb holds the records that tslsm keeps in its log, its manifest and its files.
// docs/formats says where each lies.
package storepb

package attempts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

type submission struct {
	Record  []byte
	Private bool
}

// Submitted is the result of [Workspace.SubmitRecord].
type Submitted struct {
	Digest string `json:"digest"`
	// Created is false if the workspace had the record already.
	Created bool `json:"created"`
}

// withEmbedded returns the records in a file, and those within them.
func withEmbedded(content []byte) (all []gjson.Result) {
	for _, line := range experience.Lines(content) {
		record := gjson.ParseBytes(line)
		if all = append(all, record); record.Get("type").Str == string(wap.TypeExperience) {
			all = append(append(all, record.Get("commitment")), record.Get("receipts").Array()...)
		}
	}
	return all
}

func digestIn(record gjson.Result) string { return record.Get("integrity.digest").Str }

func submit(tx *replica.Txn, s submission) (replica.Changes, error) {
	r, err := wap.Parse(s.Record)
	if err != nil {
		return nil, op.Invalidf("the record is not valid: %v", err)
	}
	filing := experience.Filing{Path: experience.Path(r, s.Private), Record: r.Bytes()}
	entry, err := tx.File(filing.Path)
	if err != nil || slices.ContainsFunc(withEmbedded(entry.Version.Content), func(stored gjson.Result) bool {
		return digestIn(stored) == r.Integrity.Digest
	}) {
		return replica.Changes{replica.Unchanged{Change: filing}}, err
	}
	if err := tx.State.Try(tx.Me, filing, tx.Now); errors.Is(err, experience.ErrConflict) {
		return nil, op.Failf(op.CodeExists, "%v", err)
	}
	if e, _ := wap.As[wap.Experience](r); e.Body.Execution.Status == wap.Unknown &&
		attemptIn(tx.Roster, entry).last().Type == wap.TypeExperience {
		return nil, op.Failf(op.CodeExists, "%s already has an outcome, which the status unknown cannot replace", entry.Path)
	}
	return replica.Changes{filing}, nil
}

var submitStep = replica.Mutation("wap.submit", submit, func(_ *replica.Txn, made replica.Applied) (bool, error) {
	return made.Event != journal.Hash{}, nil
})

// SubmitRecordOp stores and shares a valid record of any producer's. It fails with [CodeExists] for another commitment
// with a stored one's id, or a second outcome; and with [CodeForbidden] if the signer is neither the actor nor a
// machine of it.
var SubmitRecordOp = op.Declare("wap.submit", op.Writes,
	func(ctx context.Context, w *op.Handle, record wap.Record) (Submitted, error) {
		created, err := submitStep.Call(ctx, w, submission{Record: record.Bytes()})
		return Submitted{record.Integrity.Digest, created}, err
	})

// StoredRequest is the request of [Workspace.StoredRecords].
type StoredRequest struct {
	// Digest and Type, if set, choose records. After is the Next of the page before.
	Digest string   `json:"digest,omitempty"`
	Type   wap.Type `json:"type,omitempty"`
	After  string   `json:"after,omitempty"`
	// Limit is by default 100, and 1000 at most.
	Limit int `json:"limit,omitempty"`
}

// StoredPage is its result, in the order of the records' ids.
type StoredPage struct {
	Records []json.RawMessage `json:"records"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
	// Redacted counts the chosen records that are left out, as they no longer verify.
	Redacted int `json:"redacted,omitempty"`
}

// StoredRecordsOp returns shared records a page at a time, with those that are superseded or embedded in others.
var StoredRecordsOp = replica.Query("wap.stored",
	func(tx *replica.Txn, req StoredRequest) (page StoredPage, err error) {
		const mostRecords, mostBytes = 1000, 8 << 20
		if req.Limit < 0 || req.Limit > mostRecords {
			return page, op.Invalidf("the limit must be from 1 to %d", mostRecords)
		}
		chosen := map[string]string{}
		err = eachRecordFile(tx, false, func(entry projection.Entry) {
			if !bytes.Contains(entry.Version.Content, []byte(req.Digest)) {
				return
			}
			for _, record := range withEmbedded(entry.Version.Content) {
				digest, kind := digestIn(record), wap.Type(record.Get("type").Str)
				if cursor := record.Get("id").Str + "-" + strings.TrimPrefix(digest, "sha256:"); cursor > req.After &&
					cmp.Or(req.Digest, digest) == digest && cmp.Or(req.Type, kind) == kind {
					chosen[cursor] = record.Raw
				}
			}
		})
		size, last := 0, ""
		for _, cursor := range slices.Sorted(maps.Keys(chosen)) {
			if len(page.Records) == cmp.Or(req.Limit, 100) || size > mostBytes {
				page.Next = last
				break
			}
			if r, invalid := wap.Parse([]byte(chosen[cursor])); invalid == nil {
				page.Records, size = append(page.Records, r.Bytes()), size+len(r.Bytes())
			} else {
				page.Redacted++
			}
			last = cursor
		}
		return page, err
	})

// StorageTokenOp returns the replica's secret for an HTTP server of its records, which it makes once.
var StorageTokenOp = replica.Define("wap.token", op.Reads, func(j *replica.Job, _ op.None) (string, error) {
	return hex.EncodeToString(keys.Derive(j.Replica.Key, "wap storage token").Seed()), nil
})

// AgentsOp returns the agent of each member, by their DIDs. It starts no journal, and is then empty.
var AgentsOp = op.Declare("agents", op.Reads,
	func(ctx context.Context, w *op.Handle, _ op.None) (map[string]string, error) {
		if home.Of(w).MustHaveJournal() != nil {
			return map[string]string{}, nil
		}
		return agentsStep.Call(ctx, w.AsFirst(), op.None{})
	})

var agentsStep = replica.Query("agents", func(tx *replica.Txn, _ op.None) (map[string]string, error) {
	agents := map[string]string{}
	for _, m := range tx.Roster.Members() {
		agents[m.Key.String()] = m.Agent.ID.String()
	}
	return agents, nil
})
